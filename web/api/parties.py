"""A school's side of collecting signatures."""

from typing import Annotated

from fastapi import APIRouter, Query, Request
from pydantic import Field

from engross.schemas import data
from engross.schemas.errors import InvalidRequest
from engross.schemas.parties import Contact, InvitationRequest, Invited, PaperSignature, Progress
from engross.web import files, limits
from engross.web.access import Heavy, Issuer
from engross.web.api.contracts import JobId
from engross.web.bodies import documented, read_bytes, read_form, read_json

_PAPER_FORM = {
    "type": "object",
    "required": ["scan"],
    "properties": {
        "scan": {"type": "string", "format": "binary", "description": "A PDF, PNG or JPEG file."},
        "field": {"type": "string", "description": "Needed where several have yet to sign."},
        "name": {"type": "string", "description": "Needed where the contract gives none."},
        "choices": {"type": "string", "description": 'The ticks as JSON, such as `{"photos": true}`.'},
    },
}

router = APIRouter(prefix="/v1/contracts/{job_id}", tags=["Parties"])


class Correction(Contact):
    show_link: bool = Field(False, description="Return the new link. The evidence then says so.")


@router.post("/invite", openapi_extra=documented(InvitationRequest, {"expires_in": "P14D"}))
async def invite_the_parties(visitor: Issuer, job_id: JobId, request: Request) -> Invited:
    """Invites everyone who has yet to sign. Inviting again ends their earlier links.

    `contacts` gives a name or an address that the contract lacks. `show_link` returns the links, and the
    evidence then says that they were open to others. Periods are ISO 8601, or a number of seconds.
    """
    body = await read_json(request, InvitationRequest)
    return await visitor.engross.parties.invite(job_id, **dict(body))


@router.get("/parties")
async def read_the_parties(visitor: Issuer, job_id: JobId) -> Progress:
    """Who was invited, whether mail reaches them, and what they answered. It holds names and addresses."""
    return await visitor.engross.parties.status(job_id)


@router.post("/parties/correct", openapi_extra=documented(Correction, {"email": "wen.li@example.org"}))
async def correct_an_address(visitor: Issuer, job_id: JobId, request: Request) -> Invited:
    """Invites one party again, and ends their earlier links. Others' links and the deadline stay."""
    return await visitor.engross.parties.correct(job_id, **dict(await read_json(request, Correction)))


@router.post("/parties/withdraw")
async def withdraw_the_invitations(visitor: Issuer, job_id: JobId) -> Progress:
    """Ends the links of those who have not answered. The contract can be invited again."""
    return await visitor.engross.parties.withdraw(job_id)


@router.post(
    "/parties/countersigned", openapi_extra={"requestBody": {"required": True, **files.binary(files.PDF)}}
)
async def record_a_countersigned_pdf(
    visitor: Issuer,
    job_id: JobId,
    _: Heavy,
    request: Request,
    field: Annotated[str | None, Query(description="Needed where several have yet to sign.")] = None,
) -> Progress:
    """Takes the newest revision, signed with a party's own certificate, as the next revision."""
    pdf = await read_bytes(request, limits.UPLOAD_BYTES)
    return await visitor.engross.parties.record_returned(job_id, pdf, field=field)


@router.post(
    "/parties/paper",
    openapi_extra={
        "requestBody": {"required": True, "content": {"multipart/form-data": {"schema": _PAPER_FORM}}}
    },
)
async def record_a_signature_on_paper(visitor: Issuer, job_id: JobId, _: Heavy, request: Request) -> Progress:
    """Keeps the scan, and has the school's key attest that the party signed on paper."""
    form = await read_form(request, limits.SCAN_FORM_BYTES)
    if form.files.keys() != {"scan"}:
        raise InvalidRequest("Send the scan as the only file.", [("scan", "must be a file of the form")])
    choices = data.parse(form.text("choices") or "{}", "choices")
    paper = PaperSignature.of(form.fields | {"choices": choices})
    return await visitor.engross.parties.record_paper(
        job_id, form.file("scan")[1], field=paper.field, name=paper.name, choices=paper.choices
    )
