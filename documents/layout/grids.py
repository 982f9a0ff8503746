"""Tables like forms: cells that hold blocks, span rows and columns, and have borders and shades."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate

from engross.documents import tree
from engross.documents.layout.bands import DIVISIBLE, Band, Box
from engross.documents.layout.frame import Frame
from engross.documents.layout.strips import Details, Fill, Hold, Strip, Tag, height_of, hold, unread
from engross.documents.layout.tables import RULE, SIDE_PADDING, TEXT_SIZE, TOP_PADDING, widen_for_numbers
from engross.documents.text.passages import Passage

Lay = Callable[[Sequence[tree.Block], Frame, Tag], list[Strip]]
"""Makes the strips of one cell."""


def grid_strips(grid: tree.Grid, frame: Frame, parent: Tag, lay: Lay) -> list[Strip]:
    if not grid.rows:
        return []
    setter, tag = _Setter(grid, frame, lay), parent.add("Table")
    head: list[Strip] = []
    body: list[Strip] = []
    for rows in _spanned_together(grid.rows):
        strip = setter.band(rows, tag)
        is_head = not body and all(row.is_header for row in rows)
        if strip.height <= frame.room * (1 / 2 if is_head else DIVISIBLE):
            strip.settle()
        if all(cell.is_header for row in rows for cell in row.cells):
            strip.hold = Hold.FIRM
        (head if is_head else body).append(strip)
    if head and body and height_of(head) <= frame.room / 2:
        repeated = unread(head)
        for strip in body:
            strip.heading = repeated
    hold(body[-2:-1], Hold.LOOSE)
    (body or head)[-1].hold = Hold.FREE
    return head + body


def _spanned_together(rows: list[tree.Row]) -> Iterator[list[tree.Row]]:
    start = end = 0
    for index, row in enumerate(rows):
        end = max([end, index + 1, *(index + cell.rows for cell in row.cells)])
        if end == index + 1:
            yield rows[start:end]
            start = end


class _Setter:
    def __init__(self, grid: tree.Grid, frame: Frame, lay: Lay) -> None:
        look = frame.look
        size = look.font_size * TEXT_SIZE
        look = replace(look, font_size=size, paragraph_gap=look.paragraph_gap * 0.6, align="start")
        self._frame, self._lay, self._borders = replace(frame, look=look), lay, grid.borders
        self._header_look = replace(look, text_colour=look.accent_colour)
        self._side = side = min(size * SIDE_PADDING, frame.width / len(grid.widths) / 8)
        columns: list[list[Passage]] = [[] for _ in grid.widths]
        for cell in (cell for row in grid.rows for cell in row.cells if cell.columns == 1):
            texts = (block.text for block in cell.blocks if isinstance(block, tree.Paragraph))
            columns[cell.column] += [frame.composer.passage(text, size) for text in texts]
        widths = [frame.width * share / sum(grid.widths) - 2 * side for share in grid.widths]
        widths = widen_for_numbers(widths, columns, size)
        self._edges = list(accumulate((width + 2 * side for width in widths), initial=0.0))

    def band(self, rows: list[tree.Row], table: Tag) -> Strip:
        boxes = []
        for index, row in enumerate(rows):
            tag = table.add("TR")
            boxes += [self._box(cell, index, row, tag) for cell in row.cells]
        look = self._frame.look
        padding = look.font_size * TOP_PADDING
        return Band(boxes, padding, look.font_size * look.line_height + 2 * padding).strip()

    def _box(self, cell: tree.Cell, index: int, row: tree.Row, parent: Tag) -> Box:
        start, end = self._edges[cell.column], self._edges[cell.column + cell.columns]
        outer = self._frame.part(start, end - start)
        inner = outer.part(self._side, outer.width - 2 * self._side)
        scope = None
        if cell.is_header:
            inner.look = self._header_look
            scope = "Column" if row.is_header or cell.columns == len(self._edges) - 1 else "Row"
        tag = parent.add_with("TH" if scope else "TD", Details(None, 0, cell.columns, cell.rows, scope))
        outline = partial(self._outline, outer, cell.shade)
        return Box(self._lay(cell.blocks, inner, tag), index, index + cell.rows - 1, outline)

    def _outline(self, cell: Frame, shade: tree.Colour | bool, top: float, height: float) -> list[Fill]:
        look, x, width, half = cell.look, cell.x, cell.width, RULE / 2
        fills = []
        if shade:
            colour = look.shade_colour if shade is True else shade
            inset = half if self._borders != "none" else 0
            fills.append(Fill(x, top + inset, width, height - inset, colour))
        if self._borders == "rows":
            fills.append(Fill(x, top + height - half, width, RULE, look.rule_colour))
        elif self._borders == "all":
            colour = look.border_colour
            fills += [Fill(x - half, y - half, width + RULE, RULE, colour) for y in (top, top + height)]
            fills += [Fill(edge - half, top, RULE, height, colour) for edge in (x, x + width)]
        return fills
