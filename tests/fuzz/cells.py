"""A cell gives a value or a `CellError`. A workbook's number is written as `value|format`."""

from contextlib import suppress
from decimal import Decimal

from engross.batches.sheets.cells import structure_in, typed
from engross.batches.sheets.fields import Field
from engross.batches.sheets.rows import Figure
from engross.batches.sheets.spellings import CellError
from engross.schemas.batches import BatchOptions

SEEDS = [
    text.encode()
    for text in (
        *("1,25,000.50", "(Rs. 1 250,5)", "−1.25E+02", "₹12’500/-", "12.5%", "१२३", "yes", "Tax invoice"),
        *("2027-03-31T10:00:00", "Wed, 31st March 2027 4:05 pm", "3/4/2027", "20270331", '[{"a": 1}]'),
        *("731|00000", '42|"NG-"0000', "1.5|0.00", "0.05|0%", "1e14|000-000;@", "7|General"),
    )
]
FIELDS = [
    Field((name,), frozenset(types), "date" if name == "day" else None, ("tax_invoice", "07"), (), False)
    for name, types in {
        "day": ["string"],
        "text": ["string"],
        "percent": ["number"],
        "either": ["string", "integer"],
        "truth": ["boolean"],
        "list": ["array"],
    }.items()
]
OPTIONS = [BatchOptions(key_column="key"), BatchOptions(key_column="key", decimal="comma", dates="mdy")]


def attempt(content):
    cell = content.decode(errors="ignore")
    number, is_figure, code = cell.partition("|")
    if is_figure:
        with suppress(ValueError):
            cell = Figure(Decimal(repr(float(number))), code)
    for field in FIELDS:
        for options in OPTIONS:
            with suppress(CellError):
                typed(structure_in(cell, field), field, options)
