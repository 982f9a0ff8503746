"""What every format of sheet is read into, and the limits that they share."""

import re
import unicodedata
from decimal import Decimal
from typing import Any, NamedTuple

from engross.schemas.errors import LimitExceeded

MAX_FILE_BYTES = 64 << 20
MAX_ROW_BYTES = 4 << 20
MAX_ROWS = 200_000
MAX_COLUMNS = 500
MAX_HEADER = 80


class Figure(NamedTuple):
    """A workbook's number, with the format that it is shown in."""

    value: Decimal
    format: str
    shown: str | None = None
    """The text that it is shown as, if the workbook keeps that."""


class Unreadable(NamedTuple):
    """A workbook's cell that holds an error in place of a value."""

    fault: str


class Column(NamedTuple):
    letter: str
    """Empty in JSON Lines."""
    header: str

    def __str__(self) -> str:
        header = " ".join(self.header.split())[:MAX_HEADER]
        return f"{self.letter} ({header})" if self.letter and header else self.letter or header


class RawRow(NamedTuple):
    """A row of a grid, before its header is known. `cells` has the filled ones, by position from 1."""

    number: int
    cells: dict[int, Any]
    fault: str | None = None


class Row(NamedTuple):
    """`number` is what a spreadsheet program shows beside the row. `cells` has only the filled ones."""

    number: int
    cells: dict[Column, Any]
    fault: str | None = None


def is_filled(cell: object) -> bool:
    return cell is not None and cell != ""


def is_total(cell: object) -> bool:
    return isinstance(cell, str) and bool(re.fullmatch(r"(?i)((sub|grand)[- ]?)?totals?:?", cell))


def tidy(text: str) -> str:
    """Without the blank and invisible characters that gather at the ends of a cell."""
    return text.strip().strip("\u200b\ufeff").strip().replace("\r\n", "\n")


def folded(header: str) -> str:
    """What is left of a header without its case, spacing, punctuation and possessive s."""
    text = unicodedata.normalize("NFKC", header).casefold().replace("%", "percent")
    text = re.sub(r"['’]s\b", "", text)
    return "".join(character for character in text if unicodedata.category(character)[0] in "LMN")


def check_row(size: int) -> None:
    if size > MAX_ROW_BYTES:
        raise LimitExceeded(f"A row of the sheet takes more than {MAX_ROW_BYTES >> 20} MiB. Shorten it.")


def check_size(rows: int, columns: int) -> None:
    if rows > MAX_ROWS:
        raise LimitExceeded(f"The sheet has more than {MAX_ROWS:,} rows. Split it into several batches.")
    if columns > MAX_COLUMNS:
        raise LimitExceeded(f"The sheet has more than {MAX_COLUMNS} columns. Delete those that are not used.")
