"""XLSX workbooks, read a row at a time.

openpyxl's streaming interface hides merged cells, hidden rows and formulas that were never calculated,
and each of those changes what a sheet means. So its parser is driven from here, and its version is pinned.
"""

import zipfile
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from decimal import Decimal
from typing import IO, Any, NamedTuple
from xml.etree.ElementTree import Element, iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils import range_boundaries
from openpyxl.utils.datetime import from_excel
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, ROW_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.constants import ARC_STYLE, SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring

from engross.batches.sheets.rows import (
    MAX_ROW_BYTES,
    Figure,
    RawRow,
    Unreadable,
    check_row,
    check_size,
    is_filled,
    tidy,
)
from engross.batches.spool import Spool
from engross.schemas.errors import EngrossError, InvalidRequest, LimitExceeded

MAX_UNPACKED_BYTES = 256 << 20
MAX_PACKING = 100
"""How many times its packed size a large part may unpack to. Real sheets reach about 30."""
MAX_TEXTS_BYTES = 64 << 20
MAX_SETTINGS_BYTES = 16 << 20
"""The table of texts, and each part such as the styles, are held in memory whole."""

_MERGE_TAG = f"{{{SHEET_MAIN_NS}}}mergeCell"
_SMALLER = "Copy the rows into a new workbook, or save them as CSV."
_HIDDEN = "is hidden or filtered out; show it to issue it, or delete it"
_ERROR = Unreadable("holds a spreadsheet error; correct its formula")
_UNCALCULATED = Unreadable(
    "holds a formula with no result; open the file in a spreadsheet program and save it"
)


class Tab(NamedTuple):
    name: str
    is_visible: bool
    part: str


class Workbook:
    def __init__(self, file: IO[bytes]) -> None:
        with _reading():
            self._reader = reader = ExcelReader(file, read_only=True, keep_links=False)
            reader.archive = _Archive(file)
            reader.read_manifest()
            if texts := reader.package.find(SHARED_STRINGS):
                reader.archive.require_at_most(texts.PartName[1:], MAX_TEXTS_BYTES)
            reader.read_strings()
            reader.read_workbook()
            self._styles = styles = _styles_of(reader)
            formats = BUILTIN_FORMATS | dict(enumerate(styles.number_formats, BUILTIN_FORMATS_MAX_SIZE))
            numbers = [style.numFmtId for style in styles.cell_styles] or [0]
            self._formats = [formats.get(number, "General") for number in numbers]
            self.tabs = [
                Tab(sheet.name, sheet.state == "visible", link.target)
                for sheet, link in reader.parser.find_sheets()
            ]

    def lines(self, tab: Tab) -> Iterator[RawRow]:
        """A cell that is merged down several rows is in each of them."""
        # Merges are listed after the last row, so the rows wait on disk.
        merged_until: dict[int, dict[int, int]] = defaultdict(dict)
        with closing(Spool[RawRow]()) as spool:
            with _reading():
                positions = array("q", map(spool.add, self._parse(tab, merged_until)))
            carried: dict[int, tuple[int, Any]] = {}
            for position in positions:
                line = spool[position]
                carried = {at: merge for at, merge in carried.items() if merge[0] >= line.number}
                for at, last in merged_until.pop(line.number, {}).items():
                    if at in line.cells:
                        carried[at] = last, line.cells[at]
                yield line._replace(cells={at: cell for at, (_, cell) in carried.items()} | line.cells)

    def _parse(self, tab: Tab, merged_until: dict[int, dict[int, int]]) -> Iterator[RawRow]:
        parser, count = WorkSheetParser(None, self._reader.shared_strings, data_only=True), 0
        with self._reader.archive.open(tab.part) as part:
            source = _Rationed(part)
            for element in _elements(source):
                if element.tag == _MERGE_TAG:
                    left, top, _, bottom = range_boundaries(element.get("ref"))
                    merged_until[top][left] = bottom
                elif (line := self._line(parser, element)).cells:
                    check_size(count := count + 1, 0)
                    yield line
                source.renew()

    def _line(self, parser: WorkSheetParser, row: Element) -> RawRow:
        number, parsed = parser.parse_row(row)
        parser.row_dimensions.clear()
        cells = ((cell["column"], self._cell(cell, source)) for cell, source in zip(parsed, row, strict=True))
        fault = _HIDDEN if row.get("hidden") in ("1", "true") else None
        return RawRow(number, {at: cell for at, cell in cells if is_filled(cell)}, fault)

    def _cell(self, cell: dict[str, Any], source: Element) -> object:
        value, kind = cell["value"], cell["data_type"]
        if kind == "e":
            return _ERROR
        if value is None:
            gives_empty_text = kind == "str" and source.find(VALUE_TAG) is not None
            return None if gives_empty_text or source.find(FORMULA_TAG) is None else _UNCALCULATED
        if kind == "n" and cell["style_id"] in self._styles.date_formats:
            return self._moment(value, cell["style_id"])
        if kind == "n":  # A spreadsheet has 15 digits. Those after them are the noise of binary fractions.
            return Figure(Decimal(f"{value:.15g}"), self._formats[cell["style_id"]])
        return tidy(unescape(value)) if isinstance(value, str) else value

    def _moment(self, serial: float, style: int) -> object:
        """Left to the parser, a number that is no date would be quoted in a warning."""
        is_duration = style in self._styles.timedelta_formats
        try:
            return from_excel(serial, self._reader.wb.epoch, timedelta=is_duration)
        except OverflowError, ValueError:
            return _ERROR


