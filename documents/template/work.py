"""The meter on a template's work. It counts steps and not seconds, so a refusal is the same anywhere.

Loops pay for all their turns before the first, and text and lists are paid for before they are made.
"""

from collections.abc import Sized
from contextvars import ContextVar
from typing import Any

from engross.documents.template.faults import TooMuch, UnfitValue, fields_of
from engross.schemas.data import MAX_DEPTH, Data

BASE_STEPS = 2_000_000
STEPS_PER_VALUE = 200
MAX_STEPS = 30_000_000
MAX_ROWS = 100_000
MAX_TEXT = 10_000_000
CHARACTERS_PER_STEP = 8

_SEQUENCES = (list, tuple, dict, range, str)


class Meter:
    def __init__(self, data: Data) -> None:
        self._left = BASE_STEPS
        self._uncounted: Data | None = data

    def spend(self, steps: int) -> None:
        self._left -= steps
        if self._left >= 0:
            return
        # More data earns more steps. Few documents need them, so the data is counted only now.
        if self._uncounted is not None:
            earned = sum(
                STEPS_PER_VALUE + (len(value) if isinstance(value, str) else 0)
                for _, value in fields_of(self._uncounted)
            )
            self._left += min(earned, MAX_STEPS - BASE_STEPS)
            self._uncounted = None
        if self._left < 0:
            raise TooMuch(
                f"takes more than {BASE_STEPS:,} steps, plus {STEPS_PER_VALUE} for each value in the "
                "data; look for a loop inside a loop, or a value that grows on every turn"
            )


meter: ContextVar[Meter] = ContextVar("meter")


def spend(steps: int) -> None:
    meter.get().spend(steps)


def spend_on_text(length: int) -> None:
    if length > MAX_TEXT:
        raise TooMuch(f"makes more than {MAX_TEXT:,} characters of text; split the document")
    spend(1 + length // CHARACTERS_PER_STEP)


def check_rows(rows: Sized) -> None:
    if len(rows) > MAX_ROWS:
        raise TooMuch(f"goes through more than {MAX_ROWS:,} rows; split them over several documents")


def turns(rows: Any, steps_each: int) -> Any:
    """Pay for going through `rows` once."""
    if not isinstance(rows, _SEQUENCES):
        raise UnfitValue(rows, "a list")
    check_rows(rows)
    spend(len(rows) * steps_each)
    return rows


def weighed(value: Any) -> Any:
    """Pay for comparing `value`, which visits a list as often as it is held."""
    if isinstance(value, str):
        spend(len(value) // CHARACTERS_PER_STEP)
    elif isinstance(value, _SEQUENCES):
        _weigh_levels([value])
    return value


def _weigh_levels(level: list[Any]) -> None:
    for _ in range(2 * MAX_DEPTH):
        if not level:
            return
        below = []
        for holder in level:
            for inner in turns([*holder.values()] if isinstance(holder, dict) else holder, 4):
                if isinstance(inner, str):
                    weighed(inner)
                elif isinstance(inner, _SEQUENCES):
                    below.append(inner)
        level = below
    raise TooMuch("makes a value that is nested too deeply")
