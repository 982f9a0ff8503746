"""The ways in which a new schema refuses data that the old one accepted.

Plain keywords are compared exactly. A changed rule that combines schemas is reported as a possibility.
"""

from collections.abc import Iterator, Mapping
from decimal import Decimal
from types import NoneType
from typing import Any

import simplejson

from engross.documents.data_schema import DataSchema, Shape
from engross.documents.template.uses import EACH, Path, spelled
from engross.schemas.data import Data
from engross.schemas.errors import InvalidRequest
from engross.schemas.templates import Refusal

_KINDS = {str: "string", Decimal: "number", bool: "boolean", list: "array", dict: "object", NoneType: "null"}
_FLOORS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
_CEILINGS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")
_EXACT = ("pattern", "format", "multipleOf", "uniqueItems")
_COMBINING = (
    *("if", "then", "else", "not", "anyOf", "oneOf", "contains", "minContains", "maxContains", "prefixItems"),
    *("dependentRequired", "dependentSchemas", "dependencies", "patternProperties", "propertyNames"),
)


def refusals(old: DataSchema, new: DataSchema, old_samples: Mapping[str, Data]) -> list[Refusal]:
    found = [Refusal(field=spelled(path), reason=why) for path, why in _walk(old.shape, new.shape, (), set())]
    for name, sample in old_samples.items():
        if (problems := _problems(new, sample)) and not _problems(old, sample):
            field, fault = problems[0]
            found.append(Refusal(field=field, reason=f"{fault}, so the old sample {name!r} is refused"))
    return found


def _problems(schema: DataSchema, sample: Data) -> list[tuple[str, str]]:
    try:
        schema.apply(sample)
    except InvalidRequest as error:
        return error.problems
    return []


def _walk(old: Shape, new: Shape, path: Path, above: set[tuple[Shape, Shape]]) -> Iterator[tuple[Path, str]]:
    if not new.parts or (old, new) in above:
        return
    above = {*above, (old, new)}
    yield from ((path, reason) for reason in (*_values(old, new), *_rules(old, new)))
    for name in sorted(_required(new) - _required(old)):
        yield (*path, name), "is now required"
    for name in {**old.properties, **new.properties}:
        if _allows(old, name) and not _allows(new, name):
            yield (*path, name), "is no longer allowed"
        elif _allows(old, name):
            yield from _walk(old.field(name), new.field(name), (*path, name), above)
    if new.is_closed and not old.is_closed:
        yield path, "no longer allows fields that it does not declare"
    elif not old.is_closed:
        yield from _walk(old.additional, new.additional, (*path, "*"), above)
    yield from _walk(old.items[1], new.items[1], (*path, EACH), above)


def _values(old: Shape, new: Shape) -> Iterator[str]:
    if _all(new, "type") and not _kinds(old) <= _kinds(new):
        yield f"must now be {' or '.join(sorted(new.types))}"
    before, after = _choices(old), _choices(new)
    if after is not None and before is None:
        yield f"must now be one of {_json(after)}"
    elif after is not None and (lost := [choice for choice in before or () if choice not in after]):
        yield f"no longer allows {_json(lost)}"


def _rules(old: Shape, new: Shape) -> Iterator[str]:
    for keyword in (*_FLOORS, *_CEILINGS):
        tightest = max if keyword in _FLOORS else min
        was, now = (tightest(_all(shape, keyword), default=None) for shape in (old, new))
        if was is None and keyword in ("minLength", "minItems", "minProperties"):
            was = 0
        if now is not None and (was is None or tightest(was, now) != was):
            yield f"{keyword} is now {now}" + ("" if was is None else f", and was {was}")
    for keyword in _EXACT:
        for rule in _all(new, keyword):
            if rule and rule not in _all(old, keyword):
                yield f"{keyword} is now {_json(rule)}"
    if any(rule is False for rule in _all(new, "items")) > any(rule is False for rule in _all(old, "items")):
        yield "may no longer have items"
    for keyword in _COMBINING:
        if any(rule not in _all(old, keyword) for rule in _all(new, keyword)):
            yield f"has a new or changed `{keyword}` rule, which may refuse data"


def _all(shape: Shape, keyword: str) -> list[Any]:
    """What the subschemas that always apply say."""
    return [schema[keyword] for schema, certain in shape.parts if certain and keyword in schema]


def _kinds(shape: Shape) -> set[str]:
    """The types that a value can have. `number` stands for those that are not whole."""
    kinds = {*_KINDS.values(), "integer"}
    for names in _all(shape, "type"):
        named = {names} if isinstance(names, str) else set(names)
        kinds &= named | ({"integer"} if "number" in named else set())
    if (choices := _choices(shape)) is not None:
        kinds &= {"integer" if type(c) is Decimal and c == int(c) else _KINDS[type(c)] for c in choices}
    is_nullable = any({"type": "null"} in rule for rule in (*_all(shape, "anyOf"), *_all(shape, "oneOf")))
    return kinds | {"null"} if is_nullable else kinds


def _choices(shape: Shape) -> list[Any] | None:
    lists = [*_all(shape, "enum"), *([only] for only in _all(shape, "const"))]
    return [choice for choice in lists[0] if all(choice in others for others in lists)] if lists else None


def _required(shape: Shape) -> set[str]:
    """A field with a default is filled in before it is looked for."""
    return {name for names in _all(shape, "required") for name in names} - shape.defaults.keys()


def _allows(shape: Shape, name: str) -> bool:
    if any(properties.get(name) is False for properties in _all(shape, "properties")):
        return False
    return name in shape.properties or bool(shape.field(name).parts) or not shape.is_closed


def _json(value: object) -> str:
    return str(simplejson.dumps(value, ensure_ascii=False))
