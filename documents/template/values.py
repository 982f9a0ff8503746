"""Values inside a template: looking them up, printing them, and exact arithmetic."""

import decimal
import operator
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from jinja2 import StrictUndefined
from jinja2.runtime import LoopContext
from jinja2.utils import Namespace

from engross.documents.data_schema import number_in
from engross.documents.template.faults import MissingValue, Mistake, UnfitValue
from engross.documents.template.work import check_rows, spend, spend_on_text, turns
from engross.schemas.data import MAX_DIGITS

ARITHMETIC = decimal.Context(
    prec=4 * MAX_DIGITS,
    rounding=decimal.ROUND_HALF_UP,
    Emin=-4 * MAX_DIGITS,
    Emax=2 * MAX_DIGITS,
    capitals=1,
    clamp=0,
    traps=[decimal.InvalidOperation, decimal.DivisionByZero, decimal.Overflow],
)
"""Wide enough that the product of any two numbers in the data is exact."""

_LOOP_FIELDS = frozenset(
    ["index", "index0", "revindex", "revindex0", "first", "last", "length", "previtem", "nextitem"]
)
_POWER_STEPS = 2000
_STEPS_PER_ROW = 4


class Missing(StrictUndefined):
    """An absent field. Any use of it but `is defined` and `default` stops the document."""

    __slots__ = ()

    def __init__(self, hint: str | None = None, obj: object = None, name: Any = None) -> None:
        super().__init__(hint, obj, name, lambda _: MissingValue(obj, name))  # type: ignore[arg-type]

    def as_fault(self) -> MissingValue:
        return MissingValue(self._undefined_obj, self._undefined_name)


class Null(Missing):
    """A field that is null. It remembers where it is, and conditions may look at it."""

    __slots__ = ()

    def __bool__(self) -> bool:  # type: ignore[override]
        return False

    def __eq__(self, other: object) -> bool:  # type: ignore[override]
        return other is None or isinstance(other, Null)

    def __ne__(self, other: object) -> bool:  # type: ignore[override]
        return not self == other

    def __hash__(self) -> int:  # type: ignore[override]
        return 0


def look_up(holder: Any, name: Any) -> Any:
    """Both `holder.name` and `holder[name]`. No attribute of a Python object can be reached."""
    if type(holder) is dict and type(name) is str:
        value = holder.get(name)
        if value is not None:
            return value
        return (Null if name in holder else Missing)(obj=holder, name=name)
    if isinstance(holder, Missing):
        return holder
    if isinstance(name, str):
        is_field = (
            (isinstance(holder, Namespace) and not name.startswith("_"))
            or (isinstance(holder, LoopContext) and name in _LOOP_FIELDS)
            or (isinstance(holder, tuple) and name in ("grouper", "list"))
        )
        value = getattr(holder, name, Missing) if is_field else Missing
        return Missing(obj=holder, name=name) if value is Missing else value
    if isinstance(holder, dict):
        return look_up(holder, as_text(name))
    index = as_whole(name)
    if not isinstance(holder, list | tuple | str | range) or not -len(holder) <= index < len(holder):
        return Missing(obj=holder, name=index)
    return Null(obj=holder, name=index) if holder[index] is None else holder[index]


def each(rows: Any, steps_each: int) -> Any:
    """The rows of a loop, paid for. A null among them knows its place."""
    turns(rows, steps_each)
    if type(rows) is list and any(row is None for row in rows):
        return [look_up(rows, index) for index in range(len(rows))]
    return rows


def fields_at(rows: object, attribute: object) -> list[Any]:
    """Each row's value at a path such as `"course.fee"`, or the rows themselves."""
    values = list(each(rows, _STEPS_PER_ROW))
    for name in () if attribute is None else as_text(attribute).split("."):
        step = int(name) if name.isdecimal() else name
        values = [look_up(value, step) for value in turns(values, 1)]
    return values


def as_text(value: object) -> str:
    if isinstance(value, str):
        return value
    if type(value) is Decimal or type(value) is int:
        return digits_of(Decimal(value))
    raise UnfitValue(value, "text or a number")


def digits_of(number: Decimal) -> str:
    digits = f"{number or abs(number):f}"
    if len(digits.partition(".")[2]) > 2 * MAX_DIGITS:
        raise Mistake("prints a fraction that does not end; round it first, as in `| round(2)`")
    return digits


def as_number(value: object) -> Decimal:
    if type(value) is Decimal:
        return value
    if type(value) is int:
        return Decimal(value)
    if isinstance(value, str) and (number := number_in(value)) is not None:
        return number
    raise UnfitValue(value, "a number")


def as_whole(value: object) -> int:
    number = as_number(value)
    if number != number.to_integral_value():
        raise UnfitValue(value, "a whole number")
    return int(number)


def concatenate(*values: object) -> str:
    texts = [as_text(value) for value in values]
    spend_on_text(sum(map(len, texts)))
    return "".join(texts)


def repeat(text: str, times: object) -> str:
    count = max(as_whole(times), 0)
    spend_on_text(len(text) * count)
    return text * count


def unless_numbers(combine: Callable[[Any, Any], str], left: object, right: object) -> str:
    """`"20" + year` may be meant to join and `fee + "20"` to add, so neither is guessed."""
    if all(number_in(as_text(side)) is not None for side in (left, right)):
        raise Mistake("+ or * is given a number in quotes; drop the quotes to calculate, or join with ~")
    return combine(left, right)


def part_of(whole: Any, *bounds: object) -> Any:
    if not isinstance(whole, list | tuple | str | range):
        raise UnfitValue(whole, "a list or text")
    part = whole[slice(*(None if bound is None else as_whole(bound) for bound in bounds))]
    spend(len(part))
    return part


def count_up(*bounds: object) -> range:
    numbers = range(*map(as_whole, bounds))
    check_rows(numbers[: 2**31])
    return numbers


def namespace(**fields: object) -> Namespace:
    """Jinja's own would also copy a whole object, off the meter."""
    return Namespace(**fields)


def _add(left: object, right: object) -> object:
    if isinstance(left, list) and isinstance(right, list):
        spend(len(left) + len(right))
        check_rows(joined := left + right)
        return joined
    return as_number(left) + as_number(right)


def _power(base: object, exponent: object) -> Decimal:
    spend(_POWER_STEPS)
    return as_number(base) ** as_number(exponent)


def _floor_divide(left: Decimal, right: Decimal) -> Decimal:
    """Decimal's own `//` and `%` round towards zero, where Jinja's round down."""
    return (left / right).to_integral_value(decimal.ROUND_FLOOR)


def _on_numbers(calculate: Callable[[Decimal, Decimal], Decimal]) -> Callable[[object, object], Decimal]:
    return lambda left, right: calculate(as_number(left), as_number(right))


BINARY: dict[str, Callable[[Any, Any], Any]] = {
    "+": _add,
    "-": _on_numbers(operator.sub),
    "*": _on_numbers(operator.mul),
    "/": _on_numbers(operator.truediv),
    "//": _on_numbers(_floor_divide),
    "%": _on_numbers(lambda left, right: left - right * _floor_divide(left, right)),
    "**": _power,
}
UNARY: dict[str, Callable[[Any], Any]] = {"+": as_number, "-": lambda value: -as_number(value)}
