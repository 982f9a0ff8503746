"""An empty workbook whose columns are a template's fields."""

import io
from typing import Any

from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter
from openpyxl.worksheet.datavalidation import DataValidation

from engross.batches.sheets.fields import Field, fields_of
from engross.batches.sheets.headers import Headers
from engross.batches.sheets.rows import MAX_COLUMNS, MAX_ROWS
from engross.documents.data_schema import DataSchema
from engross.schemas.batches import KEY_COLUMN
from engross.schemas.errors import LimitExceeded

_FORMATS = {"date": "yyyy-mm-dd", "date-time": "yyyy-mm-dd hh:mm"}
_TEXT = "@"
_WIDTH = 18


def blank_sheet(schema: DataSchema) -> bytes:
    """What is required comes first, in bold. Lists of choices are on a hidden sheet, where any text fits."""
    fields = fields_of(schema)
    holders = {path[:-1] for path in fields}
    places = {path: (not fields[path].is_required, place) for place, path in enumerate(fields)}
    leaves = sorted(
        (field for path, field in fields.items() if path not in holders),
        key=lambda field: [places[field.path[:depth]] for depth in range(1, len(field.path) + 1)],
    )
    if len(leaves) >= MAX_COLUMNS:
        raise LimitExceeded(f"The template's fields need more than {MAX_COLUMNS} columns. Use JSON Lines.")
    book = Workbook()
    sheet, lists = book.active, book.create_sheet("Choices")
    sheet.title, sheet.freeze_panes, lists.sheet_state = "Contracts", "B2", "hidden"
    _add_column(sheet, 1, KEY_COLUMN, _TEXT, is_required=True)
    keyed = [target.path for target in Headers(fields).targets(KEY_COLUMN)]
    for position, field in enumerate((leaf for leaf in leaves if leaf.path not in keyed), 2):
        _add_column(sheet, position, field.name, _format_of(field), is_required=field.is_required)
        if choices := ("yes", "no") if field.types == {"boolean"} else field.choices:
            for row, choice in enumerate(choices, 1):
                _write(lists.cell(row, position), choice)
            letter = get_column_letter(position)
            offer = DataValidation("list", f"Choices!${letter}$1:${letter}${len(choices)}", allow_blank=True)
            offer.add(f"{letter}2:{letter}{MAX_ROWS + 1}")
            sheet.add_data_validation(offer)
    book.save(file := io.BytesIO())
    return file.getvalue()


def _format_of(field: Field) -> str:
    is_number = field.takes_numbers and "string" not in field.types
    return _FORMATS.get(field.format or "", "General" if is_number else _TEXT)


def _add_column(sheet: Any, position: int, header: str, number_format: str, *, is_required: bool) -> None:
    column = sheet.column_dimensions[get_column_letter(position)]
    column.number_format, column.width = number_format, max(_WIDTH, len(header) + 2)
    _write(cell := sheet.cell(1, position), header)
    cell.font = Font(name="Calibri", size=11, bold=is_required)


def _write(cell: Any, text: str) -> None:
    """As text, even if it looks like a formula."""
    cell.value = ILLEGAL_CHARACTERS_RE.sub(" ", text)
    cell.data_type, cell.number_format = "s", _TEXT
