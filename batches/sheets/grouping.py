"""Gathering the rows that share a key, wherever in the sheet they are."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from engross.batches.sheets.cells import text_of
from engross.batches.sheets.rows import Column, Row, check_size, folded, is_total, tidy
from engross.batches.sheets.spellings import CellError
from engross.batches.spool import Spool
from engross.schemas.errors import InvalidRequest


class Stretch(NamedTuple):
    """A row that has a key, and the rows right below it that have none."""

    keyed: Row | None
    below: list[Row]


class KeyedRows(NamedTuple):
    name: str
    """What the key column says. Empty for the rows above the first key."""
    stretches: list[Stretch]


class RowsByKey:
    """The rows wait on disk. Memory holds only each key and where its rows are."""

    def __init__(self, rows: Iterable[Row], key_column: str, spool: Spool[tuple[Row, bool]]) -> None:
        self._spool = spool
        self._positions: dict[str, list[int]] = {}
        self._headers: dict[Column, str] = {}
        wanted, current = folded(key_column), ""
        for row in rows:
            try:
                name = self._key_of(row, wanted)
            except CellError as error:
                name, row = "", row._replace(fault=f"its key {error}")
            current = name or current
            self._positions.setdefault(current, []).append(spool.add((row, bool(name))))
        if not self._positions:
            raise InvalidRequest("The sheet has no rows to issue contracts from.")
        if not current:
            raise InvalidRequest(
                f"No row has a key under {key_column!r}. Fill it in, or name another column."
            )

    @property
    def columns(self) -> list[Column]:
        """Those that have anything in them, from left to right."""
        return sorted(self._headers, key=lambda column: (len(column.letter), column.letter))

    @property
    def names(self) -> Collection[str]:
        return self._positions.keys()

    def __iter__(self) -> Iterator[KeyedRows]:
        for name, positions in self._positions.items():
            stretches = [] if name else [Stretch(None, [])]
            for row, has_key in (self._spool[position] for position in positions):
                if has_key:
                    stretches.append(Stretch(row, []))
                else:
                    stretches[-1].below.append(row)
            yield KeyedRows(name, stretches)

    def _key_of(self, row: Row, wanted: str) -> str:
        self._headers |= {
            column: folded(column.header) for column in row.cells if column not in self._headers
        }
        check_size(0, len(self._headers))
        found = [key for at, cell in row.cells.items() for key in _keys(self._headers[at], cell, wanted)]
        if len(names := set(map(_name, found))) > 1:
            raise InvalidRequest(f"Row {row.number} has two key columns that differ. Rename one of them.")
        if any(map(is_total, names)):
            raise CellError("marks a total; delete the row")
        return names.pop() if names else ""


def _keys(header: str, cell: object, wanted: str) -> Iterator[object]:
    """In JSON Lines the key may be nested, as `student.admission_number` is."""
    if isinstance(cell, dict):
        for name, inner in cell.items():
            yield from _keys(header + folded(name), inner, wanted)
    elif header == wanted and cell is not None:
        yield cell


def _name(cell: object) -> str:
    return unicodedata.normalize("NFC", " ".join(tidy(text_of(cell)).split()))
