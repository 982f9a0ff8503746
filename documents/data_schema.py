"""A template's JSON Schema, compiled once: it fills in defaults, reads numeric strings and validates."""

import json
import re
import string
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import cache, cached_property, reduce
from itertools import chain, islice
from typing import TYPE_CHECKING, Any
from urllib.parse import unquote

import jsonschema_rs
from stdnum import luhn

from engross.documents.content import SCHEMA
from engross.documents.data_checks import problems_in
from engross.documents.schema_problems import problems_of
from engross.schemas.data import MAX_DIGITS, Data, field_path, normalize, parse
from engross.schemas.errors import BadInput, InvalidRequest, InvalidTemplate

if TYPE_CHECKING:
    from engross.documents.template.fields import Reads
    from engross.documents.template.uses import Use

MAX_PROBLEMS = 100

_OTHER_FIELDS = ("additionalProperties", "unevaluatedProperties")
_DEPENDENCIES = ("dependentRequired", "dependentSchemas", "dependencies")
_GSTIN = re.compile("[0-9]{2}[A-Z]{4}[A-Z0-9][0-9]{4}[A-Z][1-9A-Z][A-Z0-9]{2}")
_NUMERIC = re.compile(rf"\s*[+-]?[0-9]{{1,{MAX_DIGITS}}}(\.[0-9]{{1,{MAX_DIGITS}}})?\s*")


def number_in(text: str) -> Decimal | None:
    """The number that a string spells plainly. `1,250` is ambiguous, and so is none."""
    if len(text) > 3 * MAX_DIGITS or not _NUMERIC.fullmatch(text):
        return None
    number: Decimal = normalize({"number": Decimal(text)})["number"]
    return number


class DataSchema:
    def __init__(self, schema_json: bytes, uses: Callable[[], list[Use]] = list) -> None:
        """`uses` gives those of the template. It is called once, and only if they are needed."""
        self.reads = cache(lambda: _reads(uses()))
        try:
            self.schema = parse(schema_json, SCHEMA)
            self._validator = jsonschema_rs.validator_for(
                json.loads(schema_json, parse_float=Decimal),
                formats={"gstin": _is_gstin},
                validate_formats=True,
                offline=True,
                pattern_options=jsonschema_rs.FancyRegexOptions(backtrack_limit=100_000),
            )
        except BadInput as error:
            raise InvalidTemplate(error.summary, error.problems) from None
        except jsonschema_rs.ValidationError as error:
            raise InvalidTemplate(
                f"{SCHEMA} is not a usable JSON Schema. Correct it, and keep every $ref inside the file.",
                [(field_path(error.instance_path), error.message)],
            ) from None
        self.shape = _Shapes(self.schema).of([(self.schema, True)])

    def apply(self, data: Data) -> Data:
        """Data in normal form as the template sees it, or every way in which it fails the schema."""
        prepared: Data = self.shape.prepare(data)
        if self._validator.is_valid(prepared):
            return prepared
        raise self._refusal(prepared, {})

    def admit(self, data: Data) -> Data:
        """`apply` for new data, which also may hold no U+FFFD, and no field that would go unheeded."""
        prepared: Data = self.shape.prepare(data)
        problems = dict(islice(problems_in(prepared, self.shape, self.reads), MAX_PROBLEMS + 1))
        if not problems and self._validator.is_valid(prepared):
            return prepared
        raise self._refusal(prepared, problems)

    def _refusal(self, prepared: Data, known: dict[str, str]) -> InvalidRequest:
        found = (p for error in self._validator.iter_errors(prepared) for p in problems_of(error))
        problems = list(
            islice(chain((p for p in found if p[0] not in known), known.items()), MAX_PROBLEMS + 1)
        )
        which = f"the first {MAX_PROBLEMS} problems" if len(problems) > MAX_PROBLEMS else "these fields"
        return InvalidRequest(
            f"The data does not fit the template's schema. Correct {which} and try again:",
            list(dict.fromkeys(problems[:MAX_PROBLEMS])),
        )


def _reads(uses: list[Use]) -> Reads:
    from engross.documents.template.fields import Reads  # It loads Jinja.

    return Reads(uses)


def _is_gstin(text: str) -> bool:
    """stdnum's own `gstin` would refuse Ladakh, and the government bodies that only deduct tax."""
    return bool(_GSTIN.fullmatch(text)) and luhn.is_valid(text, string.digits + string.ascii_uppercase)


_Part = tuple[Any, bool]
"""A subschema, and whether it certainly applies. Only then do its defaults count."""


class _Shapes:
    """Hands out one shape for each set of subschemas, so that a recursive schema stays finite."""

    def __init__(self, root: Data) -> None:
        self._root = root
        self._known: dict[tuple[tuple[int, bool], ...], Shape] = {}

    def of(self, parts: list[_Part]) -> Shape:
        found: dict[tuple[int, bool], _Part] = {}
        pending = list(parts)
        for schema, certain in pending:
            if isinstance(schema, dict) and (id(schema), certain) not in found:
                found[id(schema), certain] = (schema, certain)
                pending += [(inner, certain and always) for inner, always in self._applied_by(schema)]
        return self._known.setdefault(tuple(found), Shape(self, list(found.values())))

    def _applied_by(self, schema: Data) -> Iterator[_Part]:
        if reference := schema.get("$ref"):
            yield self.target_of(reference), True
        yield from ((inner, True) for inner in schema.get("allOf", ()))
        for keyword in ("anyOf", "oneOf"):
            choices = [inner for inner in schema.get(keyword, ()) if inner != {"type": "null"}]
            yield from ((inner, len(choices) == 1) for inner in choices)
        yield from ((schema.get(keyword), False) for keyword in ("then", "else"))

    def target_of(self, reference: str) -> object:
        if reference != "#" and not reference.startswith("#/"):
            return None
        steps = (unquote(step).replace("~1", "/").replace("~0", "~") for step in reference.split("/")[1:])
        try:
            return reduce(lambda at, step: at[int(step) if isinstance(at, list) else step], steps, self._root)
        except LookupError, TypeError, ValueError:
            return None  # The pointer is relative to a nested $id. Validation still follows it.


