"""Sheets for tests, and what a batch makes of them without any store."""

import csv
import json
from contextlib import closing
from datetime import UTC
from functools import cache

from openpyxl import Workbook

from engross.batches.sheets.assembly import contracts_of
from engross.batches.sheets.formats import read_rows
from engross.batches.sheets.grouping import RowsByKey
from engross.batches.sheets.mapping import ColumnMapping
from engross.batches.spool import Spool
from engross.documents.content import builtin_folder
from engross.documents.data_schema import DataSchema
from engross.schemas.batches import BatchOptions
from support.site import AGREEMENT

HEADER = "Roll,Reference,Agreed on,Student,Guardian,Code,Title,Fee"


def pupil(roll, fee=900, student=None):
    """A row under HEADER."""
    return f"{roll},SS-1,2027-03-01,{student or 'Ada Li'},Wen Li,M1,Geometry,{fee}"


def write_csv(folder, *lines, name="rows.csv"):
    (folder / name).write_text("\n".join(lines) + "\n", encoding="utf-8")
    return folder / name


def write_xlsx(folder, *rows, change=None):
    """A cell is a value, or a value and its number format. `change(sheet)` runs before saving."""
    book = Workbook()
    for number, row in enumerate(rows, 1):
        for column, cell in enumerate(row, 1):
            value, number_format = cell if isinstance(cell, tuple) else (cell, None)
            written = book.active.cell(number, column, value)
            written.number_format = number_format or written.number_format
    if change:
        change(book.active)
    book.save(folder / "rows.xlsx")
    return folder / "rows.xlsx"


def read_results(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@cache
def schema_named(name):
    return DataSchema(((builtin_folder(name) or AGREEMENT) / "schema.json").read_bytes())


def drafts(path, schema="agreement", key_column="Roll", zone=UTC, **options):
    """`schema` is a template's name, or the properties of a schema."""
    if isinstance(schema, dict):
        schema = DataSchema(json.dumps({"type": "object", "properties": schema}).encode())
    else:
        schema = schema_named(schema)
    options = BatchOptions(key_column=key_column, **options)
    with closing(Spool()) as spool:
        groups = RowsByKey(read_rows(path, options), key_column, spool)
        layout = ColumnMapping(schema, lambda: zone, groups.columns, options)
        return [draft for group in groups for draft in contracts_of(group, layout)]


def contracts(path, *arguments, **options):
    """Each key's data, from a sheet that has no finding."""
    found = drafts(path, *arguments, **options)
    assert findings_of(found) == []
    return {draft.name: draft.data for draft in found}


def findings_of(found):
    return [f"{finding.place}: {finding.message}" for draft in found for finding in draft.findings]
