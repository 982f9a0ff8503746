"""How one version of a template reads a sheet: which field each column fills."""

from collections.abc import Callable, Collection, Iterator
from copy import copy
from datetime import tzinfo
from typing import Self

from engross.batches.sheets.cells import structure_in, typed
from engross.batches.sheets.characters import visible
from engross.batches.sheets.fields import Path, fields_of, name_of
from engross.batches.sheets.headers import Headers, Target
from engross.batches.sheets.rows import Column, folded, is_filled
from engross.batches.sheets.spellings import CellError
from engross.documents.data_schema import DataSchema
from engross.schemas import data
from engross.schemas.batches import BatchOptions
from engross.schemas.errors import InvalidRequest

_REMEDY = "name its field with --map 'HEADER=FIELD', or leave it out with --ignore HEADER"
_NO_HEADER = (
    "has no header; add one, leave it out with --ignore LETTER, or quote a cell that holds the separator"
)


class ColumnMapping:
    """Raises `InvalidRequest`, with every column that it cannot place and every field that has none.

    A cell under no header, or a strange name in one line of JSON, is the fault of its row alone.
    """

    def __init__(
        self,
        schema: DataSchema,
        zone: Callable[[], tzinfo],
        columns: Collection[Column],
        options: BatchOptions,
    ) -> None:
        """`zone` gives the template's time zone, and is called only for a cell that needs it."""
        self.is_verbatim = False
        self._zone = zone
        self._keys = {column for column in columns if folded(column.header) == folded(options.key_column)}
        self.schema = schema
        self.common: dict[Path, object] = {}
        self.targets: dict[Column, Target] = {}
        self.unplaced: dict[Column, str] = {}
        self._options = options
        self._fields = fields_of(schema)
        self._headers = Headers(self._fields)
        problems = list(self._read_common())
        self._place(columns)
        problems += [*self._repeated(), *self._missing()]
        if problems or any(column.letter and column.header for column in self.unplaced):
            unplaced = [(f"column {column}", fault) for column, fault in self.unplaced.items()]
            raise InvalidRequest("The sheet's columns do not fit the template.", unplaced + problems)

    def verbatim(self) -> Self:
        """Reads text with all its invisible characters, as the contracts of release 0.1.0 have it."""
        mapping = copy(self)
        mapping.is_verbatim = True
        return mapping

    def cleaned(self, column: Column, cell: object) -> object:
        """Wording keeps its invisible characters, which may set its direction. A key or a code does not."""
        if not isinstance(cell, str) or cell.isascii() or self.is_verbatim:
            return cell
        seen, target = visible(cell), self.targets.get(column)
        field = self._fields.get(self._plain(target).path) if target else None
        is_code = field is not None and bool(field.format or field.has_pattern or field.takes_numbers)
        return seen if not seen or is_code or column in self._keys else cell

    def values(self, target: Target, cell: object) -> Iterator[tuple[Target, object]]:
        """Each place that a cell fills, with its typed value. Raises `CellError`."""
        field = self._fields.get(target.path)
        cell = structure_in(cell, field) if field else cell
        if isinstance(cell, dict) and field and "object" in field.types:
            for name, inner in cell.items():
                if is_filled(inner):
                    yield from self.values(target._replace(path=(*target.path, name)), inner)
        elif field is None or (isinstance(cell, dict | list) and "object" not in field.types):
            yield target, cell  # It is for the schema to accept or refuse.
        else:
            target = self._plain(target)
            yield target, typed(cell, self._fields[target.path], self._options, self._zone)

    def column_of(self, name: str) -> Column | None:
        """The one column for a field."""
        found = [at for at, target in self.targets.items() if name_of(self._plain(target).path) == name]
        return found[0] if len(found) == 1 and found[0].letter else None

    def meanings(self) -> dict[str, str]:
        return {str(column): name_of(self._shown(column)) for column in self.targets}

    def _shown(self, column: Column) -> Path:
        target = self.targets[column]
        return (self._plain(target) if column.letter else target).path

    def _plain(self, target: Target) -> Target:
        """A plain cell under `Student` is the student's name, and under `Special terms` one of the terms."""
        for step in (0, "name"):
            if (*target.path, step) in self._fields:
                target = target._replace(path=(*target.path, step))
        return target

    def _read_common(self) -> Iterator[tuple[str, str]]:
        for name, cell in data.normalize(self._options.common, "--common").items():
            targets = self._headers.targets(name)
            try:
                if len(targets) != 1:
                    raise CellError(self._why_not(name, targets))
                for target, value in self.values(targets[0], cell) if is_filled(cell) else ():
                    self.common[target.path] = value
            except CellError as error:
                yield f"common value {name}", str(error)

    def _place(self, columns: Collection[Column]) -> None:
        renamed = {folded(header): field for header, field in self._options.columns.items()}
        ignored = set(map(folded, self._options.ignore))
        shared = {path[0] for path in self.common if 0 not in path}
        labels = {column: folded(column.header or column.letter) for column in columns}
        names = {at: renamed.get(label, at.header) for at, label in labels.items() if label not in ignored}
        meanings: dict[Column, list[Target]] = {}
        beside: Path = ()
        for column, name in names.items():
            meanings[column] = targets = self._headers.targets(name, shared, beside)
            beside = targets[0].path if len(targets) == 1 and column.letter else ()
        taken = {self._plain(targets[0]) for targets in meanings.values() if len(targets) == 1}
        for column, targets in meanings.items():
            free = [target for target in targets if target not in taken] or targets
            if len(free) == 1:
                self.targets[column] = free[0]
            elif not names[column]:
                self.unplaced[column] = _NO_HEADER
            elif labels[column] in renamed or not self._is_only_the_key(column, free):
                self.unplaced[column] = f"{self._why_not(names[column], free)}; {_REMEDY}"

    def _is_only_the_key(self, column: Column, targets: list[Target]) -> bool:
        return not targets and folded(column.header) == folded(self._options.key_column)

    def _why_not(self, name: str, targets: list[Target]) -> str:
        if targets:
            return "may mean " + " or ".join(sorted(name_of(target.path) for target in targets))
        nearest = self._headers.nearest(name)
        return "is not a field of the template" + (f" (the nearest is {nearest})" if nearest else "")

    def _repeated(self) -> Iterator[tuple[str, str]]:
        """Lines of JSON may each spell a field in their own way. Columns of a grid may not."""
        first: dict[Target, Column] = {}
        for column, target in self.targets.items():
            other = first.setdefault(self._plain(target), column)
            if column.letter and other != column:
                yield f"column {column}", f"fills {name_of(target.path)}, as column {other} does; keep one"

    def _missing(self) -> Iterator[tuple[str, str]]:
        given = [*(target.path for target in self.targets.values()), *self.common]
        for path, field in self._fields.items():
            if field.is_required and not any(path[: len(other)] == other[: len(path)] for other in given):
                given.append(path)
                yield field.name, "is required; fill a column for it, or give it once with --set or --common"
