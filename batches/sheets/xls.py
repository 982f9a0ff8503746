"""XLS workbooks, read by xlrd. The format has at most 65,536 rows a sheet, and a sheet is held in memory."""

import io
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import xlrd
from openpyxl.styles.numbers import is_timedelta_format
from openpyxl.utils.datetime import CALENDAR_MAC_1904, CALENDAR_WINDOWS_1900
from xlrd.compdoc import SIGNATURE, CompDoc

from engross.batches.sheets import books
from engross.batches.sheets.books import Merges, Tab
from engross.batches.sheets.rows import RawRow, is_filled, tidy
from engross.schemas.errors import InvalidRequest


class XlsBook:
    def __init__(self, content: bytes) -> None:
        with books.reading("XLS"):
            try:
                self._book = book = xlrd.open_workbook_xls(
                    file_contents=_records(content) if content.startswith(SIGNATURE) else content,
                    logfile=_Silence(),
                    formatting_info=True,
                    on_demand=True,
                    ragged_rows=True,
                )
            except xlrd.XLRDError as error:
                if "encrypted" in str(error):
                    raise InvalidRequest(books.LOCKED) from None
                raise
            self._epoch = CALENDAR_MAC_1904 if book.datemode else CALENDAR_WINDOWS_1900
            codes = {key: each.format_str for key, each in book.format_map.items()}
            self._formats = {at: codes.get(style.format_key) for at, style in enumerate(book.xf_list)}
            self.tabs = [Tab(name, self._is_visible(name)) for name in book.sheet_names()]

    def lines(self, tab: Tab) -> Iterator[RawRow]:
        with books.reading("XLS"):
            sheet = self._book.sheet_by_name(tab.name)
            merges: Merges = defaultdict(dict)
            for top, below, left, _ in sheet.merged_cells:
                merges[top + 1][left + 1] = below
            lines = (self._line(sheet, index) for index in range(sheet.nrows))
            yield from books.unmerged((line for line in lines if line.cells), merges)

    def close(self) -> None:
        self._book.release_resources()

    def _is_visible(self, name: str) -> bool:
        is_visible = not self._book.sheet_by_name(name).visibility
        if self._book.on_demand and self._book.nsheets > 1:
            self._book.unload_sheet(name)
        return is_visible

    def _line(self, sheet: Any, index: int) -> RawRow:
        cells = enumerate(map(self._cell, sheet.row(index)), 1)
        is_hidden = index in sheet.rowinfo_map and sheet.rowinfo_map[index].hidden
        filled = {at: cell for at, cell in cells if is_filled(cell)}
        return RawRow(index + 1, filled, books.HIDDEN if is_hidden else None)

    def _cell(self, cell: Any) -> object:
        code = self._formats.get(cell.xf_index) or "General"
        match cell.ctype:
            case xlrd.XL_CELL_TEXT:
                return tidy(cell.value)
            case xlrd.XL_CELL_NUMBER:
                return books.figure(cell.value, code)
            case xlrd.XL_CELL_DATE:
                return books.moment(cell.value, self._epoch, is_duration=is_timedelta_format(code))
            case xlrd.XL_CELL_BOOLEAN:
                return bool(cell.value)
            case xlrd.XL_CELL_ERROR:
                return books.ERROR
        return None


def _records(content: bytes) -> bytes:
    """The workbook's stream, out of the compound file that holds it."""
    container: Any = CompDoc(content, logfile=_Silence())
    if any(entry.name == "EncryptedPackage" for entry in container.dirlist):
        raise InvalidRequest(books.LOCKED)
    container.SAT, container.SSAT = _Links(container.SAT), _Links(container.SSAT)
    records: bytes | None = container.get_named_stream("Workbook") or container.get_named_stream("Book")
    if not records or records.startswith(SIGNATURE):
        raise ValueError("The file holds no workbook.")
    return records


class _Links:
    """Each sector's next, which can be asked once. xlrd would follow a damaged file's loop for ever."""

    def __init__(self, links: list[int]) -> None:
        self._left = dict(enumerate(links))

    def __getitem__(self, sector: int) -> int:
        return self._left.pop(sector)


class _Silence(io.StringIO):
    """xlrd's remarks may quote a cell."""

    def write(self, text: str, /) -> int:
        return len(text)
