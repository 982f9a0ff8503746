"""Where in the document a piece of markup stands."""

from dataclasses import dataclass, replace

from engross.documents import tree
from engross.documents.template.faults import TooMuch
from engross.documents.template.markdown import MAX_NESTING
from engross.documents.template.nesting import Container, Within
from engross.documents.template.passage import Passage

_PARTS = ("item", "column", "row", "cell")


@dataclass(frozen=True)
class Place:
    passage: Passage
    within: Within = ()
    align: tree.Align | None = None
    language: str | None = None
    is_header: bool = False
    """In a table's header row or header cell, whose text is bold."""

    def inside(self, container: Container, line: int) -> Place:
        within = (*self.within, container)
        if sum(outer.kind not in _PARTS for outer in within) > MAX_NESTING:
            raise TooMuch(f"lists, quotes, columns, tables and keeps nest more than {MAX_NESTING} deep", line)
        return replace(self, within=within)

    @property
    def kind(self) -> str | None:
        """Of the innermost container."""
        return self.within[-1].kind if self.within else None

    @property
    def in_numbered_item(self) -> bool:
        return next((bool(outer.series) for outer in reversed(self.within) if outer.kind == "list"), False)
