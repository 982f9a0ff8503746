"""The filters and tests that a template may use. Each pays for its work and keeps numbers decimal."""

import operator
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import wraps
from typing import Any
from zoneinfo import ZoneInfo

from babel import Locale
from jinja2 import filters as stock

from engross.documents.template.dates import Dates
from engross.documents.template.faults import UnfitValue
from engross.documents.template.figures import Figures, rounded
from engross.documents.template.manifest import locale_of
from engross.documents.template.values import (
    Missing,
    as_number,
    as_text,
    as_whole,
    concatenate,
    each,
    look_up,
)
from engross.documents.template.work import spend, spend_on_text, turns, weighed

Function = Callable[..., Any]

_STEPS_PER_ITEM = 4


def filters_for(locale: Locale, zone: ZoneInfo) -> dict[str, Function]:
    figures, dates = Figures(locale), Dates(locale, zone)

    def words(value: object, currency: str | None = None, language: str | None = None) -> str:
        from engross.documents.template.words import in_words  # It loads sixty languages.

        return in_words(locale_of(language) if language else locale, value, currency)

    return {
        **_FILTERS,
        "money": figures.money,
        "number": figures.number,
        "words": words,
        "date": dates.date,
        "time": dates.time,
    }


def _is_absent(value: object) -> bool:
    return value is None or isinstance(value, Missing)


def _default(value: object, default_value: object = "", boolean: bool = False) -> object:
    return default_value if _is_absent(value) or (boolean and not value) else value


def _each(rows: object, attribute: str | int | None) -> list[Any]:
    values = list(each(rows, _STEPS_PER_ITEM))
    for name in () if attribute is None else as_text(attribute).split("."):
        step = int(name) if name.isdecimal() else name
        values = [look_up(value, step) for value in turns(values, 1)]
    return values


def _sum(rows: object, attribute: str | int | None = None, start: object = 0) -> Decimal:
    return sum(map(as_number, _each(rows, attribute)), as_number(start))


def _join(rows: object, d: object = "", attribute: str | int | None = None) -> str:
    return concatenate(*[part for value in _each(rows, attribute) for part in (d, value)][1:])


def _replace(value: object, old: object, new: object) -> str:
    text, before, after = as_text(value), as_text(old), as_text(new)
    spend_on_text(len(text) + text.count(before) * len(after))
    return text.replace(before, after)


def _on_text(change: Function) -> Function:
    def apply(*values: object) -> Any:
        texts = [as_text(value) for value in values]
        spend(sum(map(len, texts)))
        return change(*texts)

    return apply


def _on_object(view: Function) -> Function:
    def apply(value: object) -> list[Any]:
        if not isinstance(value, dict):
            raise UnfitValue(value, "an object")
        return list(view({name: look_up(value, name) for name in turns(value, _STEPS_PER_ITEM)}))

    return apply


def _on_rows(function: Function, *, compares: bool) -> Function:
    """One of Jinja's own filters. It gives a list, so that no work is left for later or done twice."""
    rows_at = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def apply(*args: Any, **options: Any) -> Any:
        rows = turns(args[rows_at], _STEPS_PER_ITEM * 4)
        if compares:
            weighed(rows)
        for argument in (*args[rows_at + 1 :], *options.values()):
            turns(rows, len(argument) if isinstance(argument, str) else 0)
        result = function(*args, **options)
        return list(result) if isinstance(result, Iterator) else result

    return apply


def _length(value: Any) -> int:
    if not isinstance(value, str | list | tuple | dict | range):
        raise UnfitValue(value, "a list or text")
    return len(value)


def _comparing(compare: Function) -> Function:
    return lambda left, right: compare(weighed(left), weighed(right))


_FILTERS: dict[str, Function] = {
    "default": _default,
    "d": _default,
    "round": rounded,
    "sum": _sum,
    "abs": lambda value: abs(as_number(value)),
    "int": lambda value: int(as_number(value)),
    "float": as_number,
    "string": as_text,
    "join": _join,
    "replace": _replace,
    "trim": _on_text(str.strip),
    "title": _on_text(stock.do_title),
    **{
        name: _on_text(getattr(str, name))
        for name in ("upper", "lower", "capitalize", "split", "startswith", "endswith")
    },
    **{name: _on_object(getattr(dict, name)) for name in ("keys", "values")},
    "items": _on_object(lambda fields: map(list, fields.items())),
    "length": _length,
    "count": _length,
    "first": lambda rows: look_up(rows, 0),
    "last": lambda rows: look_up(rows, -1),
    **{
        name: _on_rows(stock.FILTERS[name], compares=False)
        for name in ("list", "reverse", "map", "select", "reject", "selectattr", "rejectattr")
    },
    **{
        name: _on_rows(stock.FILTERS[name], compares=True)
        for name in ("sort", "unique", "groupby", "min", "max")
    },
}

_COMPARISONS = {"==": "eq", "!=": "ne", "<": "lt", "<=": "le", ">": "gt", ">=": "ge"}
TESTS: dict[str, Function] = {
    "defined": lambda value: not _is_absent(value),
    "undefined": _is_absent,
    "none": _is_absent,
    "true": lambda value: value is True,
    "false": lambda value: value is False,
    "boolean": lambda value: isinstance(value, bool),
    "string": lambda value: isinstance(value, str),
    "number": lambda value: type(value) in (Decimal, int),
    "mapping": lambda value: isinstance(value, dict),
    "odd": lambda value: as_whole(value) % 2 == 1,
    "even": lambda value: as_whole(value) % 2 == 0,
    "divisibleby": lambda value, divisor: as_whole(value) % as_whole(divisor) == 0,
    "in": _comparing(lambda value, rows: value in rows),
    "equalto": _comparing(operator.eq),
    **{
        key: _comparing(getattr(operator, name))
        for sign, name in _COMPARISONS.items()
        for key in (sign, name)
    },
}
