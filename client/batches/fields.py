"""The places in a template's data that a column can fill."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property
from typing import Any

from engross.documents.data_schema import DataSchema
from engross.schemas.data import field_path

Path = tuple[str | int, ...]
"""Field names, and the index 0 for any item of a list."""

MAX_DEPTH = 5
MAX_FIELDS = 5000
"""A recursive schema has no end of fields. Those beyond these limits are given as JSON."""

_TYPE_NAMES = {str: "string", Decimal: "number", bool: "boolean"}


@dataclass(frozen=True)
class Field:
    path: Path
    types: frozenset[str]
    format: str | None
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
    pending: list[tuple[Path, bool]] = [((), True)]
    for path, is_required in pending:
        rules = schema.rules_at(path)
        fields[path] = field = _field(path, [rule for rule, _ in rules], is_required)
        if len(path) < MAX_DEPTH and len(pending) < MAX_FIELDS:
            required = {name for rule, certain in rules if certain for name in rule.get("required", ())}
            names = dict.fromkeys(name for rule, _ in rules for name in rule.get("properties", ()))
            pending += [((*path, name), field.is_required and name in required) for name in names]
            if "array" in field.types and 0 not in path:
                pending.append(((*path, 0), field.is_required))
    del fields[()]
    return fields


def _field(path: Path, rules: list[dict[str, Any]], is_required: bool) -> Field:
    choices = [choice for rule in rules for choice in _choices(rule)]
    types = {name for rule in rules for name in _types(rule)} - {"null"}
    return Field(
        path=path,
        types=frozenset(types or {_TYPE_NAMES[type(c)] for c in choices if type(c) in _TYPE_NAMES}),
        format=next((rule["format"] for rule in rules if "format" in rule), None),
        choices=tuple(dict.fromkeys(choice for choice in choices if isinstance(choice, str))),
        titles=tuple(rule["title"] for rule in rules if "title" in rule),
        is_required=is_required and not any("default" in rule for rule in rules),
    )


def _choices(rule: dict[str, Any]) -> list[object]:
    return [rule["const"]] if "const" in rule else list(rule.get("enum", ()))


def _types(rule: dict[str, Any]) -> Iterator[str]:
    declared = rule.get("type", ())
    yield from [declared] if isinstance(declared, str) else declared
    yield from (kind for keyword, kind in (("properties", "object"), ("items", "array")) if keyword in rule)
