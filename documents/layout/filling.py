"""Filling one page: which strips go on it, and which footnotes below them."""

from engross.documents.layout.bands import DIVISIBLE, cut
from engross.documents.layout.footnotes import SEPARATOR, Notes
from engross.documents.layout.strips import Hold, Strip
from engross.documents.text.lines import TOLERANCE
from engross.schemas.errors import LayoutFault

Placed = list[tuple[float, Strip]]
"""Strips, each with the distance of its top from the page's."""


def fill_page(
    strips: list[Strip], start: int, top: float, bottom: float, notes: Notes | None
) -> tuple[Placed, int]:
    """The page that begins at `start`, and where the next begins. A strip that it cuts becomes two."""
    page: Placed = []
    end, y = start, top
    if start < len(strips):
        heading = strips[start].heading
        tops = _fill(strips, start, top + heading.height if heading else top, bottom, notes)
        if tops:
            end = _best_break(strips, start, start + len(tops))
            page = [*([(top, heading)] if heading else []), *zip(tops, strips[start:end], strict=False)]
            y = page[-1][0] + page[-1][1].height
    for _, strip in page:
        if strip.inner:
            strip.settle()
    if notes:
        page += _foot(notes, strips[start:end], y, bottom)
    if not page:
        raise LayoutFault(
            "A line or a signature with its caption is taller than the room on a page. "
            "Shorten the caption, header or footer, or use smaller margins or a smaller font."
        )
    return page, end


def _fill(strips: list[Strip], start: int, y: float, bottom: float, notes: Notes | None) -> list[float]:
    """The tops of as many strips as fit."""
    tops: list[float] = []
    foot = _Foot(notes, bottom - y) if notes else None
    y -= strips[start].gap
    for index in range(start, len(strips)):
        strip = strips[index]
        y += strip.gap
        if strip.starts_page and tops:
            break
        if y + strip.height > bottom + TOLERANCE or (foot and not foot.admits(strip, bottom - y, not tops)):
            if strip.inner and (parts := _cut_to_fit(strip, bottom - y, foot, not tops)):
                strips[index : index + 1] = parts
                tops.append(y)
            elif tops and (last := strips[index - 1]).hold and (parts := cut(last, last.height - 1, False)):
                strips[index - 1 : index] = parts  # Its closing lines go along with what it holds on to.
            break
        tops.append(y)
        y += strip.height
    return tops


def _cut_to_fit(strip: Strip, room: float, foot: _Foot | None, must: bool) -> tuple[Strip, Strip] | None:
    height = min(room - (foot.height if foot else 0), strip.height - 1)
    while parts := cut(strip, height, must):
        if not foot or foot.admits(parts[0], room, must):
            return parts
        height = min(height, parts[0].height) - 1
    return None


def _best_break(strips: list[Strip], start: int, end: int) -> int:
    """Of the places before `end` with the weakest hold, the last."""
    if end == len(strips) or strips[end].starts_page or strips[end - 1].hold is Hold.FREE:
        return end
    return min(range(end, start, -1), key=lambda index: strips[index - 1].hold)


class _Foot:
    """The room that a page's footnotes take, as its strips call for them."""

    def __init__(self, notes: Notes, room: float) -> None:
        self._notes, self._room = notes, room
        self._called: set[int] = set()
        self.height = SEPARATOR + _height(notes.waiting) if notes.waiting else 0.0

    def admits(self, strip: Strip, room: float, is_first: bool) -> bool:
        """A long note may run on to the next page, and so may any that the page's first strip calls."""
        numbers = [number for number in self._notes.called_by([strip]) if number not in self._called]
        height = needed = self.height
        if numbers:
            before = (self.height or SEPARATOR) + _height(self._notes.lines(numbers[:-1]))
            last = self._notes.lines(numbers[-1:])
            height = needed = before + _height(last)
            if is_first and not (self.height or strip.inner):
                needed = 0
            elif _height(last) > self._room * DIVISIBLE:
                needed = before + _height(last[:2])
        if strip.height + needed > room + TOLERANCE:
            return False
        self.height = height
        self._called.update(numbers)
        return True


def _height(lines: list[Strip]) -> float:
    return sum([line.gap + line.height for line in lines])


def _foot(notes: Notes, body: list[Strip], y: float, bottom: float) -> Placed:
    numbers = notes.called_by(body)
    lines = notes.waiting + notes.lines(numbers)
    notes.placed.update(numbers)
    count, height = 0, SEPARATOR
    while count < len(lines) and y + height + _height([lines[count]]) <= bottom + TOLERANCE:
        height += _height([lines[count]])
        count += 1
    notes.waiting = lines[count:]
    placed, y = [], bottom - height
    for line in [notes.rule(), *lines[:count]] if count else ():
        placed.append((y + line.gap, line))
        y += line.gap + line.height
    return placed
