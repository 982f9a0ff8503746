"""Numbers and dates as people type them. A spelling with two readings is refused, never guessed.

No cell is read in the light of another, so that adding a row cannot change what an earlier one meant.
"""

import re
import unicodedata
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import Decimal

from engross.batches.sheets.characters import narrow
from engross.schemas.data import MAX_DIGITS


class CellError(Exception):
    """Says what is wrong with a cell and how to put it right, without its value."""


_MARKS = {"point": (".", ","), "comma": (",", ".")}
_NUMBERS = {
    style: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?P<gap>[{group} '’])(?:\d{{3}}(?P=gap))*\d{{3}}|[1-9]\d?(?:,\d\d)+,\d{{3}})"
        rf"(?:[{mark}](\d+))?"
    )
    for style, (mark, group) in _MARKS.items()
}
_POWER = re.compile(r"\d(?:\.(\d+))?[eE]([-+]?\d\d?)")
_CURRENCY = re.compile(r"^(?:rs\.?|inr|usd|eur|gbp)|(?:/-|rs\.?|inr|usd|eur|gbp)$", re.IGNORECASE)

_MONTHS = "january february march april may june july august september october november december"
_WEEKDAY = re.compile(r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*")
_CLOCK = re.compile(r"(?:t|,? )(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?(?: ?([ap])m)?$")
_OFFSET = re.compile(r":\d\d(?:\.\d+)? ?(?:z|[-+]\d\d:?\d\d)$")
_DATE = re.compile(r"[ ,]*([a-z]+|\d{1,4})[-/., ]+([a-z]+|\d\d?)[-/., ]+(\d{1,4})\.?|(\d{4})(\d\d)(\d\d)")
_NOT_AN_INSTANT = "is not a date with a time; write it as 2027-03-31 09:30"
_NOT_A_DATE = "is not a date; write it as 2027-03-31 or 31 March 2027"


def number_in(text: str, decimal: str | None) -> Decimal:
    """`decimal` says whether the sheet has a decimal point or comma, if that is known."""
    if len(text) > 2 * MAX_DIGITS:
        raise CellError("is too long for a number")
    if "٫" in text or "٬" in text:  # Arabic's own separators each have one meaning.
        text, decimal = text.replace("٫", ".").replace("٬", ","), "point"
    sign, digits = _signed(narrow(text))
    # 1.25E+04 may be 12549 as a spreadsheet rounds it, so every digit down to the units must be there.
    if (power := _POWER.fullmatch(digits)) and int(power[2]) <= len(power[1] or ""):
        return Decimal(sign + digits)
    readings = {
        Decimal(sign + re.sub(r"\D", "", found[1]) + "." + (found[3] or "0"))
        for style, pattern in _NUMBERS.items()
        if digits and decimal in (None, style) and (found := pattern.fullmatch(digits))
    }
    if len(readings) > 1:
        raise CellError(
            "is ambiguous: its separator may mark thousands or decimals; give --decimal point or comma"
        )
    if not readings:
        raise CellError(f"is not a number; write it as 1250{_MARKS[decimal or 'point'][0]}50")
    return readings.pop()


def _signed(text: str) -> tuple[str, str]:
    """The sign, and what is left without it and without a currency."""
    plain = "".join(" " if c.isspace() else c for c in text if unicodedata.category(c) != "Sc")
    plain = _CURRENCY.sub("", plain.replace("−", "-").strip()).strip()
    if negative := re.fullmatch(r"-(.*)|\((.*)\)", plain):
        return "-", (negative[1] or negative[2] or "").strip()
    return "", plain.removeprefix("+")


def date_in(text: str, order: str | None) -> date:
    """`order` is `dmy` or `mdy`, if that is known. A time of day is dropped."""
    plain = _plain(text)
    plain = re.sub(r"(?<=\d)(?:st|nd|rd|th)\b", "", _CLOCK.sub("", _WEEKDAY.sub("", plain)))
    found = _DATE.fullmatch(plain)
    if found is None:
        raise CellError("is a plain number; format the cell as a date" if plain.isdecimal() else _NOT_A_DATE)
    first, second, third = filter(None, found.groups())
    if first.isdecimal() and len(first) == 4:
        choices = [(first, second, third)]
    elif len(third) == 4:
        is_named = first.isalpha() or second.isalpha()
        orders = {"dmy": (third, second, first), "mdy": (third, first, second)}
        choices = [parts for name, parts in orders.items() if is_named or order in (None, name)]
    else:
        raise CellError("is ambiguous: its year must have four digits")
    readings = set()
    for year, month, day in choices:
        with suppress(ValueError):
            readings.add(date(int(year), _month(month), int(day)))
    if len(readings) > 1:
        raise CellError("is ambiguous: the day or the month may come first; give --dates dmy or mdy")
    if not readings:
        raise CellError(
            f"is not a date in the order {order}; write it as 2027-03-31" if order else _NOT_A_DATE
        )
    return readings.pop()


def instant_in(text: str, order: str | None, zone: tzinfo) -> str:
    """In ISO form. A time without an offset is that time in the zone."""
    plain = _plain(text)
    if _OFFSET.search(plain):
        return narrow(text)
    clock = _CLOCK.search(plain)
    if clock is None or (clock[4] and not 1 <= int(clock[1]) <= 12):
        raise CellError(_NOT_AN_INSTANT)
    hour = int(clock[1]) % 12 + 12 * (clock[4] == "p") if clock[4] else int(clock[1])
    try:
        of_day = time.fromisoformat(f"{hour:02}:{clock[2]}:{clock[3] or '00'}")
    except ValueError:
        raise CellError(_NOT_AN_INSTANT) from None
    return in_zone(datetime.combine(date_in(plain, order), of_day), zone)


def in_zone(moment: datetime, zone: tzinfo) -> str:
    """In ISO form, to the second: a spreadsheet keeps 09:30 as a fraction that may be just short of it."""
    with suppress(OverflowError):
        moment += timedelta(seconds=0.5)
    moment = moment.replace(microsecond=0, tzinfo=moment.tzinfo or zone)
    if moment.utcoffset() != moment.replace(fold=1).utcoffset():
        raise CellError(
            "is a time that the clocks skip or repeat; write its offset, as in 2027-10-31T02:30:00+01:00"
        )
    return moment.isoformat()


def _plain(text: str) -> str:
    return " ".join(narrow(text[:100]).casefold().split())


def _month(text: str) -> int:
    named = (n for n, name in enumerate(_MONTHS.split(), 1) if len(text) >= 3 and name.startswith(text))
    return next(named, 0) or int(text)
