"""A sample, pushed to the extremes that its schema allows."""

from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal
from itertools import cycle, islice
from typing import Any, NamedTuple

from engross.documents.data_schema import DataSchema, Shape
from engross.documents.template.uses import EACH, Path
from engross.schemas.data import Data
from engross.schemas.errors import InvalidRequest

MANY_ROWS = 60
"""Enough to cross a page. A list inside a list gets `_INNER_ROWS`."""
_INNER_ROWS = 3
_MAX_DEPTH = 8
"""A schema may be recursive."""
_USUAL_LONGEST, _LONGEST = 120, 1000
_LONG_NAME = "Wolfeschlegelsteinhausenbergerdorff Venkatanarasimharajuvaripeta Maximiliana-Wilhelmina "
_BY_FORMAT = {
    "date": "2027-09-29",
    "date-time": "2027-09-29T09:30:00Z",
    "time": "09:30:00Z",
    "email": "someone@example.org",
    "idn-email": "someone@example.org",
    "uri": "https://example.org/",
}

_Change = Callable[[Any, Shape, Path], Any]
"""What to put at one place in the data. `_ABSENT` stands for a field that is not there."""
_ABSENT: Any = object()


class Extreme(NamedTuple):
    change: str
    """In words."""
    data: Data
    is_invented: bool
    """Whether it may hold values that no sample gave."""


class ExtremeSamples:
    def __init__(self, schema: DataSchema, samples: Iterable[Data]) -> None:
        self._schema = schema
        self._seen: dict[Path, Any] = {}
        """For each field, a value that some sample gives it."""
        self._wanted: dict[Path, None] = {}
        for sample in samples:
            self._note_values(sample)

    @property
    def untried(self) -> list[Path]:
        """The optional fields for which no value that fits the schema could be made."""
        return [path for path in self._wanted if path not in self._seen]

    def extremes(self, sample: Data) -> Iterator[Extreme]:
        """All fit the schema."""
        full = self._changed(sample, self._with_options)
        self._note_values(full)
        longest = self._changed(full, _longest)
        made = [sample]
        for extreme in (
            Extreme("no optional field", self._changed(sample, _without_options), False),
            Extreme("no optional field in an object or row", self._changed(sample, _without_inner), False),
            Extreme("no rows", self._changed(sample, _no_rows), False),
            Extreme("every optional field", full, True),
            Extreme("the longest texts and largest numbers", longest, True),
            Extreme("many rows", self._changed(full, _many_rows), True),
        ):
            if extreme.data not in made:
                made.append(extreme.data)
                yield extreme

    def _changed(self, data: Data, change: _Change) -> Data:
        """With the change made everywhere or, if the schema objects, to each field where it does not."""
        everywhere = _Walk(change)
        if self._fits(changed := everywhere.over(data, self._schema.shape)):
            return dict(changed)
        accepted: set[Path] = set()
        result, candidates = data, list(everywhere.touched)
        for path in candidates:
            walk = _Walk(change, {*accepted, path})
            if self._fits(changed := walk.over(data, self._schema.shape)):
                accepted.add(path)
                result = changed
            # An object that could not be dropped brings its own fields into reach.
            candidates += [inner for inner in walk.touched if inner not in candidates]
        return result

    def _fits(self, data: Data) -> bool:
        try:
            self._schema.apply(data)
        except InvalidRequest:
            return False
        return True

    def _note_values(self, data: Data) -> None:
        _Walk(self._remember).over(data, self._schema.shape)

    def _remember(self, value: Any, _: Shape, path: Path) -> Any:
        if value is not _ABSENT and value is not None and value != []:
            self._seen.setdefault(path, value)
        return value

    def _with_options(self, value: Any, shape: Shape, path: Path) -> Any:
        if value is False:
            return True
        if value == []:
            return [self._example(shape.items[1], (*path, EACH))]
        if value is _ABSENT or value is None:
            self._wanted[path] = None
            return self._example(shape, path)
        return value

    def _example(self, shape: Shape, path: Path) -> Any:
        if "boolean" in shape.types:
            return True
        if path in self._seen:
            return self._seen[path]
        if choices := _said(shape, "examples") or _said(shape, "enum"):
            return choices[0]
        if (given := _said(shape, "const", _said(shape, "default"))) not in (None, []):
            return given
        if len(path) > _MAX_DEPTH:
            return None
        if shape.properties or "object" in shape.types:
            required = {name for schema, sure in shape.parts if sure for name in schema.get("required", ())}
            fields = {name: inner for name, inner in shape.properties.items() if name in required}
            return {name: self._example(inner, (*path, name)) for name, inner in fields.items()}
        if "array" in shape.types:
            return [self._example(shape.items[1], (*path, EACH))] * int(_said(shape, "minItems") or 1)
        if shape.types & {"number", "integer"}:
            least = _said(shape, "minimum", _said(shape, "exclusiveMinimum", Decimal(1)) + 1)
            return min(max(least, Decimal(2)), _said(shape, "maximum", least + 2))
        return _BY_FORMAT.get(_said(shape, "format")) or _text(shape, 12)


class _Walk:
    """Applies a change at every place that the schema describes, or `only` at some."""

    def __init__(self, change: _Change, only: set[Path] | None = None) -> None:
        self._change, self._only = change, only
        self.touched: dict[Path, None] = {}

    def over(self, value: Any, shape: Shape, path: Path = ()) -> Any:
        if len(path) > _MAX_DEPTH:
            return value
        if path and (changed := self._change(value, shape, path)) is not value:
            self.touched[path] = None
            if self._only is None or path in self._only:
                value = changed
        if isinstance(value, list):
            return [self.over(item, shape.items[1], (*path, EACH)) for item in value]
        if isinstance(value, dict):
            declared = shape.properties.items()
            fields = {
                name: self.over(value.get(name, _ABSENT), inner, (*path, name)) for name, inner in declared
            }
            return {name: field for name, field in (value | fields).items() if field is not _ABSENT}
        return value


def _without_options(value: Any, shape: Shape, path: Path) -> Any:
    """Tries to drop every field, and the schema keeps those that it requires."""
    return value if path[-1] == EACH else _ABSENT


def _without_inner(value: Any, shape: Shape, path: Path) -> Any:
    return _without_options(value, shape, path) if len(path) > 1 else value


def _many_rows(value: Any, shape: Shape, path: Path) -> Any:
    if not isinstance(value, list) or not value:
        return value
    count = min(_INNER_ROWS if EACH in path else MANY_ROWS, int(_said(shape, "maxItems", MANY_ROWS)))
    return list(islice(cycle(value), max(count, len(value))))


def _no_rows(value: Any, shape: Shape, path: Path) -> Any:
    return value[: int(_said(shape, "minItems", 0))] if isinstance(value, list) else value


def _longest(value: Any, shape: Shape, path: Path) -> Any:
    if shape.types & {"number", "integer"} and isinstance(value, Decimal | str):
        return _said(shape, "maximum", value)
    is_free = "string" in shape.types and not any(_said(shape, key) for key in ("format", "pattern", "enum"))
    if isinstance(value, str) and is_free:
        return max(value, _text(shape, _LONGEST if _said(shape, "maxLength") else _USUAL_LONGEST), key=len)
    return value


def _text(shape: Shape, wanted: int) -> str:
    length = int(min(max(wanted, _said(shape, "minLength", 0)), _said(shape, "maxLength", _LONGEST)))
    return "".join(islice(cycle(_LONG_NAME), length))


def _said(shape: Shape, keyword: str, otherwise: Any = None) -> Any:
    return next((schema[keyword] for schema, _ in shape.parts if keyword in schema), otherwise)
