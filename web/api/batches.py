"""Batches over HTTP."""

import asyncio
import tempfile
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field

from engross.client.contracts import MAX_BATCH, MAX_PAGE
from engross.schemas import base, data
from engross.schemas.batches import BatchRecord, Outcome
from engross.schemas.errors import Unavailable
from engross.web import files, limits
from engross.web.access import Heavy, Issuer, Visitor, state_of
from engross.web.api import examples
from engross.web.api.paging import Cursor, Limit, Page
from engross.web.bodies import documented, read_bytes

ResultKind = Literal["zip", "xlsx", "csv"]

router = APIRouter(prefix="/v1/batches", tags=["Batches"])

_EXAMPLE = {"template": examples.CONTRACT["template"], "contracts": {"enr-1042": examples.CONTRACT["data"]}}


class NewBatch(base.Request):
    template: str = Field(description="A name, or `name@version`.")
    version: str | None = Field(None, description="Without it, the version that is published now.")
    contracts: dict[str, dict[str, Any]] = Field(
        description=f"The data of 1 to {MAX_BATCH:,} contracts, by idempotency key. Keys are public: use no "
        "personal data. Numbers are read as exact decimals."
    )
    invite: bool = Field(False, description="Invite each contract's other parties once it is signed.")


@router.post("", status_code=202, openapi_extra=documented(NewBatch, _EXAMPLE))
async def issue_a_batch(visitor: Issuer, _: Heavy, request: Request, response: Response) -> BatchRecord:
    """Answers once every key has its job or its refusal. The batch gets done even if Temporal is down now.

    Each key works as an `Idempotency-Key` does, so the same request again gives a new batch of the same jobs.
    A contract that is refused, or whose key is taken, holds up no other: see the batch's outcomes.
    """
    raw = await read_bytes(request, limits.BATCH_BYTES)
    # Not `read_json`, which would sort the contracts, and refuse them all for one's unfit value.
    body = await asyncio.to_thread(lambda: NewBatch.of(data.decode(raw or b"{}", "The body")))
    batch = await visitor.engross.contracts.submit_many(
        body.template,
        body.contracts,
        version=body.version,
        invite=body.invite,
        dispatch=state_of(request).dispatcher.add_batch,
    )
    response.headers["Location"] = f"/v1/batches/{batch.batch_id}"
    return batch


@router.get("")
async def list_batches(visitor: Issuer, limit: Limit = 50, cursor: Cursor = None) -> Page[BatchRecord]:
    """Newest first, whichever door they came through, and without their `progress`."""
    batches = await visitor.engross.batches.list(limit=limit, before=cursor)
    return Page[BatchRecord].of(batches, limit, lambda batch: batch.batch_id)


@router.get("/{batch_id}")
async def read_a_batch(
    visitor: Issuer,
    batch_id: str,
    wait: Annotated[
        float, Query(ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait while the batch is running.")
    ] = 0,
) -> BatchRecord:
    """The record. `done` means that nothing is pending, and `progress` says how the contracts ended."""
    batches, clock = visitor.engross.batches, asyncio.get_running_loop().time
    deadline = clock() + wait
    while (left := deadline - clock()) > 0:
        try:
            return await batches.wait(batch_id, left)
        except Unavailable:  # Without Temporal the record still answers.
            await asyncio.sleep(min(1, deadline - clock()))
    return await batches.status(batch_id)


@router.get("/{batch_id}/outcomes")
async def list_outcomes(
    visitor: Issuer,
    batch_id: str,
    limit: Limit = MAX_PAGE,
    cursor: Annotated[
        int, Query(ge=0, le=MAX_BATCH, description="The `next_cursor` of the page before.")
    ] = 0,
) -> Page[Outcome]:
    """How each contract stands, in the order of the request or the sheet."""
    outcomes = await visitor.engross.batches.outcomes(batch_id, start=cursor, limit=limit)
    return Page[Outcome].of(outcomes, limit, lambda _: str(cursor + limit))


@router.get("/{batch_id}/results.{kind}", **files.answers("application/octet-stream"))
async def download_the_results(visitor: Issuer, _: Heavy, batch_id: str, kind: ResultKind) -> Response:
    """The result sheet as it stands now. `zip` has both forms of it, and the PDFs that are signed."""
    return await results_of(visitor, batch_id, kind)


@router.post("/{batch_id}/stop")
async def stop_a_batch(visitor: Issuer, batch_id: str) -> BatchRecord:
    """No more of its contracts are begun. Those under way are finished."""
    return await visitor.engross.batches.stop(batch_id)


@router.post("/{batch_id}/resume", status_code=202)
async def resume_a_batch(visitor: Issuer, batch_id: str, request: Request) -> BatchRecord:
    """Starts a batch that is stopped, or that was only checked."""
    return await visitor.engross.batches.resume(batch_id, dispatch=state_of(request).dispatcher.add_batch)


@router.post("/{batch_id}/invite", status_code=202)
async def invite_the_parties_of_a_batch(visitor: Issuer, batch_id: str) -> BatchRecord:
    """Each contract's other parties are invited, now or once it is signed, unless they ever were."""
    return await visitor.engross.batches.invite(batch_id)


@router.delete("/{batch_id}", status_code=204)
async def delete_a_batch(visitor: Issuer, batch_id: str) -> None:
    """Deletes the record and its rows. Signed contracts stay, and jobs that were never begun are cancelled.

    409 while it is running, and under a legal hold.
    """
    await visitor.engross.batches.delete(batch_id)


async def results_of(visitor: Visitor, batch_id: str, kind: ResultKind) -> Response:
    """Made afresh from the records, so it holds nothing that has been erased."""
    with await visitor.engross.batches.open(batch_id) as batch, ExitStack() as on_failure:
        file = on_failure.enter_context(tempfile.TemporaryFile())
        write = {"zip": batch.write_archive, "xlsx": batch.write_workbook, "csv": batch.write_csv}[kind]
        await asyncio.to_thread(write, file)
        on_failure.pop_all()
        return files.streamed(file, batch.result_sheets(Path())[0].with_suffix(f".{kind}").name)
