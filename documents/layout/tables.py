"""Tables: column widths, and rows that repeat their header and split only when they must."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate

from engross.documents.layout.frame import SLACK_BEFORE, Frame, line_box
from engross.documents.layout.strips import (
    Fill,
    Hold,
    Strip,
    Tag,
    Words,
    avoid_lone_lines,
    hold,
    keep_together,
    unread,
)
from engross.documents.text.lines import TOLERANCE
from engross.documents.text.passages import Passage
from engross.documents.tree import Colour, Table

# In ems.
TEXT_SIZE = 0.95
SIDE_PADDING = 0.6
TOP_PADDING = 0.3
_NARROWEST = 1.6
"""Of a column that gives way to numbers."""

RULE = 0.5

_SHRINKING = (1.0, 0.9, 0.8, 0.7)
"""The text of a table is made smaller if its numbers cannot otherwise stand side by side."""


def table_strips(table: Table, frame: Frame, parent: Tag) -> list[Strip]:
    look, passage = frame.look, frame.composer.passage
    for scale in _SHRINKING:
        size = look.font_size * TEXT_SIZE * scale
        header = [passage(cell, size, True) for cell in table.header]
        rows = [[passage(cell, size) for cell in row] for row in table.rows]
        has_header = any(cell.width for cell in header)
        if not (rows or has_header):
            return []
        grid = _Grid(table, [header, *rows], frame, size)
        if not grid.breaks_a_number:
            break
    tag = parent.add("Table")

    head, repeated = [], None
    if has_header:
        head = grid.row(header, tag.add("TR"), "TH", look.accent_colour, frame.room)
        for strip in head:
            strip.marks.insert(0, Fill(frame.x, 0, frame.width, strip.height, look.shade_colour))
        repeated = _as_repeated(head, frame.room)
        if rows and repeated:
            hold(head, Hold.FIRM)

    body: list[Strip] = []
    room = frame.room - (repeated.height if repeated else 0)
    for row in rows:
        if body and row is rows[-1]:
            body[-1].hold = Hold.LOOSE
        body += grid.row(row, tag.add("TR"), "TD", look.text_colour, room)
    for strip in body:
        strip.heading = repeated
    return head + body


def _as_repeated(head: list[Strip], room: float) -> Strip | None:
    """The header for later pages, unless it would crowd out the rows."""
    strip = unread(head)
    return strip if strip.height <= room / 2 else None


class _Grid:
    def __init__(self, table: Table, rows: list[list[Passage]], frame: Frame, size: float) -> None:
        count = len(table.aligns)
        padding = min(size * SIDE_PADDING, frame.width / count / 8)
        columns = list(zip(*rows, strict=True))
        if table.widths:
            widths = [frame.width * share / sum(table.widths) - 2 * padding for share in table.widths]
        else:
            widths = fit_columns(columns, frame.width - 2 * padding * count)
        self.breaks_a_number = _breaks_a_number(widths, columns)
        if self.breaks_a_number:
            widths = widen_for_numbers(widths, columns, size)
            self.breaks_a_number = _breaks_a_number(widths, columns)
        self._edges = [frame.left_of(edge, 0) for edge in accumulate(w + 2 * padding for w in widths)]
        offsets = accumulate((width + 2 * padding for width in widths), initial=padding)
        self._columns = [
            (frame.left_of(offset, width), width, SLACK_BEFORE[align or frame.start])
            for width, align, offset in zip(widths, table.aligns, offsets, strict=False)
        ]
        self._frame = frame
        self._size = size

    def row(self, cells: list[Passage], tag: Tag, role: str, colour: Colour, room: float) -> list[Strip]:
        """A strip for each line of the row's tallest cell."""
        frame = self._frame
        padding = self._size * TOP_PADDING
        above, below = line_box(cells, self._size, frame.look.line_height)
        strips = [Strip(padding + above + below, [])]
        for cell, (x, width, slack) in zip(cells, self._columns, strict=True):
            cell_tag = tag.add(role)
            y = padding + above
            for index, line in enumerate(cell.lines(width)):
                if index == len(strips):
                    strips.append(Strip(above + below, []))
                strips[index].marks.append(Words(x + (width - line.width) * slack, y, line, colour, cell_tag))
                y = above
        last = strips[-1]
        last.height += padding
        if frame.look.table_borders == "rows":
            last.marks.append(Fill(frame.x, last.height - RULE, frame.width, RULE, frame.look.rule_colour))
        elif frame.look.table_borders == "all":
            self._box_in(strips)
        if len(strips) > 1:
            avoid_lone_lines(strips)
            keep_together(strips, room)
        return strips

    def _box_in(self, strips: list[Strip]) -> None:
        frame, half = self._frame, RULE / 2
        colour = frame.look.border_colour
        for strip, y in ((strips[0], 0.0), (strips[-1], strips[-1].height)):
            strip.marks.append(Fill(frame.x - half, y - half, frame.width + RULE, RULE, colour))
        for strip in strips:
            edges = (frame.left_of(0, 0), *self._edges)
            strip.marks += [Fill(edge - half, 0, RULE, strip.height, colour) for edge in edges]