def _styles_of(reader: ExcelReader) -> Stylesheet:
    if ARC_STYLE not in reader.valid_files:
        return Stylesheet()
    return Stylesheet.from_tree(fromstring(reader.archive.read(ARC_STYLE)))


class _Rationed:
    """A stream that ends the reading of a row which is too large to hold in memory."""

    def __init__(self, part: IO[bytes]) -> None:
        self._part = part
        self.renew()

    def renew(self) -> None:
        self._taken = 0

    def read(self, size: int = -1, /) -> bytes:
        self._taken += size
        check_row(self._taken)
        return self._part.read(size)


def _elements(source: _Rationed) -> Iterator[Element]:
    """Each row and merge, which is then dropped from the tree."""
    open_elements = []
    for event, element in iterparse(source, ("start", "end")):
        if event == "start":
            open_elements.append(element)
        elif open_elements.pop().tag in (ROW_TAG, _MERGE_TAG):
            yield element
            open_elements[-1].clear()


class _Archive(zipfile.ZipFile):
    """Refuses a zip bomb by its declared sizes, beyond which zipfile never reads."""

    def __init__(self, file: IO[bytes]) -> None:
        super().__init__(file)
        for part in self.infolist():
            self.require_at_most(part.filename, max(MAX_ROW_BYTES, MAX_PACKING * part.compress_size))
        if sum(part.file_size for part in self.infolist()) > MAX_UNPACKED_BYTES:
            raise LimitExceeded(
                f"The workbook unpacks to more than {MAX_UNPACKED_BYTES >> 20} MiB. {_SMALLER}"
            )

    def read(self, name: str | zipfile.ZipInfo, pwd: bytes | None = None) -> bytes:
        self.require_at_most(str(name), MAX_SETTINGS_BYTES)
        return super().read(name, pwd)

    def require_at_most(self, name: str, size: int) -> None:
        if self.getinfo(name).file_size > size:
            raise LimitExceeded(f"A part of the workbook unpacks to more than {size >> 20} MiB. {_SMALLER}")


@contextmanager
def _reading() -> Iterator[None]:
    """openpyxl raises all kinds of error on a damaged file. They may quote a cell."""
    try:
        yield
    except EngrossError:
        raise
    except Exception:
        raise InvalidRequest(
            "The file is damaged, or is not an XLSX workbook. Save it again as Excel Workbook (.xlsx) or CSV."
        ) from None
