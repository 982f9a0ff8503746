"""Contract data: reading it exactly, and the one normal form that digests are taken of.

In normal form keys are sorted, text is NFC, and every number is a `Decimal` without trailing zeros,
so two spellings of the same data have the same bytes.
"""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Mapping
from datetime import date
from decimal import Decimal, InvalidOperation
from operator import itemgetter
from typing import Any

import simplejson

from engross.schemas.errors import InvalidRequest, LimitExceeded

MAX_BYTES = 32 * 1024 * 1024
MAX_DEPTH = 32
MAX_DIGITS = 40
"""On either side of a number's decimal point."""

Data = dict[str, Any]

_NUMBERS = (Decimal, int, float)
_OBJECTS = (dict, Mapping)
"""A dict is a Mapping too, but is recognized sooner."""
_NAME = itemgetter(0)


def read(data: Mapping[str, object] | bytes) -> Data:
    """The normal form of Python values, or of the bytes of a JSON object."""
    return parse(data) if isinstance(data, bytes) else normalize(data)


def parse(raw: bytes | str, source: str = "the data") -> Data:
    """Read a JSON object into normal form. `source` names it in errors."""
    return normalize(decode(raw, source), source)


def decode(raw: bytes | str, source: str) -> object:
    """JSON with exact numbers, and with its fields in the order that they came in."""
    _check_size(len(raw), source)
    try:
        return json.loads(
            raw,
            parse_int=Decimal,
            parse_float=Decimal,
            parse_constant=Decimal,
            object_pairs_hook=_without_repeats,
        )
    except json.JSONDecodeError as error:
        place = f"{source}, line {error.lineno}, column {error.colno}"
        raise InvalidRequest(f"{place}: not valid JSON ({error.msg}). Correct it and try again.") from None
    except UnicodeDecodeError:
        raise InvalidRequest(f"{source} is not UTF-8 text. Save it as UTF-8.") from None
    except InvalidOperation:
        raise LimitExceeded(f"{source} has a number of more than {MAX_DIGITS} digits.") from None
    except RecursionError:
        raise LimitExceeded(f"{source} is nested more than {MAX_DEPTH} levels deep. Flatten it.") from None
    except InvalidRequest as error:
        raise InvalidRequest(f"{source}: {error}") from None


def normalize(data: object, source: str = "the data") -> Data:
    """Bring Python values into normal form. A float counts as its `repr`, a date as its ISO text."""
    if not isinstance(data, Mapping):
        raise InvalidRequest(f'{source} must be a JSON object, such as {{"student": "…"}}.')
    try:
        normal: Data = _normal(data, 1)
    except _UnfitError as unfit:
        raise unfit.kind(f"{source} cannot be used.", [(field_path(unfit.path), unfit.fault)]) from None
    return normal


def serialize(data: Data) -> bytes:
    """The bytes of data that is in normal form."""
    text: str = simplejson.dumps(data, ensure_ascii=False, sort_keys=True, separators=(",", ":"))
    raw = text.encode()
    _check_size(len(raw), "the data")
    return raw


def field_path(parts: list[str | int]) -> str:
    """`courses[2].fee` for `["courses", 2, "fee"]`."""
    path = "".join(f"[{part}]" if isinstance(part, int) else f".{part}" for part in parts)
    return path.removeprefix(".") or "(top level)"


class _UnfitError(Exception):
    """Gathers its path as it unwinds, so that good data pays nothing for paths."""

    def __init__(self, fault: str, kind: type[InvalidRequest | LimitExceeded] = InvalidRequest) -> None:
        self.fault, self.kind = fault, kind
        self.path: list[str | int] = []


def _check_size(size: int, source: str) -> None:
    if size > MAX_BYTES:
        raise LimitExceeded(
            f"{source} is larger than {MAX_BYTES >> 20} MiB. Split it into several contracts."
        )


def _without_repeats(pairs: list[tuple[str, Any]]) -> Data:
    fields = dict(pairs)
    if len(fields) < len(pairs):
        [(name, _)] = Counter(name for name, _ in pairs).most_common(1)
        raise InvalidRequest(f"the field {name!r} appears twice in one object. Keep one.")
    return fields


def _normal(value: object, depth: int) -> Any:
    if isinstance(value, str):
        return _text(value)
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, _NUMBERS):
        return _number(Decimal(repr(float(value)) if isinstance(value, float) else value))
    if isinstance(value, date):
        return value.isoformat()
    if depth > MAX_DEPTH:
        raise _UnfitError(f"is nested more than {MAX_DEPTH} levels deep; flatten it", LimitExceeded)
    normal: Any
    steps: Iterable[str | int]
    if isinstance(value, _OBJECTS):
        normal = steps = _by_name(value)
    elif isinstance(value, list | tuple):
        normal, steps = list(value), range(len(value))
    else:
        raise _UnfitError(f"is a {type(value).__name__}, which JSON cannot hold")
    for step in steps:
        try:
            normal[step] = _normal(normal[step], depth + 1)
        except _UnfitError as unfit:
            unfit.path.insert(0, step)
            raise
    return normal


def _by_name(fields: Mapping[object, object]) -> Data:
    named = [(_text(name), item) for name, item in fields.items() if isinstance(name, str)]
    named.sort(key=_NAME)
    normal = dict(named)
    if len(normal) < len(fields):
        raise _UnfitError("has field names that are not text, or that differ only in Unicode form")
    return normal


def _text(text: str) -> str:
    if text.isascii():
        return text
    try:
        text.encode()
    except UnicodeEncodeError:
        raise _UnfitError("holds half of a surrogate pair; send the whole character") from None
    return unicodedata.normalize("NFC", text)


def _number(number: Decimal) -> Decimal:
    if not number.is_finite():
        raise _UnfitError("is NaN or infinite; send a number")
    if not number:
        return Decimal(0)
    if -MAX_DIGITS <= number.adjusted() < MAX_DIGITS:
        whole, _, fraction = f"{number:f}".partition(".")
        fraction = fraction.rstrip("0")
        if len(fraction) <= MAX_DIGITS:
            return Decimal(f"{whole}.{fraction}")
    raise _UnfitError(f"has more than {MAX_DIGITS} digits before or after the point", LimitExceeded)
