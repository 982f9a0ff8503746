"""A contract's other parties: inviting them, and recording signatures that come back another way."""

from fastapi import APIRouter, Request, Response

from engross.schemas.errors import InvalidRequest
from engross.schemas.parties import Invited
from engross.web import limits
from engross.web.access import Heavy, Visitor
from engross.web.bodies import read_form
from engross.web.console.session import Issuer
from engross.web.console.views import go_to, page

router = APIRouter(prefix="/contracts/{job_id}/parties")


@router.get("")
async def parties(visitor: Issuer, request: Request, job_id: str) -> Response:
    return await _page(visitor, request, job_id)


@router.post("/invite")
async def invite(visitor: Issuer, request: Request, job_id: str) -> Response:
    form = await read_form(request)
    fields = [name.removeprefix("name:") for name in form.fields if name.startswith("name:")]
    contacts = [
        {"field": each, **{part: form.text(f"{part}:{each}") or None for part in ("name", "email")}}
        for each in fields
    ]
    show_link, require_code = form.text("delivery") in ("both", "link"), "require_code" in form.fields
    # The client would refuse too, but with a command to run as the remedy.
    lacking = [each for each in fields if not form.text(f"email:{each}")]
    if lacking and (require_code or not show_link):
        other_way = "" if require_code else ", or have the link shown to you"
        raise InvalidRequest(f"Give an e-mail address for {', '.join(lacking)}{other_way}.")
    invited = await visitor.engross.parties.invite(
        job_id,
        contacts=contacts,
        show_link=show_link,
        mail=form.text("delivery") != "link",
        require_code=require_code,
    )
    return await _invited(visitor, request, job_id, invited)


@router.post("/correct")
async def correct(visitor: Issuer, request: Request, job_id: str) -> Response:
    form = await read_form(request)
    invited = await visitor.engross.parties.correct(
        job_id,
        field=form.text("field") or None,
        name=form.text("name") or None,
        email=form.text("email") or None,
        show_link="show_link" in form.fields,
    )
    return await _invited(visitor, request, job_id, invited)


@router.post("/withdraw")
async def withdraw(visitor: Issuer, job_id: str) -> Response:
    await visitor.engross.parties.withdraw(job_id)
    return go_to(visitor, "contracts", job_id, "parties", done="withdrawn")


@router.post("/countersigned")
async def countersigned(visitor: Issuer, _: Heavy, request: Request, job_id: str) -> Response:
    form = await read_form(request, limits.UPLOAD_BYTES)
    pdf, field = form.file("file")[1], form.text("field") or None
    await visitor.engross.parties.record_returned(job_id, pdf, field=field)
    return go_to(visitor, "contracts", job_id, "parties", done="countersigned")


@router.post("/paper")
async def paper(visitor: Issuer, _: Heavy, request: Request, job_id: str) -> Response:
    form = await read_form(request, limits.SCAN_FORM_BYTES)
    await visitor.engross.parties.record_paper(
        job_id,
        form.file("scan")[1],
        field=form.text("field") or None,
        name=form.text("name") or None,
        choices=form.ticks(),
    )
    return go_to(visitor, "contracts", job_id, "parties", done="on-paper")


async def _invited(visitor: Visitor, request: Request, job_id: str, invited: Invited) -> Response:
    """Only a link's digest is stored, so links are shown in this very answer or never."""
    if links := {each.field: each.url for each in invited.invitations if each.url}:
        return await _page(visitor, request, job_id, links)
    return go_to(visitor, "contracts", job_id, "parties", done="invited")


async def _page(
    visitor: Visitor, request: Request, job_id: str, links: dict[str, str] | None = None
) -> Response:
    engross = visitor.engross
    job, progress = await engross.contracts.status(job_id), await engross.parties.status(job_id)
    is_open = job.status == "signed" and not (job.voided_at or job.superseded_by or job.final_digest)
    known = {party.field: party for party in progress.parties}
    unsigned = [
        (known.get(each.field, each), each.choices)
        for each in (await engross.parties.signatories(job.job_id) if is_open else [])
        if each.field not in known or known[each.field].state not in ("answered", "signed")
    ]
    return page(request, "parties", job=job, progress=progress, unsigned=unsigned, links=links)
