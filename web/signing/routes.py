"""What the page's one form does: sign, decline, or ask for a code."""

import unicodedata

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from engross.client.signing_links import SigningLink
from engross.schemas import data
from engross.schemas.errors import InvalidRequest, LimitExceeded, LinkClosed, NotAllowed, WrongCode
from engross.web import limits
from engross.web.access import state_of
from engross.web.api.signing import download_by_link
from engross.web.bodies import Form, read_form
from engross.web.links import Holder, LinkHolder
from engross.web.signing.views import address_of, link_page

router = APIRouter(prefix="/sign")


@router.get("/{token}")
async def read(holder: LinkHolder, request: Request) -> Response:
    return await _page(request, holder, Form({}, {}))


@router.get("/{token}/pdf")
async def pdf(holder: LinkHolder, request: Request) -> Response:
    try:
        return await download_by_link(holder, request)
    except LinkClosed:
        return RedirectResponse(address_of(holder), 303)


@router.post("/{token}")
async def act(holder: LinkHolder, request: Request) -> Response:
    """A refusal gives the page again, with all that was entered."""
    form, link = await read_form(request, limits.ANSWER_BYTES), holder.link
    try:
        if holder.shown.state != "open":
            notice = "unchanged"
        elif form.text("action") == "code":
            notice = await _ask_for_code(link)
        elif fault := await (_decline if form.text("action") == "decline" else _sign)(link, form):
            notice = fault
        else:
            return RedirectResponse(address_of(holder), 303)
    except WrongCode:
        notice = "wrong_code"
    except LinkClosed:
        holder, notice = Holder(holder.token, link, await link.open()), "unchanged"
    return await _page(request, holder, form, notice, {"code_asked": 200, "unchanged": 409}.get(notice, 422))


async def _sign(link: SigningLink, form: Form) -> str | None:
    """The name of what is wrong, if anything is."""
    if "agree" not in form.fields:
        return "no_consent"
    is_drawn = form.text("method") == "drawn"
    answer = {"document_digest": form.text("document_digest"), "agree": True, "choices": form.ticks()}
    try:
        mark = (
            data.parse(f'{{"strokes": {form.text("strokes")}}}')
            if is_drawn
            else {"typed_name": form.text("typed_name")}
        )
        await link.answer({**mark, **answer, "code": _code(form)})
    except InvalidRequest, LimitExceeded:
        return "bad_drawing" if is_drawn else "bad_name"
    return None


async def _decline(link: SigningLink, form: Form) -> str | None:
    try:
        await link.decline(form.text("reason"), code=_code(form))
    except InvalidRequest:
        return "no_reason"
    return None


async def _ask_for_code(link: SigningLink) -> str:
    try:
        await link.request_code()
    except LinkClosed:
        raise
    except NotAllowed:
        return "no_more_codes"
    return "code_asked"


def _code(form: Form) -> str:
    """Its digits alone. An Arabic or a Hindi keyboard types its own."""
    return "".join(str(unicodedata.decimal(each, "")) for each in form.text("code"))[:20]


async def _page(
    request: Request, holder: Holder, form: Form, notice: str | None = None, status: int = 200
) -> Response:
    contract = None
    if holder.shown.state in ("open", "waiting"):
        with state_of(request).reading.passing(holder.token):
            contract = await holder.link.html(holder.shown.document_digest)
    return link_page(holder, contract, form, notice, status)
