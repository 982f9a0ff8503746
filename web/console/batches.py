"""Batches: upload a sheet, see how it was read, issue it, and take the results."""

import asyncio
import tempfile
from pathlib import Path

from fastapi import APIRouter, Request, Response

from engross.batches.sheets.rows import MAX_FILE_BYTES
from engross.schemas.batches import BatchOptions
from engross.schemas.errors import InvalidRequest
from engross.web import limits
from engross.web.access import Heavy
from engross.web.bodies import Form, read_form
from engross.web.console.session import Issuer
from engross.web.console.views import go_to, page

_MOST_LISTED = 100

router = APIRouter(prefix="/batches")


@router.get("")
async def upload_form(visitor: Issuer, request: Request) -> Response:
    names = await visitor.template_names()
    return page(request, "batches", names=names, batches=await visitor.engross.batches.list())


@router.post("")
async def check(visitor: Issuer, _: Heavy, request: Request) -> Response:
    form = await read_form(request, MAX_FILE_BYTES + limits.SMALL_BYTES)
    filename, sheet = form.file("file")
    with tempfile.TemporaryDirectory(prefix="engross-sheet-") as folder:
        path = Path(folder, "the sheet")
        await asyncio.to_thread(path.write_bytes, sheet)
        with await visitor.engross.batches.check(form.text("template"), path, _options(form)) as batch:
            record = await batch.save(filename)
    return go_to(visitor, "batches", record.batch_id)


def _options(form: Form) -> BatchOptions:
    chosen = ("key_column", "term", "again", "dates", "decimal", "sheet", "encoding")
    return BatchOptions.of(
        {
            **{name: form.text(name) for name in chosen if form.text(name)},
            "common": _pairs(form.text("common"), "Values for every row"),
            "columns": _pairs(form.text("columns"), "Columns under other names"),
            "ignore": [line.strip() for line in form.text("ignore").splitlines() if line.strip()],
        }
    )


def _pairs(text: str, label: str) -> dict[str, str]:
    pairs = {}
    for number, line in enumerate(text.splitlines(), 1):
        name, equals, value = line.partition("=")
        if equals:
            pairs[name.strip()] = value.strip()
        elif line.strip():
            raise InvalidRequest(f"{label}, line {number}: write it as name = value.")
    return pairs