def _breaks_a_number(widths: list[float], columns: Sequence[Sequence[Passage]]) -> bool:
    for width, column in zip(widths, columns, strict=True):
        limit = width + TOLERANCE
        for cell in column:
            if cell.width > limit and cell.longest_word() > limit and cell.longest_number() > limit:
                return True
    return False


def widen_for_numbers(widths: list[float], columns: Sequence[Sequence[Passage]], size: float) -> list[float]:
    """The same total, with room for every number. Others give up their spare width first, then words."""
    if not _breaks_a_number(widths, columns):
        return widths
    numbers = [max([cell.longest_number() for cell in column], default=0) for column in columns]
    words = [max([cell.longest_word() for cell in column], default=0) for column in columns]
    wide = list(map(max, widths, numbers, strict=True))
    for wanted in (words, numbers):
        floors = [max(need, size * _NARROWEST) for need in wanted]
        spare = [max(width - floor, 0) for width, floor in zip(wide, floors, strict=True)]
        share = min((sum(wide) - sum(widths)) / sum(spare), 1) if any(spare) else 0
        wide = [width - each * share for width, each in zip(wide, spare, strict=True)]
    return wide if sum(wide) <= sum(widths) + TOLERANCE else widths


def fit_columns(columns: Sequence[Sequence[Passage]], total: float) -> list[float]:
    """Share out `total` so that short columns never wrap and words break only as a last resort."""
    wanted = [max([cell.width for cell in column]) or 1.0 for column in columns]
    if sum(wanted) <= total:
        return [width * total / sum(wanted) for width in wanted]

    # Finding a column's longest word is dear, so it is sought only among cells that have to wrap.
    needed = [0.0] * len(columns)
    while True:
        widths = _level(wanted, needed, total) if sum(needed) < total else [0.0] * len(columns)
        words = [_longest_word_over(width, column) for width, column in zip(widths, columns, strict=True)]
        if all(word <= need for word, need in zip(words, needed, strict=True)):
            return widths if sum(needed) < total else _level(needed, widths, total)
        needed = list(map(max, needed, words, strict=True))


def _longest_word_over(width: float, column: Sequence[Passage]) -> float:
    """Zero if no word is wider than `width`."""
    longest = width
    for cell in column:
        if cell.width > longest:
            longest = max(longest, cell.longest_word())
    return longest if longest > width else 0.0


def _level(most: list[float], least: list[float], total: float) -> list[float]:
    """Widths that add up to `total` and are as nearly equal as their bounds allow."""

    def at(level: float) -> list[float]:
        return [max(floor, min(level, cap)) for cap, floor in zip(most, least, strict=True)]

    # Between two neighbouring bounds, the sum grows in a straight line.
    bounds = sorted([*least, *most])
    high = bisect_left(bounds, total, 1, len(bounds) - 1, key=lambda level: sum(at(level)))
    low_sum, high_sum = sum(at(bounds[high - 1])), sum(at(bounds[high]))
    share = (total - low_sum) / (high_sum - low_sum) if high_sum > low_sum else 0
    return at(bounds[high - 1] + share * (bounds[high] - bounds[high - 1]))
