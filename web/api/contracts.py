"""Contracts over HTTP."""

import asyncio
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, Path, Query, Request, Response
from pydantic import AfterValidator, AwareDatetime, Field, StrictBool, TypeAdapter

from engross.schemas import base
from engross.schemas.audit import Timeline
from engross.schemas.contracts import Key
from engross.schemas.errors import Forbidden, Unavailable
from engross.schemas.jobs import Completion, Job, JobFilter, Status
from engross.web import files, limits
from engross.web.access import Heavy, Issuer, Operator, Visitor, state_of
from engross.web.api import examples
from engross.web.api.paging import Cursor, Limit, Page
from engross.web.bodies import documented, read_json
from engross.web.idempotency import stored_spelling, unquoted

router = APIRouter(prefix="/v1/contracts", tags=["Contracts"])


async def _job_id(
    request: Request, job_id: Annotated[str, Path(description="A job's id, or its key if that has no slash.")]
) -> str:
    return await stored_spelling(request.state.visitor, job_id)


def _header_key(text: str) -> str:
    # Headers arrive as Latin-1, and the same key must name the same job here as on the command line.
    key = text.encode("latin-1").decode()
    _KEY.validate_python(unquoted(key))
    return key


_KEY = TypeAdapter[str](Key)
JobId = Annotated[str, Depends(_job_id)]
"""Name it after the visitor."""
IdempotencyKey = Annotated[
    str,
    AfterValidator(_header_key),
    Header(
        alias="Idempotency-Key",
        description="At most 200 bytes, in double quotes or not. It is public: use no personal data.",
    ),
]


class Document(base.Request):
    template: str = Field(description="A name, or `name@version`.")
    version: str | None = Field(None, description="Without it, the version that is published now.")
    data: dict[str, Any] = Field(description="Numbers are read as exact decimals.")


class NewContract(Document):
    supersedes: str | None = Field(None, description="The key or id of a signed contract that this corrects.")
    invite: StrictBool = Field(False, description="Invite its other parties once the school has signed.")


class Replay(base.Request):
    to_version: base.OneLine | None = Field(
        None, description="Another version of the template, or `published`."
    )


class Voiding(base.Request):
    reason: str = Field(description="Goes into the audit trail.")


@router.post(
    "",
    status_code=202,
    openapi_extra=documented(NewContract, examples.CONTRACT),
    responses={202: examples.answer(examples.JOB, "The job. `Location` is its address.")},
)
async def issue_a_contract(visitor: Issuer, key: IdempotencyKey, request: Request, response: Response) -> Job:
    """Validates and records the job, which then gets done even if Temporal is down now.

    The same request again gives the same job. Another request under the key gives 409 `KeyConflict`,
    unless the first job failed or was cancelled.
    """
    body = await read_json(request, NewContract, limits.CONTRACT_BYTES)
    job = await visitor.engross.contracts.admit(
        body.template,
        body.data,
        key=await stored_spelling(visitor, key),
        version=body.version,
        supersedes=body.supersedes and await stored_spelling(visitor, body.supersedes),
        invite=body.invite,
    )
    state_of(request).dispatcher.add(job)
    response.headers["Location"] = f"/v1/contracts/{job.job_id}"
    return job


