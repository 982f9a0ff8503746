"""The filters and tests that a template may use. Each pays for its work and keeps numbers decimal."""

from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import wraps
from typing import Any
from zoneinfo import ZoneInfo

from babel import Locale
from jinja2 import filters as stock

from engross.documents.template import comparisons
from engross.documents.template.addresses import urlencode
from engross.documents.template.casing import Casing
from engross.documents.template.comparisons import COMPARISONS, is_number, is_true
from engross.documents.template.dates import Dates
from engross.documents.template.faults import Mistake, UnfitValue
from engross.documents.template.figures import Figures, rounded
from engross.documents.template.manifest import locale_of
from engross.documents.template.values import (
    Missing,
    as_number,
    as_text,
    as_whole,
    concatenate,
    fields_at,
    look_up,
)
from engross.documents.template.words import in_words
from engross.documents.template.work import spend, spend_on_text, turns

Function = Callable[..., Any]

_STEPS_PER_ITEM = 4


def filters_for(locale: Locale, zone: ZoneInfo) -> dict[str, Function]:
    figures, dates, casing = Figures(locale), Dates(locale, zone), Casing(locale.language)

    def words(value: object, currency: str | None = None, language: str | None = None) -> str:
        return in_words(locale_of(language) if language else locale, value, currency)

    return {
        **_FILTERS,
        "money": figures.money,
        "number": figures.number,
        "words": words,
        "date": dates.date,
        "time": dates.time,
        "add_days": dates.add_days,
        "add_months": dates.add_months,
        "days_until": dates.days_until,
        "months_until": dates.months_until,
        "years_until": dates.years_until,
        **{name: _on_text(getattr(casing, name)) for name in ("upper", "lower", "title", "capitalize")},
    }


def _is_absent(value: object) -> bool:
    return value is None or isinstance(value, Missing)


def _default(value: object, default_value: object = "", boolean: bool = False) -> object:
    return default_value if _is_absent(value) or (boolean and not is_true(value)) else value


def _sum(rows: object, attribute: str | int | None = None, start: object = 0) -> Decimal:
    return sum(map(as_number, fields_at(rows, attribute)), as_number(start))


def _join(rows: object, d: object = "", attribute: str | int | None = None) -> str:
    return concatenate(*[part for value in fields_at(rows, attribute) for part in (d, value)][1:])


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


def _on_rows(function: Function) -> Function:
    """One of Jinja's own filters. It gives a list, so that no work is left for later or done twice."""
    rows_at = int(hasattr(function, "jinja_pass_arg"))

    @wraps(function)
    def apply(*args: Any, **options: Any) -> Any:
        rows = turns(args[rows_at], _STEPS_PER_ITEM * 4)
        for argument in (*args[rows_at + 1 :], *options.values()):
            turns(rows, len(argument) if isinstance(argument, str) else 0)
        result = function(*args, **options)
        return list(result) if isinstance(result, Iterator) else result

    return apply


def _length(value: Any) -> int:
    if not isinstance(value, str | list | tuple | dict | range):
        raise UnfitValue(value, "a list or text")
    return len(value)


def _choosing(*, keep: bool, by_attribute: bool) -> Function:
    """The filter `select` or `reject`, or its form for an attribute."""

    def apply(rows: Any, *args: Any) -> list[Any]:
        attribute, args = (args[0], args[1:]) if by_attribute else (None, args)
        if args and args[0] not in TESTS:
            raise Mistake("select or reject names a test that does not exist")
        test = TESTS[args[0]] if args else is_true
        values = fields_at(turns(rows, _STEPS_PER_ITEM * 3), attribute)
        return [row for row, value in zip(rows, values, strict=True) if test(value, *args[1:]) == keep]

    return apply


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
    "urlencode": urlencode,
    "trim": _on_text(str.strip),
    **{name: _on_text(getattr(str, name)) for name in ("split", "startswith", "endswith")},
    **{name: _on_object(getattr(dict, name)) for name in ("keys", "values")},
    "items": _on_object(lambda fields: map(list, fields.items())),
    "length": _length,
    "count": _length,
    "first": lambda rows: look_up(rows, 0),
    "last": lambda rows: look_up(rows, -1),
    **{name: _on_rows(stock.FILTERS[name]) for name in ("list", "reverse", "map")},
    "select": _choosing(keep=True, by_attribute=False),
    "reject": _choosing(keep=False, by_attribute=False),
    "selectattr": _choosing(keep=True, by_attribute=True),
    "rejectattr": _choosing(keep=False, by_attribute=True),
    "sort": comparisons.sort,
    "unique": comparisons.unique,
    "groupby": comparisons.groupby,
    "min": comparisons.extreme(min),
    "max": comparisons.extreme(max),
}

_COMPARING_TESTS = {
    "eq": ("eq", "==", "equalto"),
    "ne": ("ne", "!="),
    "lt": ("lt", "<"),
    "lteq": ("le", "<="),
    "gt": ("gt", ">"),
    "gteq": ("ge", ">="),
    "in": ("in",),
}
TESTS: dict[str, Function] = {
    "defined": lambda value: not _is_absent(value),
    "undefined": _is_absent,
    "none": _is_absent,
    "true": lambda value: value is True,
    "false": lambda value: value is False,
    "boolean": lambda value: isinstance(value, bool),
    "string": lambda value: isinstance(value, str),
    "number": is_number,
    "mapping": lambda value: isinstance(value, dict),
    "odd": lambda value: as_whole(value) % 2 == 1,
    "even": lambda value: as_whole(value) % 2 == 0,
    "divisibleby": lambda value, divisor: as_whole(value) % as_whole(divisor) == 0,
    **{test: COMPARISONS[name] for name, tests in _COMPARING_TESTS.items() for test in tests},
}
