"""What layout makes: marks on horizontal strips, which pages are then filled with.

Lengths are points. `x` is from the page's left edge, and `y` is down from the top of the strip.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import IntEnum
from itertools import zip_longest

from engross.documents.layout.images import Bitmap
from engross.documents.text.lines import Line
from engross.documents.tree import Colour


@dataclass(slots=True, eq=False)
class Tag:
    """A part of the document's logical structure, named as in tagged PDF."""

    role: str
    content: list[Tag | tuple[int, int | str]]
    """Inner tags. Drawing adds each page that the tag is on, with the id or annotation that it has there."""
    entries: str = ""
    number: int = 0
    """Further entries of its PDF object, and that object's number, once it is drawn."""

    def add(self, role: str) -> Tag:
        child = Tag(role, [])
        self.content.append(child)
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
    tag: Tag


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


Mark = Words | Fill | Picture | Field | TickBox


class Hold(IntEnum):
    """How firmly a strip stays with the next one. A page that must break a hold breaks the weakest."""

    FREE = 0
    LOOSE = 1
    """A table's last two rows: the last is often a total, which means little alone."""
    TOGETHER = 2
    """Parts of a row or of a kept group."""
    FIRM = 3
    """A heading and what it heads, the first and last two lines of a paragraph, a signature and its lead."""


@dataclass(slots=True)
class Strip:
    """A band across the page that is never split."""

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


def avoid_lone_lines(lines: Sequence[Strip]) -> None:
    if len(lines) > 1:
        lines[0].hold = lines[-2].hold = Hold.FIRM


def stacked(strips: Sequence[Strip]) -> Strip:
    """One strip to take the place of these, one below the other."""
    marks: list[Mark] = []
    y = -strips[0].gap if strips else 0.0
    for strip in strips:
        y += strip.gap
        for mark in strip.marks:
            mark.y += y
        marks += strip.marks
        y += strip.height
    return Strip(y, marks)


def side_by_side(columns: Sequence[Sequence[Strip]], room: float) -> list[Strip]:
    """Columns as one strip, or, if they are taller than a page, as strips that advance in step."""
    if all(height_of(column) <= room for column in columns):
        columns = [[stacked(column)] for column in columns if column]
    merged = []
    for level in zip_longest(*columns):
        strips = [strip for strip in level if strip]
        merged.append(
            Strip(
                height=max(strip.height for strip in strips),
                marks=[mark for strip in strips for mark in strip.marks],
                gap=max(strip.gap for strip in strips),
                hold=max(strip.hold for strip in strips),
            )
        )
    return merged
