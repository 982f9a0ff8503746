"""Batches: upload a sheet, see how it was read, issue it, and take the results."""

import asyncio
import tempfile
from pathlib import Path

from fastapi import APIRouter, Request, Response

from engross.batches.sheets.rows import MAX_FILE_BYTES
from engross.schemas.batches import BatchOptions
from engross.schemas.errors import InvalidRequest
from engross.web import limits
from engross.web.access import Heavy, state_of
from engross.web.api.batches import ResultKind, results_of
from engross.web.bodies import Form, read_form
from engross.web.console.session import Issuer
from engross.web.console.views import go_to, page

_BATCHES_LISTED = 20
_DRAWING_SECONDS = 10

router = APIRouter(prefix="/batches")


@router.get("")
async def upload_form(visitor: Issuer, request: Request, before: str | None = None) -> Response:
    batches = await visitor.engross.batches.list(limit=_BATCHES_LISTED + 1, before=before)
    listed, has_older = batches[:_BATCHES_LISTED], len(batches) > _BATCHES_LISTED
    return page(request, "batches", names=await visitor.template_names(), batches=listed, has_older=has_older)


@router.post("")
async def check(visitor: Issuer, _: Heavy, request: Request) -> Response:
    form = await read_form(request, MAX_FILE_BYTES + limits.SMALL_BYTES)
    filename, sheet = form.file("file")
    with tempfile.TemporaryDirectory(prefix="engross-sheet-") as folder:
        path = Path(folder, "the sheet")
        await asyncio.to_thread(path.write_bytes, sheet)
        template, invite = form.text("template"), bool(form.text("invite"))
        with await visitor.engross.batches.check(template, path, _options(form), invite=invite) as batch:
            await visitor.engross.batches.rehearse(batch, processes=1, seconds=_DRAWING_SECONDS)
            record = await batch.save(filename)
    return go_to(visitor, "batches", record.batch_id)


@router.get("/{batch_id}")
async def watch(visitor: Issuer, request: Request, batch_id: str) -> Response:
    batch = await visitor.engross.batches.status(batch_id)
    troubles = [] if batch.state == "running" else await visitor.engross.batches.troubles(batch_id)
    return page(request, "batch", batch=batch, progress=batch.progress, troubles=troubles)


@router.post("/{batch_id}/resume")
async def resume(visitor: Issuer, request: Request, batch_id: str) -> Response:
    await visitor.engross.batches.resume(batch_id, dispatch=state_of(request).dispatcher.add_batch)
    return go_to(visitor, "batches", batch_id)


@router.post("/{batch_id}/stop")
async def stop(visitor: Issuer, batch_id: str) -> Response:
    await visitor.engross.batches.stop(batch_id)
    return go_to(visitor, "batches", batch_id)


@router.post("/{batch_id}/invite")
async def invite(visitor: Issuer, batch_id: str) -> Response:
    await visitor.engross.batches.invite(batch_id)
    return go_to(visitor, "batches", batch_id)


@router.post("/{batch_id}/delete")
async def delete(visitor: Issuer, batch_id: str) -> Response:
    await visitor.engross.batches.delete(batch_id)
    return go_to(visitor, "batches")


@router.get("/{batch_id}/results.{kind}")
async def results(visitor: Issuer, _: Heavy, batch_id: str, kind: ResultKind) -> Response:
    return await results_of(visitor, batch_id, kind)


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
