"""Gathering the rows that share a key, wherever in the sheet they are."""

import unicodedata
from collections.abc import Collection, Iterable, Iterator
from typing import NamedTuple

from engross.batches.sheets.cells import text_of
from engross.batches.sheets.characters import narrow
from engross.batches.sheets.rows import Column, Row, check_size, folded, is_total, tidy
from engross.batches.sheets.spellings import CellError
from engross.batches.spool import Spool
from engross.schemas.errors import InvalidRequest


class Stretch(NamedTuple):
    """A row that has a key, and the rows right below it that have none."""

    keyed: Row | None
    below: list[Row]
    spelling: str = ""
    """The key as it was typed, with any invisible characters and in its own digits."""


class KeyedRows(NamedTuple):
    name: str
    """What the key column says. Empty for the rows above the first key."""
    stretches: list[Stretch]


class RowsByKey:
    """The rows wait on disk. Memory holds only each key and where its rows are."""

    def __init__(self, rows: Iterable[Row], key_column: str, spool: Spool[tuple[Row, str]]) -> None:
        self._spool = spool
        self._positions: dict[str, list[int]] = {}
        self._headers: dict[Column, str] = {}
        self.spellings: set[str] = set()
        """The keys as they were typed, where that differs from how they are read."""
        wanted, current = folded(key_column), ""
        for row in rows:
            try:
                name, spelling = self._key_of(row, wanted)
            except CellError as error:
                name, spelling, row = "", "", row._replace(fault=f"its key {error}")
            if spelling != name:
                self.spellings.add(spelling)
            current = name or current
            self._positions.setdefault(current, []).append(spool.add((row, spelling)))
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
            for row, spelling in (self._spool[position] for position in positions):
                if spelling:
                    stretches.append(Stretch(row, [], spelling))
                else:
                    stretches[-1].below.append(row)
            yield KeyedRows(name, stretches)

    def _key_of(self, row: Row, wanted: str) -> tuple[str, str]:
        """As it is read, and as it was typed."""
        self._headers |= {
            column: folded(column.header) for column in row.cells if column not in self._headers
        }
        check_size(0, len(self._headers))
        found = [key for at, cell in row.cells.items() for key in _keys(self._headers[at], cell, wanted)]
        names = {name: spelling for spelling in map(_spelling, found) if (name := _name(spelling))}
        if len(names) > 1:
            raise InvalidRequest(f"Row {row.number} has two key columns that differ. Rename one of them.")
        if any(map(is_total, names)):
            raise CellError("marks a total; delete the row")
        return names.popitem() if names else ("", "")


def _keys(header: str, cell: object, wanted: str) -> Iterator[object]:
    """In JSON Lines the key may be nested, as `student.admission_number` is."""
    if isinstance(cell, dict):
        for name, inner in cell.items():
            yield from _keys(header + folded(name), inner, wanted)
    elif header == wanted and cell is not None:
        yield cell


def _name(spelling: str) -> str:
    return spelling if spelling.isascii() else _spelling(narrow(spelling))


def _spelling(cell: object) -> str:
    return unicodedata.normalize("NFC", " ".join(tidy(text_of(cell)).split()))
