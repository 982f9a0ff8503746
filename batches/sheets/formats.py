"""Reading CSV, workbooks and JSON Lines into rows."""

import csv
import io
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import IO

from openpyxl.utils import get_column_letter

from engross.batches.sheets.books import Book, reading
from engross.batches.sheets.ods import OdsBook
from engross.batches.sheets.rows import (
    MAX_FILE_BYTES,
    MAX_ROW_BYTES,
    Column,
    RawRow,
    Row,
    check_row,
    check_size,
    folded,
    is_filled,
    tidy,
)
from engross.batches.sheets.xlsx import XlsxBook
from engross.schemas import data
from engross.schemas.batches import BatchOptions
from engross.schemas.errors import BadInput, InvalidRequest, LimitExceeded

HEADER_WITHIN = 30
"""Titles and notes may fill this many rows above the header."""
SEPARATORS = ",;\t|"

_ZIP = b"PK"
_XLS = (b"\xd0\xcf\x11\xe0", b"\t\x00\x04\x00", b"\t\x02\x06\x00", b"\t\x04\x06\x00", b"\t\x08")
"""A compound file, or the bare records that the oldest programs write."""
_MARKUP = re.compile(r"(?i)<(\?xml|!doctype|html|meta|style|table)\b")


def read_rows(path: Path, options: BatchOptions) -> Iterator[Row]:
    """The rows that have anything in them. The file's content tells its format, whatever its name."""
    if path.exists() and not path.is_file():
        raise InvalidRequest(f"{path.name} is a folder or a pipe. Give the sheet as a file.")
    if path.stat().st_size > MAX_FILE_BYTES:
        raise LimitExceeded(f"{path.name} is larger than {MAX_FILE_BYTES >> 20} MiB. Split it.")
    with path.open("rb") as file:
        book = _book_in(file)
        rows = _workbook_rows(book, options) if book else _text_rows(file, path, options)
        for count, row in enumerate(rows, 1):
            check_size(count, len(row.cells))
            yield row


def _book_in(file: io.BufferedReader) -> Book | None:
    start = file.peek()
    if start.startswith(_XLS):
        from engross.batches.sheets.xls import XlsBook  # It loads xlrd.

        return XlsBook(file.read())
    if not start.startswith(_ZIP):
        return None
    with reading("XLSX or ODS"), zipfile.ZipFile(file) as archive:
        is_open_document = "META-INF/manifest.xml" in archive.namelist()
    return OdsBook(file) if is_open_document else XlsxBook(file)


def _workbook_rows(book: Book, options: BatchOptions) -> Iterator[Row]:
    with closing(book):
        yield from _chosen_table(book, options)


def _chosen_table(book: Book, options: BatchOptions) -> Iterator[Row]:
    if not book.tabs:
        raise InvalidRequest("The file has no sheets. Give a spreadsheet, saved as XLSX, ODS, XLS or CSV.")
    tabs = [tab for tab in book.tabs if tab.is_visible]
    if options.sheet is not None:
        tabs = [tab for tab in book.tabs if tab.name.casefold() == options.sheet.casefold()]
    tables = {tab.name: rows for tab in tabs if (rows := _table(book.lines(tab), options.key_column))}
    if not tabs or len(tables) > 1:
        names = ", ".join(tables or [tab.name for tab in book.tabs])
        raise InvalidRequest(f"Choose one of the workbook's sheets with --sheet: {names}.")
    if not tables:
        raise _no_header(options)
    return tables.popitem()[1]


def _text_rows(file: IO[bytes], path: Path, options: BatchOptions) -> Iterator[Row]:
    try:
        with io.TextIOWrapper(file, options.encoding, newline="") as text:
            start = text.read(1024).lstrip("\ufeff \t\r\n")
            if "\0" in start:
                raise UnicodeError
            if _MARKUP.match(start):
                raise InvalidRequest(
                    f"{path.name} is a web page or XML. Open it in a spreadsheet program and save it as XLSX."
                )
            text.seek(0)
            if start.startswith("{") or path.suffix.lower() in (".jsonl", ".ndjson", ".json"):
                yield from _json_rows(text, options.key_column)
            else:
                yield from _csv_rows(text, options)
    except UnicodeError:
        raise InvalidRequest(
            f"{path.name} is not {options.encoding.removesuffix('-sig').upper()} text. Save it as CSV UTF-8 "
            "or XLSX, or name its encoding, as in --encoding cp1252 or --encoding utf-16."
        ) from None
    except LookupError:
        raise InvalidRequest("--encoding must name a text encoding, such as cp1252 or utf-16.") from None


