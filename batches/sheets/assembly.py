"""From a group of rows to one contract's data, or to findings by row and column."""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile
from typing import Any, NamedTuple

from engross.batches.sheets.fields import Path, name_of
from engross.batches.sheets.grouping import KeyedRows
from engross.batches.sheets.headers import Target
from engross.batches.sheets.mapping import ColumnMapping
from engross.batches.sheets.rows import Column, Row, is_total
from engross.batches.sheets.spellings import CellError
from engross.schemas import data
from engross.schemas.batches import RowFinding
from engross.schemas.digests import digest_of
from engross.schemas.errors import BadInput, InvalidRequest

_NO_KEY = "has no key; fill in the key column, or delete the row"


class Entry(NamedTuple):
    """A value, and the cell that it came from. A common value has no column."""

    value: Any
    row: int
    column: Column | None


class Reading(NamedTuple):
    """What one row says of its contract, and of the items that it adds to the contract's lists."""

    row: int
    entries: dict[Path, Entry]
    items: dict[tuple[Path, int], dict[Path, Entry]]
    """By list and slot."""
    findings: list[RowFinding]


class SheetContract(NamedTuple):
    """`data` is in normal form, and fits the schema unless there are findings."""

    name: str
    rows: list[int]
    findings: list[RowFinding]
    data: data.Data
    content: bytes
    """The same, as bytes."""
    digest: str | None


def contracts_of(group: KeyedRows, mapping: ColumnMapping) -> Iterator[SheetContract]:
    """The group's contract, then the rows without a key that cannot be a part of it.

    A row without a key continues the contract above it if it has only list items. If it contradicts that
    contract it is another's, and is refused alone. Anything between is unclear, and holds the contract back.
    """
    own = [_read(stretch.keyed, mapping) for stretch in group.stretches if stretch.keyed]
    said = {path: entry.value for reading in own for path, entry in reading.entries.items()}
    strays: list[Row] = []
    for stretch in group.stretches:
        below = [(row, _read(row, mapping)) for row in stretch.below]
        kept = list(takewhile(lambda pair: group.name and not _is_stray(*pair, said), below))
        for row, reading in kept:
            own.append(reading)
            if reading.entries:
                reading.findings.append(RowFinding(row=row.number, message=_NO_KEY))
        strays += stretch.below[len(kept) :]
    if own:
        yield _Contract(mapping, sorted(own, key=lambda reading: reading.row)).contract(group.name)
    for row in strays:
        yield SheetContract(
            "", [row.number], [RowFinding(row=row.number, message=row.fault or _NO_KEY)], {}, b"", None
        )


def _is_stray(row: Row, reading: Reading, said: dict[Path, Any]) -> bool:
    return (
        not row.cells
        or any(map(is_total, row.cells.values()))
        or any(said.get(path, entry.value) != entry.value for path, entry in reading.entries.items())
    )


def _read(row: Row, mapping: ColumnMapping) -> Reading:
    reading = Reading(row.number, {}, defaultdict(dict), [])
    if row.fault:
        reading.findings.append(RowFinding(row=row.number, message=row.fault))
    for column, raw in row.cells.items():
        if (cell := mapping.cleaned(column, raw)) == "":
            continue
        try:
            if column in mapping.unplaced:
                raise CellError(mapping.unplaced[column])
            if column in mapping.targets:
                for target, value in mapping.values(mapping.targets[column], cell):
                    _enter(reading, target, Entry(value, row.number, column))
        except CellError as error:
            reading.findings.append(RowFinding(row=row.number, column=str(column), message=str(error)))
    return reading


def _enter(reading: Reading, target: Target, entry: Entry) -> None:
    path, entries = target.path, reading.entries
    if 0 in path:
        entries = reading.items[path[: path.index(0)], target.slot]
    if entries.setdefault(path, entry).value != entry.value:
        raise CellError(f"gives {name_of(path)} a second value; keep one")


