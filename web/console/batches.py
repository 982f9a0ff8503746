"""Batches: upload a sheet, see how it was read, issue it, and take the results."""

import asyncio
import tempfile
from itertools import islice
from pathlib import Path
from typing import Literal

from fastapi import APIRouter, Request, Response

from engross.batches.sheets.rows import MAX_FILE_BYTES
from engross.schemas.batches import BatchOptions
from engross.schemas.errors import InvalidRequest, NotAllowed
from engross.web import files, limits
from engross.web.access import Heavy
from engross.web.bodies import Form, read_form
from engross.web.console.open_batches import OpenBatches
from engross.web.console.session import Issuer
from engross.web.console.views import go_to, page

_MOST_LISTED = 100

router = APIRouter(prefix="/batches")


@router.get("")
async def upload_form(visitor: Issuer, request: Request) -> Response:
    names = await visitor.template_names()
    return page(request, "batches", names=names, runs=_runs(request).of(visitor.school))


@router.post("")
async def check(visitor: Issuer, _: Heavy, request: Request) -> Response:
    form = await read_form(request, MAX_FILE_BYTES + limits.SMALL_BYTES)
    filename, sheet = form.file("file")
    _runs(request).require_room(visitor.school)
    with tempfile.TemporaryDirectory(prefix="engross-sheet-") as folder:
        path = Path(folder, "the sheet")
        await asyncio.to_thread(path.write_bytes, sheet)
        batch = await visitor.engross.batches.check(form.text("template"), path, _options(form))
    return go_to(visitor, "batches", _runs(request).add(visitor.school, filename, batch).run_id)


@router.get("/{run_id}")
async def watch(visitor: Issuer, request: Request, run_id: str) -> Response:
    run = _runs(request).get(visitor.school, run_id)
    troubles = []
    if run.state != "running":
        unsigned = (each for each in run.batch.outcomes() if each.state not in ("pending", "signed"))
        troubles = await asyncio.to_thread(lambda: list(islice(unsigned, _MOST_LISTED)))
    return page(request, "batch", run=run, progress=run.batch.progress, troubles=troubles)


@router.post("/{run_id}/start")
async def start(visitor: Issuer, request: Request, run_id: str) -> Response:
    _runs(request).get(visitor.school, run_id).start()
    return go_to(visitor, "batches", run_id)


@router.post("/{run_id}/close")
async def close(visitor: Issuer, request: Request, run_id: str) -> Response:
    await _runs(request).end(_runs(request).get(visitor.school, run_id))
    return go_to(visitor, "batches")


@router.get("/{run_id}/results.{kind}")
async def results(visitor: Issuer, request: Request, run_id: str, kind: Literal["xlsx", "zip"]) -> Response:
    run = _runs(request).get(visitor.school, run_id)
    if run.state != "ended":
        raise NotAllowed("The results are ready when the batch has ended.")
    file = tempfile.TemporaryFile()  # noqa: SIM115 - the response closes it
    await asyncio.to_thread(run.batch.write_archive if kind == "zip" else run.batch.write_workbook, file)
    return files.streamed(file, f"results.{kind}")


def _runs(request: Request) -> OpenBatches:
    runs: OpenBatches = request.app.state.runs
    return runs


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
