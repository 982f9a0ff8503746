"""Schema failures in words. The validator's own messages quote the data, so none of them is used."""

from collections.abc import Iterable, Iterator

import simplejson
from jsonschema_rs import ValidationError

from engross.documents.template.faults import suggestion
from engross.schemas.data import field_path

_MAX_NAME = 60

_FAULTS = {
    "minimum": "must be at least {}",
    "maximum": "must be at most {}",
    "exclusiveMinimum": "must be more than {}",
    "exclusiveMaximum": "must be less than {}",
    "multipleOf": "must be a multiple of {}",
    "minLength": "must have a length of at least {}",
    "maxLength": "must have a length of at most {}",
    "minItems": "must have {} or more items",
    "maxItems": "must have {} or fewer items",
    "minProperties": "must have {} or more fields",
    "maxProperties": "must have {} or fewer fields",
    "pattern": "must match the pattern {}",
    "enum": "must be one of {}",
    "const": "must be {}",
    "uniqueItems": "must not hold the same item twice",
    "falseSchema": "is not allowed here",
}
_TYPES = {
    "string": "text",
    "number": "a number such as 1250.50, with no separators or symbols",
    "integer": "a whole number, with no separators",
    "boolean": "true or false",
    "array": "a list",
    "object": "an object",
    "null": "null",
}
_FORMATS = {
    "date": "a date such as 2027-03-31",
    "date-time": "an instant with its offset, such as 2027-03-31T19:00:00Z",
    "email": "an email address",
    "gstin": "a GSTIN: 15 capitals and digits, with the right check digit",
}


def problems_of(error: ValidationError) -> Iterator[tuple[str, str]]:
    """Each field path that the error concerns, with what is wrong there."""
    keyword, path = error.kind.name, error.instance_path
    if keyword == "required":
        yield place_of([*path, error.kind.value]), "is missing"
    elif keyword in ("additionalProperties", "unevaluatedProperties"):
        for name in error.kind.value:
            yield place_of([*path, name]), unknown_field(name, ())
    elif keyword in ("anyOf", "oneOf") and (choice := _only_choice(error)):
        for inner in choice:
            yield from problems_of(inner)
    else:
        yield place_of(path), _fault(error)


def unknown_field(name: str, known: Iterable[str]) -> str:
    hint = suggestion(name[:_MAX_NAME], known) or "; check its spelling or remove it"
    return f"is not a field of the schema{hint}"


def _only_choice(error: ValidationError) -> list[ValidationError] | None:
    """The failures of the one alternative that has the value's type, as in "a date or null"."""
    choices = [
        failures
        for failures in error.kind.value
        if not any(f.kind.name == "type" and f.instance_path == error.instance_path for f in failures)
    ]
    return choices[0] if len(choices) == 1 else None


def _fault(error: ValidationError) -> str:
    keyword = error.kind.name
    if keyword == "type":
        return "must be " + " or ".join(_TYPES[name] for name in error.kind.value)
    if keyword == "format":
        return "must be " + _FORMATS.get(error.kind.value, f"a valid {error.kind.value}")
    if keyword == "pattern":
        return _FAULTS[keyword].format(error.kind.value)
    if keyword in _FAULTS:
        return _FAULTS[keyword].format(simplejson.dumps(error.kind.value, ensure_ascii=False))
    return f"does not meet the schema's rule at {'/'.join(map(str, error.schema_path))}"


def place_of(path: list[str | int]) -> str:
    return field_path([part[:_MAX_NAME] if isinstance(part, str) else part for part in path])
