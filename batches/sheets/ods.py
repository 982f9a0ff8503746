"""OpenDocument spreadsheets, read a row at a time.

A cell holds its value beside the text that is shown, so no number format has to be understood. The libraries
for the format either drop that text and the hidden rows, or hold the whole document in memory.
"""

import re
from array import array
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import IO
from xml.etree.ElementTree import Element, iterparse

from engross.batches.sheets import books
from engross.batches.sheets.books import Merges, Tab
from engross.batches.sheets.rows import RawRow, check_row, check_size, is_filled, tidy
from engross.batches.spool import Spool
from engross.schemas.errors import InvalidRequest

MAX_PACKING = 400
"""The format is wordy, so it packs tighter than XLSX."""
_CELL_BYTES = 64
"""About what a cell takes when it is written out, and not repeated by a count."""

_OFFICE, _STYLE, _TABLE, _TEXT = (
    f"{{urn:oasis:names:tc:opendocument:xmlns:{name}:1.0}}" for name in ("office", "style", "table", "text")
)
_CALC_TYPE = "{urn:org:documentfoundation:names:experimental:calc:xmlns:calcext:1.0}value-type"
_SHEET, _ROW, _CELL = f"{_TABLE}table", f"{_TABLE}table-row", f"{_TABLE}table-cell"
_BREAKS = {f"{_TEXT}tab": "\t", f"{_TEXT}line-break": "\n"}
_DURATION = re.compile(r"PT(\d+)H(\d+)M([\d.]+)S")


class OdsBook:
    """All its sheets are in one part, so their rows wait on disk."""

    def __init__(self, file: IO[bytes]) -> None:
        self.tabs: list[Tab] = []
        self._spool = Spool[RawRow]()
        self._positions: dict[Tab, array[int]] = {}
        self._merges: dict[Tab, Merges] = defaultdict(lambda: defaultdict(dict))
        self._number = self._size = 0
        try:
            with books.reading("ODS"), books.Archive(file, MAX_PACKING) as archive:
                if b"encryption-data" in archive.read("META-INF/manifest.xml"):
                    raise InvalidRequest(books.LOCKED)
                with archive.open("content.xml") as part:
                    self._parse(books.Rationed(part))
        except BaseException:
            self.close()
            raise

    def lines(self, tab: Tab) -> Iterator[RawRow]:
        return books.unmerged((self._spool[at] for at in self._positions[tab]), self._merges[tab])

    def close(self) -> None:
        self._spool.close()

    def _parse(self, source: books.Rationed) -> None:
        hidden_styles, depth = set(), 0
        parents: list[Element] = []
        for event, element in iterparse(source, ("start", "end")):
            if event == "start":
                parents.append(element)
                depth += element.tag == _SHEET
                if element.tag == _SHEET and depth == 1 and parents[-2].tag == f"{_OFFICE}spreadsheet":
                    is_visible = element.get(f"{_TABLE}style-name") not in hidden_styles
                    self.tabs.append(Tab(element.attrib[f"{_TABLE}name"], is_visible))
                    self._positions[self.tabs[-1]], self._number = array("q"), 0
                continue
            parents.pop()
            depth -= element.tag == _SHEET
            if element.tag == f"{_STYLE}table-properties" and element.get(f"{_TABLE}display") == "false":
                hidden_styles.add(parents[-1].get(f"{_STYLE}name"))
            elif element.tag == _ROW and depth == 1:
                if parents[3].tag == _SHEET:  # A table elsewhere is the cache of a link.
                    self._add(element, self.tabs[-1])
                parents[-1].clear()
                source.renew()

    def _add(self, row: Element, tab: Tab) -> None:
        first, repeats = self._number + 1, _count(row, f"{_TABLE}number-rows-repeated")
        self._number += repeats
        cells: dict[int, object] = {}
        column = size = 0
        for element in row:
            left, width = column + 1, _count(element, f"{_TABLE}number-columns-repeated")
            column += width
            if element.tag == _CELL and is_filled(cell := _cell(element)):
                check_size(0, column)
                cells |= dict.fromkeys(range(left, column + 1), cell)
                size += width * (_CELL_BYTES + len(str(cell)))
                check_row(size)
                if (height := _count(element, f"{_TABLE}number-rows-spanned")) > 1:
                    self._merges[tab][first][left] = first + height - 1
        if cells:
            check_size(len(self._positions[tab]) + repeats, 0)
            self._size += size * repeats
            books.check_unpacked(self._size)
            fault = None if row.get(f"{_TABLE}visibility", "visible") == "visible" else books.HIDDEN
            lines = (RawRow(number, cells, fault) for number in range(first, first + repeats))
            self._positions[tab].extend(map(self._spool.add, lines))


def _count(element: Element, attribute: str) -> int:
    return max(int(element.get(attribute, 1)), 1)


def _cell(cell: Element) -> object:
    paragraphs = cell.findall(f"{_TEXT}p")
    shown = tidy("".join(_pieces_of_all(paragraphs)))
    if cell.get(_CALC_TYPE) == "error":
        return books.ERROR
    match kind := cell.get(f"{_OFFICE}value-type"):
        case "float" | "currency" | "percentage":
            value = float(cell.attrib[f"{_OFFICE}value"])
            return books.figure(value, "0%" if kind == "percentage" else "General", shown)
        case "date":
            return datetime.fromisoformat(cell.attrib[f"{_OFFICE}date-value"])
        case "time":
            return _time(cell.attrib[f"{_OFFICE}time-value"])
        case "boolean":
            return cell.get(f"{_OFFICE}boolean-value") in ("true", "1")
        case None if not paragraphs and cell.get(f"{_TABLE}formula"):
            return books.UNCALCULATED
    return shown or tidy(cell.get(f"{_OFFICE}string-value", ""))


def _time(duration: str) -> object:
    """A time of day, or else a length of time, which no field takes."""
    if not (found := _DURATION.fullmatch(duration)) or int(found[1]) >= 24:
        return timedelta.max
    since_midnight = timedelta(hours=int(found[1]), minutes=int(found[2]), seconds=float(found[3]))
    return (datetime.fromordinal(1) + since_midnight).time()


def _pieces_of_all(paragraphs: list[Element]) -> Iterator[str]:
    size = 0
    for paragraph in paragraphs:
        for piece in _pieces(paragraph):
            check_row(size := size + len(piece))
            yield piece
        yield "\n"


def _pieces(element: Element) -> Iterator[str]:
    yield element.text or ""
    for inner in element:
        if inner.tag == f"{_TEXT}s":
            check_row(spaces := _count(inner, f"{_TEXT}c"))
            yield " " * spaces
        elif inner.tag in _BREAKS:
            yield _BREAKS[inner.tag]
        elif inner.tag.startswith(_TEXT):
            yield from _pieces(inner)
        yield inner.tail or ""
