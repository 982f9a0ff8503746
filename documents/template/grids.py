"""Gives each cell of a `{% table %}` its place, and refuses rows that do not fill the table exactly."""

from engross.documents import tree
from engross.documents.template.faults import Mistake, UnfitValue
from engross.documents.template.values import as_whole
from engross.documents.template.work import spend


class GridBuilder:
    def __init__(self, grid: tree.Grid) -> None:
        self._grid = grid
        self._covered = [0] * len(grid.widths)
        """For each column, how many rows are taken, counting from the present one."""
        self._next = 0

    def row(self, is_header: bool) -> None:
        spend(len(self._covered))
        self._grid.rows.append(tree.Row([], is_header))
        self._next = 0

    def cell(self, columns: object, rows: object, is_header: bool, shade: tree.Colour | bool) -> tree.Cell:
        covered, across, down = self._covered, _span(columns), _span(rows)
        while self._next < len(covered) and covered[self._next]:
            self._next += 1
        start, end = self._next, self._next + across
        if end > len(covered) or any(covered[start:end]):
            raise Mistake(
                f"this cell has no room among the table's {len(covered)} columns; remove a cell, or span "
                "fewer, counting those that reach down from above"
            )
        covered[start:end] = [down] * across
        cell = tree.Cell([], start, across, down, is_header, shade)
        self._grid.rows[-1].cells.append(cell)
        return cell

    def end_row(self, line: int) -> None:
        if lacking := self._covered.count(0):
            fault = f"this row leaves {lacking} of {len(self._covered)} columns without a cell"
            raise Mistake(f"{fault}; add one, or widen one with columns=", line)
        if not self._grid.rows[-1].cells:
            raise Mistake("cells from above cover all of this row; remove it, and have them span fewer", line)
        self._covered = [rows - 1 for rows in self._covered]

    def finish(self, line: int) -> None:
        if any(self._covered):
            raise Mistake("a cell of this table spans more rows than follow it; lower its rows=", line)


def _span(value: object) -> int:
    if (count := 1 if value is None else as_whole(value)) < 1:
        raise UnfitValue(value, "a count of 1 or more")
    return count
