"""The lists, quotes, columns and keeps that are open while a document is built.

Logic may skip or repeat any stretch of the markup, so nothing here is closed explicitly: each block says
what it lies within. A container reaches the page with its first block, so an empty one leaves no trace.
"""

from dataclasses import dataclass, field
from typing import Any, Literal

from engross.documents import tree
from engross.documents.template.numbering import Number, Numbering, Series

_BULLETS = "•–"


@dataclass(frozen=True)
class Container:
    """Two are equal if a block in one can carry on in the other."""

    kind: Literal[
        "list",
        "item",
        "quote",
        "keep",
        "columns",
        "column",
        "table",
        "row",
        "cell",
        "note",
        "language",
        "landscape",
    ]
    markup: str = ""
    series: Series | None = field(default=None, compare=False)
    carries_on: bool = field(default=False, compare=False)
    widths: list[float] | None = field(default=None, compare=False)
    index: int = field(default=0, compare=False)
    """A column's place, or the count of columns."""


Within = tuple[Container, ...]


@dataclass
class _Open:
    container: Container
    content: list[Any] | None = None
    """Its blocks, items or columns, once it is on the page."""
    number: Number | None = None
    labels: list[str] = field(default_factory=list)
    tick_box: str | None = None


class Nesting:
    def __init__(self, numbering: Numbering) -> None:
        self.blocks: list[tree.Block] = []
        self.within: Within = ()
        self._open: list[_Open] = []
        self.numbering = numbering

    def enter(self, within: Within) -> None:
        if within is self.within:
            return
        pairs = enumerate(zip(within, self.within, strict=False))
        shared = next(
            (depth for depth, (new, old) in pairs if new != old), min(len(within), len(self.within))
        )
        self._open[shared:] = map(_Open, within[shared:])
        self.within = within

    def begin(self, within: Within) -> None:
        """Start the innermost container afresh."""
        self.enter(within)
        self._open[-1] = _Open(within[-1])

    def open(self, within: Within, block: tree.Block | None, content: list[tree.Block]) -> None:
        """Start a container that the caller has made. Its `block` is on the page even if it stays empty."""
        self.enter(within[:-1])
        self.add(block)
        self._open.append(_Open(within[-1], content))
        self.within = within

    def tick_item(self, box: str) -> bool:
        """Put a box in place of the item's bullet, if it has one."""
        self._open[-1].tick_box = box
        return self._open[-2].container.series is None

    def name_item(self, label: str) -> None:
        item = next(inner for inner in reversed(self._open) if inner.container.kind == "item")
        if item.number:
            self.numbering.name(label, item.number)
        else:
            item.labels.append(label)

    def add(self, block: tree.Block | None) -> None:
        """None only brings the open containers to the page."""
        content: list[Any] = self.blocks
        for depth, inner in enumerate(self._open):
            if inner.content is None:
                inner.content = self._place(inner, content, self._open[:depth])
            content = inner.content
        if block is not None:
            content.append(block)

    def _place(self, opened: _Open, parent: list[Any], outer: list[_Open]) -> list[Any]:
        container = opened.container
        content: list[Any] = []
        match container.kind:
            case "list":
                if container.series and not container.carries_on:
                    self.numbering.restart(container.series)
                parent.append(tree.List(content, container.series is not None))
            case "item":
                parent.append(tree.Item(self._marker(opened, outer), content))
            case "quote":
                parent.append(tree.Quote(content))
            case "keep":
                parent.append(tree.Keep(content))
            case "columns":
                content += ([] for _ in range(container.index))
                parent.append(tree.Columns(content, container.widths))
            case "column":
                content = parent[container.index]
        return content

    def _marker(self, item: _Open, outer: list[_Open]) -> str:
        series = outer[-1].container.series
        if series is None:
            depth = sum(o.container.kind == "list" and not o.container.series for o in outer[:-1])
            return item.tick_box or _BULLETS[depth % len(_BULLETS)]
        item.number = self.numbering.item(series, next((o.number for o in reversed(outer) if o.number), None))
        for label in item.labels:
            self.numbering.name(label, item.number)
        return item.number.marker
