"""XLSX workbooks, Transitional or Strict, read a row at a time.

openpyxl's streaming interface hides merged cells, hidden rows and formulas that were never calculated,
and each of those changes what a sheet means. So its parser is driven from here, and its version is pinned.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing
from typing import IO, Any, Self
from xml.etree.ElementTree import Element, iterparse

from openpyxl.reader.excel import ExcelReader
from openpyxl.styles.numbers import BUILTIN_FORMATS, BUILTIN_FORMATS_MAX_SIZE
from openpyxl.styles.stylesheet import Stylesheet
from openpyxl.utils import range_boundaries
from openpyxl.utils.escape import unescape
from openpyxl.worksheet._reader import FORMULA_TAG, ROW_TAG, VALUE_TAG, WorkSheetParser
from openpyxl.xml.constants import ARC_STYLE, REL_NS, SHARED_STRINGS, SHEET_MAIN_NS
from openpyxl.xml.functions import fromstring

from engross.batches.sheets import books
from engross.batches.sheets.books import Merges, Rationed, Tab
from engross.batches.sheets.rows import RawRow, check_size, is_filled, tidy
from engross.batches.spool import Spool

MAX_TEXTS_BYTES = 64 << 20
"""The table of texts is held in memory whole."""

_MERGE_TAG = f"{{{SHEET_MAIN_NS}}}mergeCell"
_STRICT = re.compile(
    rb"""(\s(?:xmlns(?::\w+)?|Type)=["'])http://purl\.oclc\.org/ooxml/"""
    rb"(spreadsheetml/main|officeDocument/relationships)"
)
_TRANSITIONAL = {b"spreadsheetml/main": SHEET_MAIN_NS, b"officeDocument/relationships": REL_NS}


class XlsxBook:
    def __init__(self, file: IO[bytes]) -> None:
        with books.reading("XLSX"):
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
            self._parts = {
                Tab(sheet.name, sheet.state == "visible"): link.target
                for sheet, link in reader.parser.find_sheets()
            }
            self.tabs = list(self._parts)

    def lines(self, tab: Tab) -> Iterator[RawRow]:
        # Merges are listed after the last row, so the rows wait on disk.
        merges: Merges = defaultdict(dict)
        with closing(Spool[RawRow]()) as spool:
            with books.reading("XLSX"):
                positions = array("q", map(spool.add, self._parse(tab, merges)))
            yield from books.unmerged((spool[position] for position in positions), merges)

    def close(self) -> None:
        self._reader.archive.close()

    def _parse(self, tab: Tab, merges: Merges) -> Iterator[RawRow]:
        parser, count = WorkSheetParser(None, self._reader.shared_strings, data_only=True), 0
        with self._reader.archive.open(self._parts[tab]) as part:
            source = Rationed(part)
            for element in _elements(source):
                if element.tag == _MERGE_TAG:
                    left, top, _, bottom = range_boundaries(element.get("ref"))
                    merges[top][left] = bottom
                elif (line := self._line(parser, element)).cells:
                    check_size(count := count + 1, 0)
                    yield line
                source.renew()

    def _line(self, parser: WorkSheetParser, row: Element) -> RawRow:
        number, parsed = parser.parse_row(row)
        parser.row_dimensions.clear()
        cells = ((cell["column"], self._cell(cell, source)) for cell, source in zip(parsed, row, strict=True))
        fault = books.HIDDEN if row.get("hidden") in ("1", "true") else None
        return RawRow(number, {at: cell for at, cell in cells if is_filled(cell)}, fault)

    def _cell(self, cell: dict[str, Any], source: Element) -> object:
        value, kind = cell["value"], cell["data_type"]
        if kind == "e":
            return books.ERROR
        if value is None:
            gives_empty_text = kind == "str" and source.find(VALUE_TAG) is not None
            return None if gives_empty_text or source.find(FORMULA_TAG) is None else books.UNCALCULATED
        if kind == "n" and cell["style_id"] in self._styles.date_formats:
            is_duration = cell["style_id"] in self._styles.timedelta_formats
            return books.moment(value, self._reader.wb.epoch, is_duration=is_duration)
        if kind == "n":
            return books.figure(value, self._formats[cell["style_id"]])
        return tidy(unescape(value)) if isinstance(value, str) else value


def _styles_of(reader: ExcelReader) -> Stylesheet:
    if ARC_STYLE not in reader.valid_files:
        return Stylesheet()
    return Stylesheet.from_tree(fromstring(reader.archive.read(ARC_STYLE)))


def _elements(source: Rationed) -> Iterator[Element]:
    """Each row and merge, which is then dropped from the tree."""
    open_elements = []
    for event, element in iterparse(source, ("start", "end")):
        if event == "start":
            open_elements.append(element)
        elif open_elements.pop().tag in (ROW_TAG, _MERGE_TAG):
            yield element
            open_elements[-1].clear()


class _Archive(books.Archive):
    def open(self, *arguments: Any, **options: Any) -> Any:
        return _Transitional(super().open(*arguments, **options))


class _Transitional:
    """A part with the namespaces that openpyxl knows. A Strict workbook declares others at its start."""

    def __init__(self, part: IO[bytes]) -> None:
        self._part, self._is_begun = part, False

    def read(self, size: int = -1, /) -> bytes:
        content = self._part.read(size)
        if not self._is_begun:
            content = _STRICT.sub(lambda found: found[1] + _TRANSITIONAL[found[2]].encode(), content)
        self._is_begun = True
        return content

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._part.close()
