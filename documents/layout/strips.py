"""What layout makes: marks on horizontal strips, which pages are then filled with.

Lengths are points. `x` is from the page's left edge, and `y` is down from the top of the strip.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, Protocol

from engross.documents.layout.images import Bitmap
from engross.documents.text.lines import Line
from engross.documents.tree import Colour, QrCode


class Details(NamedTuple):
    """What a few tags say of themselves."""

    language: str | None = None
    note: int = 0
    columns: int = 1
    rows: int = 1
    scope: str | None = None
    """Whether a header cell heads its `Row` or its `Column`."""


@dataclass(slots=True, eq=False)
class Tag:
    """A part of the document's logical structure, named as in tagged PDF."""

    role: str
    content: list[Tag | tuple[int, int | str]]
    """Inner tags. Drawing adds each page that the tag is on, with the id or annotation that it has there."""
    entries: str = ""
    number: int = 0
    """Further entries of its PDF object, and that object's number, once it is drawn."""
    details: Details | None = None

    def add(self, role: str) -> Tag:
        child = Tag(role, [])
        self.content.append(child)
        return child

    def add_with(self, role: str, details: Details) -> Tag:
        child = self.add(role)
        child.details = details
        return child


@dataclass(slots=True)
class Words:
    x: float
    y: float
    """The baseline."""
    line: Line
    colour: Colour
    tag: Tag | None
    """None for what a screen reader skips: footers and repeated table headers."""


@dataclass(slots=True)
class Area:
    x: float
    y: float
    width: float
    height: float


@dataclass(slots=True)
class Fill(Area):
    colour: Colour


@dataclass(slots=True)
class Picture(Area):
    bitmap: Bitmap
    alt: str
    tag: Tag | None


@dataclass(slots=True)
class Code(Area):
    code: QrCode
    tag: Tag | None


Target = tuple[str, int]
"""A place that a link can lead to: a `note` by its number, or a `heading` by its identity."""


@dataclass(slots=True)
class Anchor:
    """The top of a heading or a footnote. One with a title is a bookmark."""

    x: float
    y: float
    target: Target
    title: str = ""
    depth: int = 0


@dataclass(slots=True)
class Entry(Area):
    """A line of the table of contents. It leads to its heading, and is given that page's number."""

    target: Target
    title: str
    tag: Tag
    baseline: float
    """From its own top."""
    rtl: bool


@dataclass(slots=True)
class Field(Area):
    """Room for a signature."""

    name: str
    description: str
    tag: Tag
    locks: Sequence[str] = ()
    """The names of its party's tick boxes."""


@dataclass(slots=True)
class TickBox(Area):
    name: str
    by: str
    description: str
    tag: Tag


Mark = Words | Fill | Picture | Field | TickBox | Code | Anchor | Entry


class Hold(IntEnum):
    """How firmly a strip stays with the next one. A page that must break a hold breaks the weakest."""

    FREE = 0
    LOOSE = 1
    """A table's last two rows: the last is often a total, which means little alone."""
    TOGETHER = 2
    """Parts of a row or of a kept group."""
    FIRM = 3
    """A heading and what it heads, the first and last two lines of a paragraph, a signature and its lead."""


class Divisible(Protocol):
    """Tall content that the end of a page may cut."""

    def marks(self) -> list[Mark]: ...

    def cut(self, room: float, must: bool) -> tuple[Strip, Strip] | None:
        """What fits in `room`, and the rest. Unless it `must`, it is cut only where nothing holds."""


@dataclass(slots=True)
class Strip:
    """A stretch across the page, which is never split unless it has `inner` content."""

    height: float
    marks: list[Mark]
    gap: float = 0.0
    """Space above it, except at the top of a page."""
    hold: Hold = Hold.FREE
    starts_page: bool = False
    is_filler: bool = False
    """A rule or a blank line, which is not worth a page."""
    heading: Strip | None = None
    """A table's header, to repeat if a page begins here."""
    inner: Divisible | None = None

    def settle(self) -> None:
        """Give up being split, so that `marks` has all that it draws."""
        if self.inner:
            self.marks, self.inner = self.marks + self.inner.marks(), None


def height_of(strips: Sequence[Strip]) -> float:
    return sum([strip.gap + strip.height for strip in strips]) - strips[0].gap if strips else 0.0


def hold(strips: Sequence[Strip], firmness: Hold) -> None:
    """Tie each of these strips to its successor."""
    for strip in strips:
        strip.hold = max(strip.hold, firmness)


def keep_together(strips: Sequence[Strip], room: float) -> None:
    """What is taller than a page has to break anyway, so it may as well start where it is."""
    if height_of(strips) <= room:
        hold(strips[:-1], Hold.TOGETHER)
        for strip in strips:
            strip.settle()


def avoid_lone_lines(lines: Sequence[Strip]) -> None:
    if len(lines) > 1:
        lines[0].hold = lines[-2].hold = Hold.FIRM


def stacked(strips: Sequence[Strip]) -> Strip:
    """One strip to take the place of these, one below the other."""
    marks: list[Mark] = []
    y = -strips[0].gap if strips else 0.0
    for strip in strips:
        y += strip.gap
        strip.settle()
        for mark in strip.marks:
            mark.y += y
        marks += strip.marks
        y += strip.height
    return Strip(y, marks)


def side_by_side(columns: Sequence[Sequence[Strip]]) -> list[Strip]:
    """Columns as one strip."""
    strips = [stacked(column) for column in columns if column]
    marks = [mark for strip in strips for mark in strip.marks]
    return [Strip(max(strip.height for strip in strips), marks)] if strips else []


def unread(strips: Sequence[Strip]) -> Strip:
    """A copy of a table's header, for a later page. A screen reader skips it, and nothing leads to it."""
    return stacked([Strip(strip.height, [*_unread(strip.marks)], strip.gap) for strip in strips])


def _unread(marks: Sequence[Mark]) -> Iterator[Mark]:
    for mark in marks:
        if isinstance(mark, Words):
            yield Words(mark.x, mark.y, mark.line, mark.colour, None)
        elif isinstance(mark, Picture | Code):
            yield replace(mark, tag=None)
        elif isinstance(mark, Fill):
            yield replace(mark)