def _json_rows(text: IO[str], key_column: str) -> Iterator[Row]:
    for number, line in enumerate(map(tidy, text), 1):
        if line in ("{", "[") or line.startswith("[{"):
            raise InvalidRequest(f"Line {number} is not JSON Lines. Write one whole object on each line.")
        try:
            values = data.parse(line, "the line") if line else {}
        except BadInput as error:
            yield Row(number, _key_in(line, key_column), " ".join(str(error).replace(" line 1,", "").split()))
            continue
        if cells := {Column("", name): value for name, value in values.items() if is_filled(value)}:
            yield Row(number, cells)


def _key_in(broken: str, key_column: str) -> dict[Column, str]:
    """A line that cannot be read may still say which contract must not be issued without it."""
    pairs = re.findall(r'"([^"]*)"\s*:\s*"?([^",{}[]*)', broken[:10_000])
    return dict(
        [(Column("", name), value) for name, value in pairs if folded(name) == folded(key_column)][:1]
    )


def _csv_rows(text: IO[str], options: BatchOptions) -> Iterator[Row]:
    """The separator is the one that splits the header into the most cells."""

    def header_width(separator: str) -> int:
        header = _header(islice(_csv_lines(text, separator, strict=False), HEADER_WITHIN), options.key_column)
        return len(header.cells) if header else 0

    rows = _table(_csv_lines(text, max(SEPARATORS, key=header_width), strict=True), options.key_column)
    if rows is None:
        raise _no_header(options)
    return rows


def _csv_lines(text: IO[str], separator: str, *, strict: bool) -> Iterator[RawRow]:
    text.seek(0)
    number = 0
    try:
        records = csv.reader(_short_lines(text), delimiter=separator, skipinitialspace=True, strict=strict)
        for number, record in enumerate(records, 1):
            if cells := {at: cell for at, cell in enumerate(map(tidy, record), 1) if cell}:
                yield RawRow(number, cells)
    except csv.Error:
        if strict:  # Where the rows after it begin is anybody's guess.
            raise InvalidRequest(
                f"Row {number + 1} has a quotation mark out of place, or a cell of more than "
                f"{csv.field_size_limit():,} characters. Correct it, or save the sheet as XLSX."
            ) from None


def _short_lines(text: IO[str]) -> Iterator[str]:
    while line := text.readline(MAX_ROW_BYTES + 1):
        check_row(len(line))
        yield line


def _table(lines: Iterator[RawRow], key_column: str) -> Iterator[Row] | None:
    """The rows below the header, or None if there is no header."""
    top = list(islice(lines, HEADER_WITHIN))
    header = _header(top, key_column)
    if header is None:
        return None
    columns = {at: _column(at, cell) for at, cell in header.cells.items()}
    below = (line for line in chain(top, lines) if line.number > header.number and line.cells != header.cells)
    return map(partial(_row, lambda at: columns.get(at) or _column(at, "")), below)


def _row(column_at: Callable[[int], Column], line: RawRow) -> Row:
    return Row(line.number, {column_at(at): cell for at, cell in line.cells.items()}, line.fault)


def _column(position: int, header: object) -> Column:
    check_size(0, position)
    return Column(get_column_letter(position), header if isinstance(header, str) else "")


def _header(lines: Iterable[RawRow], key_column: str) -> RawRow | None:
    """The widest of the rows that name the key column."""
    wanted = folded(key_column)
    naming = (
        line
        for line in lines
        if any(isinstance(cell, str) and folded(cell) == wanted for cell in line.cells.values())
    )
    return max(naming, key=lambda line: len(line.cells), default=None)


def _no_header(options: BatchOptions) -> InvalidRequest:
    return InvalidRequest(
        f"None of the first {HEADER_WITHIN} rows is a header with the column {options.key_column!r}. "
        "Give --key-column as the sheet spells it."
    )
