"""A draft schema and a sample, from the way that a template uses its fields."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from engross.documents.template.uses import EACH, Use
from engross.schemas.data import Data

_NUMERIC = {"money", "words", "number", "round", "abs", "int", "arithmetic"}


def draft(uses: Sequence[Use]) -> tuple[Data, Data]:
    schema, sample = _object([use for use in uses if use.role != "member"], 0)
    return {"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, sample


def _object(uses: Sequence[Use], depth: int) -> tuple[Data, Data]:
    by_name = defaultdict(list)
    for use in uses:
        if len(use.path) > depth:
            by_name[use.path[depth]].append(use)
    fields = {name: _field(name, its_uses, depth + 1) for name, its_uses in by_name.items()}
    schema = {
        "type": "object",
        "required": [name for name in fields if "optional" not in _roles(by_name[name], depth + 1)],
        "additionalProperties": False,
        "properties": {name: field for name, (field, _) in fields.items()},
    }
    return schema, {name: example for name, (_, example) in fields.items()}


def _field(name: str, uses: Sequence[Use], depth: int) -> tuple[Data, Any]:
    roles, inner = _roles(uses, depth), [use for use in uses if len(use.path) > depth]
    if roles & {"loop", "join", "sum"} or any(use.path[depth] == EACH for use in inner):
        item, example = _field(name, [use for use in inner if use.path[depth] == EACH], depth + 1)
        return {"type": "array", "items": item}, [example, example]
    if inner:
        return _object(inner, depth)
    if roles & _NUMERIC:
        return {"type": "number"}, 1250
    if "time" in roles:
        return {"type": "string", "format": "date-time"}, "2027-03-01T09:30:00Z"
    if "date" in roles:
        return {"type": "string", "format": "date"}, "2027-03-01"
    if roles - {"optional"} == {"condition"}:
        return {"type": "boolean"}, True
    return {"type": "string", "minLength": 1}, name.replace("_", " ").capitalize()


def _roles(uses: Sequence[Use], depth: int) -> set[str]:
    return {use.role for use in uses if len(use.path) == depth}
