"""The output folder: names for the PDFs, and the result sheet."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from itertools import chain, groupby
from pathlib import Path
from typing import IO, TYPE_CHECKING

from engross.schemas.batches import Outcome

if TYPE_CHECKING:
    from engross.storage.tables import JobRow

MAX_STEM_BYTES = 100
_WIDTHS = {
    "rows": 10,
    "key": 20,
    "status": 10,
    "file": 32,
    "error": 16,
    "message": 70,
    "job_id": 32,
    "job_key": 40,
    "template_version": 24,
}
_MAX_CELL = 30_000
_UNWRITABLE = re.compile("[\x00-\x1f\ufffe\uffff]")
_FORMULA = re.compile(r'(?:^|(?<=;))(?=[\s"]*[-+=@＝＋－＠])')
"""Where a cell may begin: in much of the world a spreadsheet splits a CSV file at semicolons."""


def pdf_name(name: str, job: JobRow) -> str:
    """The row's own key for people, then the start of the job's, or the end of its id if a person chose that.

    That sets apart names which differ only in case or punctuation, or in template or term. Unlike a
    counter, it stays the same when rows are added or sorted.
    """
    derived = re.fullmatch("auto-([0-9a-f]{8})[0-9a-f]*", job.key)
    return "-".join(filter(None, [_stem(name), derived[1] if derived else job.job_id[-8:]])) + ".pdf"


def result_sheets(folder: Path, template: str, term: str) -> tuple[Path, Path]:
    stem = _stem(f"results {template} {term}")
    return folder / f"{stem}.xlsx", folder / f"{stem}.csv"


def _stem(text: str) -> str:
    """Letters and digits of any script, with a dash for whatever stood between them."""
    runs = groupby(text, lambda character: unicodedata.category(character)[0] in "LMN")
    stem = "-".join("".join(run) for is_word, run in runs if is_word)
    return stem.encode()[:MAX_STEM_BYTES].decode(errors="ignore")


def remove_partial_files(folder: Path, before: float) -> None:
    """Those that a killed run left. Later ones may belong to a run that is still going."""
    for partial in folder.glob(f".{'[0-9a-f]' * 16}.partial"):
        with suppress(FileNotFoundError):
            if partial.stat().st_mtime < before:
                partial.unlink()


def write_workbook(file: IO[bytes], outcomes: Iterable[Outcome]) -> None:
    """For people. Every cell is text, so leading zeros stay and nothing is a formula."""
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell
    from openpyxl.styles import Font
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    sheet = book.create_sheet("Results")
    sheet.freeze_panes = "A2"
    for position, width in enumerate(_WIDTHS.values(), 1):
        sheet.column_dimensions[get_column_letter(position)].width = width

    def cell(text: str, font: Font | None = None) -> object:
        made = WriteOnlyCell(sheet, text)
        made.data_type = "s"
        if font:
            made.font = font
        return made

    sheet.append([cell(header, Font(bold=True)) for header in _WIDTHS])
    for outcome in outcomes:
        sheet.append([cell(text) if text else None for text in _cells(outcome)])
    book.save(file)


def write_csv(file: IO[bytes], outcomes: Iterable[Outcome]) -> None:
    """For scripts. In case a spreadsheet opens it, an apostrophe disarms what could be a formula."""
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")
    for cells in chain([list(_WIDTHS)], map(_cells, outcomes)):
        csv.writer(text).writerow(_FORMULA.sub("'", cell) for cell in cells)
    text.detach()


def _cells(outcome: Outcome) -> list[str]:
    message = " ".join(f"{finding.place}: {finding.message.rstrip('.')}." for finding in outcome.findings)
    cells = (
        " ".join(map(str, outcome.rows)),
        outcome.name,
        outcome.state,
        outcome.file,
        outcome.error,
        message,
        outcome.job_id,
        outcome.key if outcome.job_id else None,
        outcome.template_version,
    )
    return [_UNWRITABLE.sub(" ", (cell or "")[:_MAX_CELL]) for cell in cells]
