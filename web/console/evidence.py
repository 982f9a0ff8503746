"""Checking a PDF or an evidence bundle that someone has been sent."""

from fastapi import APIRouter, Request, Response

from engross.web import limits
from engross.web.access import Heavy
from engross.web.bodies import read_form
from engross.web.console.session import Issuer
from engross.web.console.views import page

router = APIRouter(prefix="/verify")


@router.get("")
async def drop_zone(_: Issuer, request: Request) -> Response:
    return page(request, "verify", finding=None)


@router.post("")
async def verify(visitor: Issuer, _: Heavy, request: Request) -> Response:
    filename, content = (await read_form(request, limits.UPLOAD_BYTES)).file("file")
    return page(request, "verify", filename=filename, finding=await visitor.engross.evidence.verify(content))
