"""Comparing, ordering and testing values. Text that spells a number counts as that number here.

Only the keys are numbers: what a filter gives back is the value as it was typed.
"""

import itertools
import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any, NamedTuple

from engross.documents.data_schema import number_in
from engross.documents.template.faults import UnfitValue
from engross.documents.template.values import Missing, as_text, fields_at
from engross.documents.template.work import turns, weighed

_STEPS_PER_KEY = 16
_NUMBERS = (Decimal, int)


class Group(NamedTuple):
    grouper: object
    list: list[object]


def is_number(value: object) -> bool:
    return type(value) in _NUMBERS or (isinstance(value, str) and number_in(value) is not None)


def is_true(value: object) -> bool:
    return bool(_meaning(value) if type(value) is str else value)


def _meaning(value: Any) -> Any:
    if isinstance(value, str):
        number = number_in(value)
        return value if number is None else number
    if isinstance(value, list | tuple):
        return [_meaning(inner) for inner in value]
    if isinstance(value, dict):
        return {name: _meaning(inner) for name, inner in value.items()}
    return value


def _equal(left: object, right: object) -> bool:
    return bool(weighed(left) == weighed(right) or _meaning(left) == _meaning(right))


def _ordering(compare: Callable[[Any, Any], bool]) -> Callable[[object, object], bool]:
    def apply(left: object, right: object) -> bool:
        _require_one_kind([left, right])
        return compare(_meaning(weighed(left)), _meaning(weighed(right)))

    return apply


def _require_one_kind(values: list[Any]) -> None:
    """Beside 900, "1,000" is neither higher nor lower."""
    texts = [value for value in values if isinstance(value, str) and not is_number(value)]
    if 0 < len(texts) < len(values) and any(map(is_number, values)):
        raise UnfitValue(texts[0], "a number")


def _is_in(value: object, whole: Any) -> bool:
    weighed(value)
    if isinstance(weighed(whole), list | tuple | range):
        return value in whole or _meaning(value) in _meaning(whole)
    # Part of a text and the name of a field are matched letter by letter.
    return (as_text(value) if type(value) in _NUMBERS else value) in whole


COMPARISONS: dict[str, Callable[[Any, Any], bool]] = {
    "eq": _equal,
    "ne": lambda left, right: not _equal(left, right),
    "lt": _ordering(operator.lt),
    "lteq": _ordering(operator.le),
    "gt": _ordering(operator.gt),
    "gteq": _ordering(operator.ge),
    "in": _is_in,
    "notin": lambda value, whole: not _is_in(value, whole),
}
"""By the names that Jinja's parser gives them."""


def sort(
    rows: Any, reverse: bool = False, case_sensitive: bool = False, attribute: object = None
) -> list[Any]:
    attributes = attribute.split(",") if isinstance(attribute, str) else [attribute]
    columns = [_keys(_fields(rows, each), case_sensitive) for each in attributes]
    pairs = zip(zip(*columns, strict=True), rows, strict=True)
    return [row for _, row in sorted(pairs, key=operator.itemgetter(0), reverse=reverse)]


def unique(rows: Any, case_sensitive: bool = False, attribute: object = None) -> list[Any]:
    firsts: dict[object, object] = {}
    for key, row in zip(_keys(_fields(rows, attribute), case_sensitive), rows, strict=True):
        firsts.setdefault(key, row)
    return list(firsts.values())


def groupby(
    rows: Any, attribute: object, default: object = None, case_sensitive: bool = False
) -> list[Group]:
    names = _fields(rows, attribute)
    if default is not None:
        names = [default if isinstance(name, Missing) else name for name in names]
    by_key = operator.itemgetter(0)
    ordered = sorted(zip(_keys(names, case_sensitive), names, rows, strict=True), key=by_key)
    groups = (list(group) for _, group in itertools.groupby(ordered, by_key))
    return [Group(group[0][1], [row for _, _, row in group]) for group in groups]


def extreme(choose: Callable[..., Any]) -> Callable[..., Any]:
    """The filter `min` or `max`."""

    def apply(rows: Any, case_sensitive: bool = False, attribute: object = None) -> Any:
        _require_one_kind(values := _fields(rows, attribute))
        pairs = zip(_keys(values, case_sensitive), rows, strict=True)
        return choose(pairs, key=operator.itemgetter(0), default=(None, Missing(obj=rows, name=0)))[1]

    return apply


def _fields(rows: Any, attribute: object) -> list[Any]:
    return fields_at(weighed(turns(rows, _STEPS_PER_KEY)), attribute)


def _keys(values: list[Any], case_sensitive: bool) -> list[Any]:
    return [_key(value, case_sensitive) for value in values]


def _key(value: Any, case_sensitive: bool) -> Any:
    """Numbers come before other text, so that grades 9, 10 and KG can be sorted."""
    if isinstance(value, list | tuple):
        return tuple(_key(inner, True) for inner in value)
    meaning = _meaning(value) if isinstance(value, str) else value
    if isinstance(meaning, str):
        return True, meaning if case_sensitive else meaning.lower()
    return False, meaning