class _Contract:
    def __init__(self, mapping: ColumnMapping, readings: list[Reading]) -> None:
        self._mapping = mapping
        self._rows = [reading.row for reading in readings]
        self._findings = [finding for reading in readings for finding in reading.findings]
        self._entries: dict[Path, Entry] = {}
        self._item_rows: dict[Path, int] = {}
        self._lengths: dict[Path, int] = defaultdict(int)
        self._add_items(readings)
        for reading in readings:
            self._add_entries(reading)
        for path, value in mapping.common.items():
            if 0 not in path and path not in self._lengths:
                self._entries.setdefault(path, Entry(value, self._rows[0], None))

    def contract(self, name: str) -> SheetContract:
        values: data.Data = {}
        content, digest = b"", None
        try:
            if not self._findings:
                values = data.normalize(_nested(self._entries))
                content = data.serialize(values)
                digest = digest_of(content)
                self._mapping.schema.admit(values)
        except BadInput as error:
            self._findings += [self._locate(*problem) for problem in error.problems or [("", error.summary)]]
        return SheetContract(name, self._rows, self._findings, values, content, digest)

    def _add_entries(self, reading: Reading) -> None:
        for path, entry in reading.entries.items():
            first = self._entries.setdefault(path, entry)
            if first.value != entry.value:
                message = f"differs from row {first.row}, which has the same key; make them agree"
                self._findings.append(RowFinding(row=entry.row, column=str(entry.column), message=message))

    def _add_items(self, readings: list[Reading]) -> None:
        seen: dict[str, int] = {}
        for reading in readings:
            items = sorted(reading.items.items(), key=lambda item: item[0][1])
            added = [
                (place, item) for (place, _), item in items if not self._is_said(item, reading.row, seen)
            ]
            spelled = repr([{path: entry.value for path, entry in item.items()} for _, item in added])
            if added and not reading.findings and seen.setdefault(spelled, reading.row) != reading.row:
                message = f"repeats row {seen[spelled]}; delete one, or make them differ if both are meant"
                self._findings.append(RowFinding(row=reading.row, message=message))
            for place, item in added:
                self._add_item(place, item, reading.row)

    @staticmethod
    def _is_said(item: dict[Path, Entry], row: int, seen: dict[str, int]) -> bool:
        """In a list of texts, one that is filled down the rows of a contract counts once."""
        path, entry = next(iter(item.items()))
        is_text = path[-1] == 0 and isinstance(entry.value, str)
        return is_text and seen.setdefault(repr((path, entry.value)), row) != row

    def _add_item(self, place: Path, item: dict[Path, Entry], row: int) -> None:
        inside = len(place) + 1
        common = {
            p: Entry(v, row, None) for p, v in self._mapping.common.items() if p[:inside] == (*place, 0)
        }
        at = (*place, self._lengths[place])
        self._entries |= {(*at, *path[inside:]): entry for path, entry in (common | item).items()}
        self._item_rows[at] = row
        self._lengths[place] += 1

    def _locate(self, place: str, fault: str) -> RowFinding:
        """The cell behind a field that the schema refuses, or else the cell that should have held it."""
        path: Path = tuple(name or int(index) for index, name in re.findall(r"\[(\d+)]|([^.[]+)", place))
        for length in range(len(path), 0, -1):
            if entry := self._entries.get(path[:length]):
                is_plain = length == len(path) and entry.column and entry.column.letter
                subject = "" if is_plain else f"{place} " if entry.column else f"the common value {place} "
                return RowFinding(
                    row=entry.row, column=entry.column and str(entry.column), message=subject + fault
                )
        rows = (self._item_rows.get(path[:length]) for length in range(len(path)))
        column = self._mapping.column_of(name_of(path))
        return RowFinding(
            row=next(filter(None, rows), self._rows[0]),
            column=column and str(column),
            message=fault if column or not path else f"{name_of(path)} {fault}",
        )


def _nested(entries: dict[Path, Entry]) -> Any:
    tree: dict[str | int, Any] = {}
    for path, entry in entries.items():
        node = tree
        for depth, step in enumerate(path[:-1], 1):
            if path[:depth] in entries:
                fault = "is given whole, and in parts by other cells; use one way"
                raise InvalidRequest(fault, [(data.field_path(list(path[:depth])), fault)])
            node = node.setdefault(step, {})
        node[path[-1]] = entry
    return _unfolded(tree)


def _unfolded(node: Entry | dict[str | int, Any]) -> Any:
    if isinstance(node, Entry):
        return node.value
    inner = {step: _unfolded(value) for step, value in node.items()}
    return list(inner.values()) if 0 in inner else inner
