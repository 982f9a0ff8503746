"""Dates and instants in the template's language and time zone, and counting with them."""

import re
from calendar import monthrange
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import cache
from importlib.resources import files
from zoneinfo import ZoneInfo

from babel import Locale, dates

from engross.documents.template.faults import Mistake, UnfitValue, suggestion
from engross.documents.template.values import as_whole
from engross.documents.template.work import spend

type Moment = date
"""A date, or an instant."""

_STEPS = 100
_COUNTING_STEPS = 10
_MAX_PATTERN = 100
_NAMED_FORMATS = ("short", "medium", "long", "full")
_A_DATE = "a date such as 2027-03-31"
_PLAIN_DATE = len("2027-03-31")

# These would print a plausible wrong date: Y is the year of the week, D the day of the year,
# m without an hour is meant as the month, and % is strftime's.
_SLIP = re.compile("[YD%]|^[^hHkK]*m[^hHkK]*$")


@cache
def time_zone(name: str) -> ZoneInfo:
    """From the pinned tzdata package: `ZoneInfo(name)` would prefer the rules of this machine."""
    known = (files("tzdata") / "zones").read_text(encoding="utf-8").split()
    if name not in known:
        raise ValueError(f"is not a time zone such as Asia/Kolkata{suggestion(name, known)}")
    with files("tzdata").joinpath("zoneinfo", *name.split("/")).open("rb") as rules:
        return ZoneInfo.from_file(rules, key=name)


class Dates:
    def __init__(self, locale: Locale, zone: ZoneInfo) -> None:
        self._locale, self._zone = locale, zone

    def date(self, value: object, format: str = "long") -> str:
        moment = self._read(value, _A_DATE)
        has_clock = isinstance(moment, datetime) and format not in _NAMED_FORMATS
        return self._write(dates.format_datetime if has_clock else dates.format_date, moment, format)

    def time(self, value: object, format: str = "short") -> str:
        needed = "an instant such as 2027-03-31T19:00:00Z"
        if not isinstance(moment := self._read(value, needed), datetime):
            raise UnfitValue(value, needed)
        return self._write(dates.format_time, moment, format)

    def add_days(self, value: object, days: object) -> str:
        return self._moved(value, lambda moment: moment + timedelta(as_whole(days)))

    def add_months(self, value: object, months: object) -> str:
        return self._moved(value, lambda moment: _months_later(moment, as_whole(months)))

    def days_until(self, value: object, end: object) -> int:
        return (self._day(end) - self._day(value)).days

    def months_until(self, value: object, end: object) -> int:
        first, last = self._day(value), self._day(end)
        return _whole_months(first, last) if first <= last else -_whole_months(last, first)

    def years_until(self, value: object, end: object) -> int:
        return int(self.months_until(value, end) / 12)

    def _moved(self, value: object, move: Callable[[Moment], Moment]) -> str:
        """An instant keeps its time on the clock, across a change to summer time too."""
        spend(_COUNTING_STEPS)
        moment = self._read(value, _A_DATE)
        try:
            return move(moment).isoformat()
        except ValueError, OverflowError:
            raise UnfitValue(value, "a date that stays within the years 1 to 9999") from None

    def _day(self, value: object) -> Moment:
        spend(_COUNTING_STEPS)
        moment = self._read(value, _A_DATE)
        return moment.date() if isinstance(moment, datetime) else moment

    def _read(self, value: object, needed: str) -> Moment:
        """A plain date, or a time with no offset, stays as it is written."""
        if not isinstance(value, str) or len(value) > _MAX_PATTERN:
            raise UnfitValue(value, needed)
        try:
            if len(value) <= _PLAIN_DATE:
                return date.fromisoformat(value)
            moment = datetime.fromisoformat(value.upper())
            return moment.astimezone(self._zone) if moment.tzinfo else moment.replace(tzinfo=self._zone)
        except ValueError, OverflowError:
            raise UnfitValue(value, needed) from None

    def _write(self, write: Callable[..., str], moment: object, format: object) -> str:
        spend(_STEPS)
        if format in _NAMED_FORMATS or _is_pattern(format):
            with suppress(AttributeError, KeyError, ValueError, NotImplementedError):
                return write(moment, format, locale=self._locale)
        raise Mistake(
            'the format must be "short", "medium", "long", "full", or a pattern such as '
            '"dd/MM/yyyy" for a date and "HH:mm" for a time'
        )


def _months_later(moment: Moment, months: int) -> Moment:
    year, month = divmod(moment.year * 12 + moment.month - 1 + months, 12)
    return moment.replace(year, month + 1, min(moment.day, monthrange(year, month + 1)[1]))


def _whole_months(first: date, last: date) -> int:
    months = (last.year - first.year) * 12 + last.month - first.month
    return months - (_months_later(first, months) > last)


def _is_pattern(format: object) -> bool:
    if not isinstance(format, str) or len(format) > _MAX_PATTERN:
        return False
    unquoted = "".join(format.split("'")[::2])
    return not _SLIP.search(unquoted)
