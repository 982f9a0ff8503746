"""Giving a cell the type that the template's schema asks for."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta, tzinfo
from decimal import ROUND_HALF_UP, Decimal

from engross.batches.sheets.characters import narrow
from engross.batches.sheets.fields import Field
from engross.batches.sheets.rows import Figure, Unreadable
from engross.batches.sheets.spellings import CellError, date_in, in_zone, instant_in, number_in
from engross.schemas import data
from engross.schemas.batches import BatchOptions
from engross.schemas.errors import BadInput

_TRUTHS = dict.fromkeys(["yes", "y", "true", "1", "✓", "✔"], True) | dict.fromkeys(
    ["no", "n", "false", "0"], False
)
_ERRORS = {"#N/A", "#REF!", "#VALUE!", "#DIV/0!", "#NAME?", "#NUM!", "#NULL!", "#SPILL!"}
_SHORTENED = re.compile(r"\d[.,]\d+E\+\d\d|\dE\+\d\d")
_LOST_DIGITS = (
    "is a long number that the spreadsheet has shortened; format the column as Text and type it again"
)
_JSON = re.compile(r'\[\s*[]{"]|\[[-\d.,\s]+]$|\{\s*"')
_FORMAT_PART = re.compile(r'"([^"]*)"|\\(.)|([-+/() ])|([0#])|(.)', re.DOTALL)


def typed(cell: object, field: Field, options: BatchOptions, zone: Callable[[], tzinfo]) -> object:
    """Raises `CellError`. Whatever is of a plainly wrong type is left for the schema to refuse."""
    _check_readable(cell)
    if field.types == {"object"}:
        raise CellError("stands for several fields; give each of them a column")
    if field.format == "date":
        return (cell if isinstance(cell, date) else date_in(text_of(cell), options.dates)).isoformat()[:10]
    if field.format == "date-time":
        if isinstance(cell, datetime):
            return in_zone(cell, zone())
        return instant_in(text_of(cell), options.dates, zone())
    if field.types == {"boolean"}:
        return _truth(cell)
    if "string" not in field.types and field.takes_numbers:
        return _number(cell, field, options)
    if field.types != {"string"} and isinstance(cell, bool | Decimal):
        return cell
    return _text_or_number(text_of(cell), field)


def structure_in(cell: object, field: Field) -> object:
    """Exports from other systems put a whole list or object into one cell, as JSON."""
    if not (isinstance(cell, str) and field.types & {"array", "object"} and _JSON.match(cell)):
        return cell
    try:
        return data.parse(f'{{"cell": {cell}}}')["cell"]
    except BadInput:
        raise CellError("is not valid JSON; correct it, or give each of its fields a column") from None


def text_of(cell: object) -> str:
    """The cell as its owner sees it."""
    _check_readable(cell)
    match cell:
        case str() if _SHORTENED.fullmatch(cell):
            raise CellError(_LOST_DIGITS)
        case Figure():
            return _shown(cell)
        case bool():
            return str(cell).upper()
        case datetime() if cell.time() == time.min:
            return cell.date().isoformat()
        case date() | time():
            return cell.isoformat()
        case dict() | list() | timedelta():
            raise CellError("must be text")
    return f"{cell:f}" if isinstance(cell, Decimal) else str(cell)


def _check_readable(cell: object) -> None:
    if isinstance(cell, Unreadable):
        raise CellError(cell.fault)
    if isinstance(cell, str) and cell in _ERRORS:
        raise CellError("holds a spreadsheet error; correct its formula")


def _shown(figure: Figure) -> str:
    """A number under formats such as General, 0.00, 00000, 000-000 and "NG-"0000."""
    value, code = figure.value, figure.format.partition(";")[0]
    if not value.is_finite() or abs(value) >= 10**15:
        raise CellError(_LOST_DIGITS)
    if figure.shown and not re.search(r"\dE[-+]?\d|^#+$", figure.shown):
        return figure.shown
    if code.casefold() in ("general", "@"):
        return f"{value:f}"
    if fixed := re.fullmatch(r"(0+)\.(0{1,9})", code):
        return f"{value.quantize(Decimal(f'0.{fixed[2]}'), ROUND_HALF_UP):0{len(code)}f}"
    parts = _FORMAT_PART.findall(code)
    places = sum(1 for part in parts if part[3])
    if not places or any(part[4] for part in parts) or value < 0 or value % 1:
        raise CellError(
            "is a formatted number where text is wanted; format it as Text and type it again, "
            "or make the field a number in schema.json"
        )
    digits, shown = list(f"{value:.0f}"), ""
    for quoted, escaped, literal, place, _ in reversed(parts):
        if place:
            places -= 1
            taken = (
                [digits.pop()] if places and digits else digits
            )  # The first place takes all that are left.
            shown = ("".join(taken) or place.strip("#")) + shown
        else:
            shown = quoted + escaped + literal + shown
    return shown


def _truth(cell: object) -> bool:
    truth = _TRUTHS.get(narrow(text_of(cell)).casefold())
    if truth is None:
        raise CellError("must be yes or no")
    return truth


def _number(cell: object, field: Field, options: BatchOptions) -> object:
    if isinstance(cell, Figure):
        is_percentage = any(part[4] == "%" for part in _FORMAT_PART.findall(cell.format))
        number = cell.value * 100 if is_percentage else cell.value
    elif isinstance(cell, str):
        text = narrow(cell)
        is_percentage = text.endswith("%")
        number = number_in(text.removesuffix("%"), options.decimal)
    else:
        return cell
    if is_percentage and not field.is_percentage:
        raise CellError("is ambiguous: 5% may mean 5 or 0.05 here; write a plain number")
    return number


def _text_or_number(text: str, field: Field) -> object:
    """Where the schema allows both, 9 is a number and 09 is text, in every format of sheet."""
    if field.choices and text not in field.choices:
        alike = [choice for choice in field.choices if _loosely(choice) == _loosely(text)]
        text = alike[0] if len(alike) == 1 else text
    return Decimal(text) if field.takes_numbers and re.fullmatch("0|[1-9][0-9]{0,14}", text) else text


def _loosely(choice: str) -> str:
    """`Tax invoice` is the choice `tax_invoice`, and `7` the choice `07`."""
    return " ".join(narrow(choice).casefold().replace("_", " ").split()).lstrip("0")