@router.get("")
async def list_contracts(
    visitor: Issuer,
    status: Status | None = None,
    completion: Annotated[
        Completion | None, Query(description="`awaiting`: someone has yet to sign.")
    ] = None,
    template: Annotated[str | None, Query(description="A name, or `name@version`.")] = None,
    error: Annotated[str | None, Query(description="An error code.")] = None,
    search: Annotated[str | None, Query(description="Part of a key, or a job's id.")] = None,
    since: Annotated[
        AwareDatetime | None, Query(description="Admitted since then; failures: ended since.")
    ] = None,
    all_schools: Annotated[bool, Query(description="For a platform key only.")] = False,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[Job]:
    """Newest first."""
    if all_schools and visitor.key.school:
        raise Forbidden("Only a platform key can list all schools.")
    filters = {"status": status, "template": template, "error": error, "search": search, "since": since}
    only = JobFilter.of({**filters, "completion": completion, "all_schools": all_schools})
    jobs = await visitor.engross.contracts.list(only, limit=limit, before=cursor)
    return Page[Job].of(jobs, limit, lambda job: job.job_id)


@router.get("/{job_id}")
async def read_a_contract(
    visitor: Issuer,
    job_id: JobId,
    wait: Annotated[
        float, Query(ge=0, le=limits.WAIT_SECONDS, description="Seconds to wait for the job to finish.")
    ] = 0,
) -> Job:
    """The job record. With `wait`, the answer comes when the job is finished or the time is up."""
    return await _waited_for(visitor, job_id, wait)


@router.get("/{job_id}/pdf", **files.answers(files.PDF))
async def download_the_pdf(
    visitor: Issuer,
    job_id: JobId,
    issued: Annotated[bool, Query(description="The revision that only the school has signed.")] = False,
) -> Response:
    """The signed PDF's newest revision, checked against its recorded digest. 409 until the job is signed."""
    job = await visitor.engross.contracts.status(job_id)
    pdf = await visitor.engross.contracts.download(job.job_id, issued=issued)
    return files.attachment(pdf, files.PDF, f"{job.key}-issued.pdf" if issued else f"{job.key}.pdf")


@router.get("/{job_id}/evidence", **files.answers(files.ZIP))
async def download_the_evidence(visitor: Issuer, job_id: JobId, _: Heavy) -> Response:
    """One ZIP that proves, offline, how the contract was made. It holds the contract's data."""
    job = await visitor.engross.contracts.status(job_id)
    bundle = await visitor.engross.evidence.bundle(job.job_id)
    return files.attachment(bundle, files.ZIP, f"{job.key}-evidence.zip")


@router.get("/{job_id}/audit")
async def read_the_audit_trail(visitor: Issuer, job_id: JobId) -> Timeline:
    """Every audit entry and attempt under the contract's key, oldest first."""
    return await visitor.engross.audit.timeline(job_id)


@router.post("/{job_id}/cancel")
async def cancel_a_job(visitor: Issuer, job_id: JobId) -> Job:
    """Works until the contract is released."""
    return await visitor.engross.contracts.cancel(job_id)


@router.post("/{job_id}/void", openapi_extra=documented(Voiding, {"reason": "The family withdrew."}))
async def void_a_contract(visitor: Issuer, job_id: JobId, request: Request) -> Job:
    """Withdraws a signed contract. Its PDF and its history stay."""
    return await visitor.engross.contracts.void(job_id, (await read_json(request, Voiding)).reason)


@router.post(
    "/{job_id}/replay", status_code=202, openapi_extra=documented(Replay, {"to_version": "published"})
)
async def replay_a_job(visitor: Operator, job_id: JobId, request: Request) -> Job:
    """Runs a failed or cancelled job again from its stored data. It never signs twice."""
    return await replayed(visitor, job_id, (await read_json(request, Replay)).to_version)


async def replayed(visitor: Visitor, job_id: str, to_version: str | None) -> Job:
    [result] = await visitor.engross.operations.replay([job_id], to_version=to_version)
    if result.refusal:
        raise result.refusal.exception()
    return await visitor.engross.contracts.status(result.job_id)


async def _waited_for(visitor: Visitor, job_id: str, seconds: float) -> Job:
    contracts, clock = visitor.engross.contracts, asyncio.get_running_loop().time
    deadline = clock() + seconds
    job = await contracts.status(job_id)
    while not job.finished and (left := deadline - clock()) > 0:
        try:
            job = await contracts.wait(job.job_id, left)
        except Unavailable:  # Without Temporal the record still answers.
            await asyncio.sleep(min(1, deadline - clock()))
            job = await contracts.status(job.job_id)
    return job
