"""Dates and instants in the template's language and time zone."""

from collections.abc import Callable
from datetime import date, datetime
from functools import cache
from importlib.resources import files
from typing import Any
from zoneinfo import ZoneInfo

from babel import Locale, dates

from engross.documents.template.faults import Mistake, UnfitValue, suggestion
from engross.documents.template.work import spend

_STEPS = 100
_MAX_PATTERN = 100
_PLAIN_DATE = len("2027-03-31")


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
        if isinstance(value, str) and len(value) == _PLAIN_DATE:
            return self._write(dates.format_date, _read(date.fromisoformat, value), format)
        return self._write(dates.format_date, self._instant(value).date(), format)

    def time(self, value: object, format: str = "short") -> str:
        return self._write(dates.format_time, self._instant(value), format)

    def _instant(self, value: object) -> datetime:
        def in_zone(text: str) -> datetime:
            instant = datetime.fromisoformat(text.upper())
            if instant.tzinfo is None:
                raise ValueError
            return instant.astimezone(self._zone)

        moment: datetime = _read(in_zone, value)
        return moment

    def _write(self, write: Callable[..., str], moment: object, format: str) -> str:
        spend(_STEPS)
        # A capital Y is the year of the week, which is wrong around New Year and right otherwise.
        if (
            not isinstance(format, str)
            or len(format) > _MAX_PATTERN
            or "Y" in "".join(format.split("'")[::2])
        ):
            raise _bad_pattern()
        try:
            return write(moment, format, locale=self._locale)
        except (AttributeError, KeyError, ValueError, NotImplementedError):
            raise _bad_pattern() from None


def _read(read: Callable[[str], Any], value: object) -> Any:
    try:
        if isinstance(value, str):
            return read(value)
    except (ValueError, OverflowError):
        pass
    raise UnfitValue(value, "a date such as 2027-03-31, or an instant such as 2027-03-31T19:00:00Z")


def _bad_pattern() -> Mistake:
    return Mistake(
        'the format must be "short", "medium", "long", "full", or a pattern such as '
        '"dd/MM/yyyy" for a date and "HH:mm" for a time'
    )
