"""The places in a template's data that a column can fill."""

from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from engross.documents.data_schema import DataSchema, Shape
from engross.schemas.data import field_path

Path = tuple[str | int, ...]
"""Field names, and the index 0 for any item of a list."""

MAX_DEPTH = 5
MAX_FIELDS = 5000
"""A recursive schema has no end of fields. Those beyond these limits are given as JSON."""

_TYPE_NAMES = {str: "string", Decimal: "number", bool: "boolean"}
_CONTAINERS = {"properties": "object", "items": "array"}


@dataclass(frozen=True)
class Field:
    path: Path
    types: frozenset[str]
    format: str | None
    has_pattern: bool
    choices: tuple[str, ...]
    titles: tuple[str, ...]
    is_required: bool
    """No contract can do without it."""

    @cached_property
    def name(self) -> str:
        """As users write it: `courses.fee`."""
        return name_of(self.path)

    @property
    def takes_numbers(self) -> bool:
        return bool(self.types & {"number", "integer"})

    @property
    def is_percentage(self) -> bool:
        words = " ".join([self.name, *self.titles]).casefold()
        return any(sign in words for sign in ("percent", "pct", "%"))


def name_of(path: Path) -> str:
    return field_path([step for step in path if isinstance(step, str)])


def fields_of(schema: DataSchema) -> dict[Path, Field]:
    """Every declared field, each before those inside it. A list inside a list is one value."""
    fields: dict[Path, Field] = {}
    pending: list[tuple[Path, Shape, bool]] = [((), schema.shape, True)]
    for path, shape, is_required in pending:
        fields[path] = field = _field(path, shape, is_required)
        if len(path) < MAX_DEPTH and len(pending) < MAX_FIELDS:
            required = {name for rule, certain in shape.parts if certain for name in rule.get("required", ())}
            for name, inner in shape.properties.items():
                pending.append(((*path, name), inner, field.is_required and name in required))
            if "array" in field.types and 0 not in path:
                pending.append(((*path, 0), shape.items[1], field.is_required))
    del fields[()]
    return fields


def _field(path: Path, shape: Shape, is_required: bool) -> Field:
    rules = [rule for rule, _ in shape.parts]
    choices = [choice for rule in rules for choice in rule.get("enum", [rule.get("const")])]
    implied = {_TYPE_NAMES[type(choice)] for choice in choices if type(choice) in _TYPE_NAMES}
    implied |= {kind for keyword, kind in _CONTAINERS.items() if any(keyword in rule for rule in rules)}
    return Field(
        path=path,
        types=frozenset(shape.types - {"null"} or implied),
        format=next((rule["format"] for rule in rules if "format" in rule), None),
        has_pattern=any("pattern" in rule for rule in rules),
        choices=tuple(dict.fromkeys(choice for choice in choices if isinstance(choice, str))),
        titles=tuple(rule["title"] for rule in rules if "title" in rule),
        is_required=is_required and not any("default" in rule for rule in rules),
    )
