"""Cells or columns that stand side by side, each with its own lines, and how a page's end cuts them."""

from bisect import bisect_right
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass, replace
from itertools import accumulate

from engross.documents.layout.strips import Fill, Hold, Mark, Strip, height_of
from engross.documents.text.lines import TOLERANCE

DIVISIBLE = 1 / 4
"""Of a page's height. Anything shorter moves whole to the next page."""


@dataclass(slots=True)
class Box:
    strips: Sequence[Strip]
    first: int = 0
    last: int = 0
    """The rows that it covers."""
    outline: Callable[[float, float], list[Fill]] | None = None
    """Its shade and borders, given its top and height."""


class Band:
    """A row of boxes, or several rows that boxes span."""

    def __init__(self, boxes: list[Box], padding: float = 0.0, least: float = 0.0) -> None:
        """`padding` lies above and below each box's lines, and `least` is the height of an empty row."""
        self._boxes, self._padding, self._least = boxes, padding, least
        heights = [least] * (max(box.last for box in boxes) + 1)
        for box in sorted(boxes, key=lambda box: box.last):
            lacking = height_of(box.strips) + 2 * padding - sum(heights[box.first : box.last + 1])
            heights[box.last] += max(lacking, 0)
        self._tops = list(accumulate(heights, initial=0.0))

    def strip(self) -> Strip:
        return Strip(self._tops[-1], [], inner=self)

    def marks(self) -> list[Mark]:
        shades: list[Mark] = []
        marks: list[Mark] = []
        for box in self._boxes:
            top = self._tops[box.first]
            shades += box.outline(top, self._tops[box.last + 1] - top) if box.outline else ()
            y = top + self._padding - (box.strips[0].gap if box.strips else 0)
            for strip in box.strips:
                y += strip.gap
                for mark in map(copy, strip.marks + (strip.inner.marks() if strip.inner else [])):
                    mark.y += y
                    marks.append(mark)
                y += strip.height
        return shades + marks

    def cut(self, room: float, must: bool) -> tuple[Strip, Strip] | None:
        row = bisect_right(self._tops, room + TOLERANCE) - 1
        if not 0 <= row < len(self._tops) - 1:
            return None
        # Holds are broken only in the first row, since a later one can move to the next page instead.
        if room - self._tops[row] >= self._least and (
            parts := self._cut_at(row, room, must and not row, inside=True)
        ):
            return parts
        cuts = (self._cut_at(each, self._tops[each], must, inside=False) for each in range(row, 0, -1))
        return next(filter(None, cuts), None)

    def _cut_at(self, row: int, room: float, must: bool, *, inside: bool) -> tuple[Strip, Strip] | None:
        """Through the row, or else above it."""
        above, below, is_begun = [], [], not inside
        for box in self._boxes:
            if box.last < row:
                above.append(box)
            elif box.first >= row + inside:
                below.append(replace(box, first=box.first - row, last=box.last - row))
            else:
                head, tail = _divide(box.strips, room - self._tops[box.first] - 2 * self._padding, must)
                if tail and not head and not must:
                    return None  # The boxes of a row begin on one page.
                is_begun |= bool(head and tail) or (must and bool(head))
                above.append(Box(head, box.first, row - 1 + inside, box.outline))
                below.append(Box(tail, 0, box.last - row, box.outline))
        if not is_begun:
            return None
        upper, lower = (Band(boxes, self._padding, self._least).strip() for boxes in (above, below))
        return upper, lower


def cut(strip: Strip, room: float, must: bool) -> tuple[Strip, Strip] | None:
    """The strip's own marks, such as a list's marker, go with its first part. A quote's bar runs on."""
    parts = strip.inner.cut(room, must) if strip.inner else None
    if parts is None:
        return None
    head, tail = parts
    for mark in strip.marks:
        if isinstance(mark, Fill):
            head.marks.append(replace(mark, height=head.height - mark.y))
            tail.marks.append(replace(mark, y=0, height=tail.height))
        else:
            head.marks.append(mark)
    return (
        replace(strip, height=head.height, marks=head.marks, inner=head.inner, hold=Hold.FREE),
        replace(strip, height=tail.height, marks=tail.marks, inner=tail.inner, gap=0, starts_page=False),
    )


def _divide(strips: Sequence[Strip], room: float, must: bool) -> tuple[Sequence[Strip], Sequence[Strip]]:
    y = -strips[0].gap if strips else 0.0
    for count, strip in enumerate(strips):
        y += strip.gap
        if y + strip.height > room + TOLERANCE:
            if parts := cut(strip, room - y, must and not count):
                return [*strips[:count], parts[0]], [parts[1], *strips[count + 1 :]]
            end = min(range(count, 0, -1), key=lambda index: strips[index - 1].hold, default=0)
            end = end if must or strips[end - 1].hold is Hold.FREE else 0
            return strips[:end], strips[end:]
        y += strip.height
    return strips, []
