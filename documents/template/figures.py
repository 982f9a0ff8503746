"""Numbers and money in figures. Babel knows each language's way; it is asked once, not per amount."""

import re
import unicodedata
from decimal import ROUND_CEILING, ROUND_FLOOR, ROUND_HALF_UP, Decimal, localcontext
from functools import cache
from typing import TypeGuard

from babel import Locale, numbers

from engross.documents.template.faults import Mistake, UnfitValue
from engross.documents.template.values import ARITHMETIC, as_number, as_whole, digits_of
from engross.schemas.data import MAX_DIGITS

_ROUNDINGS = {"common": ROUND_HALF_UP, "ceil": ROUND_CEILING, "floor": ROUND_FLOOR}


def rounded(value: object, precision: object = 0, method: str = "common") -> Decimal:
    """`precision` is a count of places, or a currency, for its minor unit."""
    if method not in _ROUNDINGS:
        raise Mistake('round takes the method "common" (half up), "ceil" or "floor"')
    is_code = isinstance(precision, str) and precision.isalpha()
    places = minor_digits(precision) if is_code else as_whole(precision)
    return as_number(value).quantize(_unit(places), _ROUNDINGS[method])


def is_currency(code: object) -> TypeGuard[str]:
    return isinstance(code, str) and code in _currencies()


def minor_digits(currency: object) -> int:
    if not is_currency(currency):
        raise UnfitValue(currency, 'a currency code such as "INR"')
    return numbers.get_currency_precision(currency)


class Figures:
    def __init__(self, locale: Locale) -> None:
        self._locale = locale
        with localcontext(ARITHMETIC):
            self._plain = _Notation(locale, locale.decimal_formats[None], None)
        self._currencies: dict[str, tuple[Decimal, _Notation]] = {}

    def number(self, value: object, places: object = None) -> str:
        return self._plain.write(digits_of(as_number(value) if places is None else rounded(value, places)))

    def money(self, value: object, currency: str, symbol: bool = True) -> str:
        unit, notation = self._currencies.get(currency) or self._learn(currency)
        amount = as_number(value).quantize(unit, ROUND_HALF_UP)
        return (notation if symbol else self._plain).write(f"{amount or abs(amount):f}")

    def _learn(self, currency: str) -> tuple[Decimal, _Notation]:
        unit = _unit(minor_digits(currency))
        pattern = self._locale.currency_formats["standard"]
        return self._currencies.setdefault(currency, (unit, _Notation(self._locale, pattern, currency)))


class _Notation:
    def __init__(self, locale: Locale, pattern: numbers.NumberPattern, currency: str | None) -> None:
        self._point = numbers.get_decimal_symbol(locale)
        self._separator = numbers.get_group_symbol(locale)
        self._last_group, self._group = pattern.grouping
        self._positive = _around(pattern.apply(Decimal(1), locale, currency))
        # Babel leaves out the mark that keeps a minus sign on the left of Arabic figures.
        minus = numbers.get_minus_sign_symbol(locale).replace("\N{MINUS SIGN}", "-")
        self._negative = _around(pattern.apply(Decimal(-1), locale, currency).replace("-", minus))

    def write(self, digits: str) -> str:
        before, after = self._negative if digits[0] == "-" else self._positive
        whole, _, fraction = digits.lstrip("-").partition(".")
        cut = len(whole) - self._last_group
        while cut > 0:
            whole = whole[:cut] + self._separator + whole[cut:]
            cut -= self._group
        return f"{before}{whole}{self._point}{fraction}{after}" if fraction else f"{before}{whole}{after}"


def _around(one: str) -> tuple[str, str]:
    """What stands before and after the figures. As CLDR asks, a code such as CHF keeps off them."""
    before, after = re.split(r"1(?:\D0+)?", one, maxsplit=1)
    if before and unicodedata.category(before[-1]).startswith("L"):
        before += "\N{NO-BREAK SPACE}"
    return before, after


@cache
def _unit(places: int) -> Decimal:
    if abs(places) > MAX_DIGITS:
        raise Mistake(f"rounds to more than {MAX_DIGITS} places")
    return Decimal(f"1e{-places}")


@cache
def _currencies() -> frozenset[str]:
    return frozenset(numbers.list_currencies())