class Shape:
    """What the schema says of one place in the data, with every `$ref` followed."""

    def __init__(self, shapes: _Shapes, parts: list[_Part]) -> None:
        self._shapes, self.parts = shapes, parts
        declared = [schema.get("type", ()) for schema, _ in parts]
        self.types = types = {
            name for names in declared for name in ([names] if isinstance(names, str) else names)
        }
        self._is_number = "string" not in types and bool(types & {"number", "integer"})
        self.is_plain = not parts or types == {"string"} or types == {"boolean"}

    def prepare(self, value: Any) -> Any:
        if type(value) is dict:
            return self._prepare_object(value)
        if type(value) is list:
            leading, rest = self.items
            prepared = [shape.prepare(item) for shape, item in zip(leading, value, strict=False)]
            return prepared + [rest.prepare(item) for item in value[len(leading) :]]
        if type(value) is str and self._is_number and (number := number_in(value)) is not None:
            return number
        return value

    def field(self, name: str) -> Shape:
        """Has no parts if the schema says nothing of the field."""
        return self.properties.get(name) or self._undeclared(name)

    def declares(self, name: str) -> bool:
        return name in self._names or any(pattern.is_valid(name) for pattern, _ in self._patterns)

    @cached_property
    def is_open(self) -> bool:
        """Whether the schema says outright that fields beside the declared ones may come."""
        rules = (s.get(key, False) for s, _ in self.parts for key in (*_OTHER_FIELDS, "propertyNames"))
        return any(rule is not False for rule in rules)

    @cached_property
    def is_closed(self) -> bool:
        return any(sure and s.get(key) is False for s, sure in self.parts for key in _OTHER_FIELDS)

    @cached_property
    def is_opaque(self) -> bool:
        """Whether the schema describes the value in a way that only the validator follows."""
        return any(
            s.keys() & {"$dynamicRef", "$recursiveRef", "contains", "unevaluatedItems"}
            or any(isinstance(choice, dict | list) for choice in (s.get("const"), *s.get("enum", ())))
            or isinstance(s.get("items"), list)
            or ("$ref" in s and self._shapes.target_of(s["$ref"]) is None)
            for s, _ in self.parts
        )

    @cached_property
    def _names(self) -> set[str]:
        """The properties, and the names that only `required`, `if` or a dependency mentions."""
        names = set(self.properties)
        rules = [rule for s, _ in self.parts for key in _DEPENDENCIES for rule in s.get(key, {}).items()]
        names.update(name for key, rule in rules for name in (key, *(rule if isinstance(rule, list) else ())))
        beside = [*(rule for _, rule in rules), *(s.get("if") for s, _ in self.parts)]
        for schema, _ in (*self.parts, *self._shapes.of([(rule, False) for rule in beside]).parts):
            names.update(schema.get("properties", ()), schema.get("required", ()))
        return names

    def _prepare_object(self, fields: Data) -> Data:
        prepared = {**fields}
        if not self.defaults.keys() <= fields.keys():
            prepared = dict(sorted({**self.defaults, **fields}.items()))
        properties = self.properties
        for name, value in prepared.items():
            shape = properties.get(name) or self._undeclared(name)
            if not shape.is_plain and type(value) is not Decimal:
                prepared[name] = shape.prepare(value)
        return prepared

    @cached_property
    def properties(self) -> dict[str, Shape]:
        names = {name: None for schema, _ in self.parts for name in schema.get("properties", ())}
        return {
            name: self._shapes.of([(s.get("properties", {}).get(name), sure) for s, sure in self.parts])
            for name in names
        }

    def _undeclared(self, name: str) -> Shape:
        return next((shape for pattern, shape in self._patterns if pattern.is_valid(name)), self.additional)

    @cached_property
    def _patterns(self) -> list[tuple[jsonschema_rs.Validator, Shape]]:
        return [
            (jsonschema_rs.validator_for({"pattern": pattern}), self._shapes.of([(inner, certain)]))
            for schema, certain in self.parts
            for pattern, inner in schema.get("patternProperties", {}).items()
        ]

    @cached_property
    def additional(self) -> Shape:
        return self._shapes.of([(s.get("additionalProperties"), sure) for s, sure in self.parts])

    @cached_property
    def items(self) -> tuple[list[Shape], Shape]:
        leading = next(
            ([(item, sure) for item in s["prefixItems"]] for s, sure in self.parts if "prefixItems" in s), []
        )
        rest = self._shapes.of([(schema.get("items"), certain) for schema, certain in self.parts])
        return [self._shapes.of([part]) for part in leading], rest

    @cached_property
    def defaults(self) -> Data:
        """The nearest default wins: one beside a `$ref` comes before its target's."""
        return {
            name: schema["default"]
            for name, shape in self.properties.items()
            for schema, certain in reversed(shape.parts)
            if certain and "default" in schema
        }
