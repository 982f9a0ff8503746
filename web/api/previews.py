"""Previewing a contract over HTTP. Nothing is stored."""

from fastapi import APIRouter, Request, Response

from engross.schemas.contracts import ContractRequest
from engross.web import files, limits
from engross.web.access import Heavy, Viewer
from engross.web.api import examples
from engross.web.api.contracts import Document
from engross.web.bodies import documented, read_json

router = APIRouter(prefix="/v1", tags=["Previews and verifying"])


@router.post("/previews", openapi_extra=documented(Document, examples.CONTRACT), **files.answers(files.PDF))
async def preview_a_contract(visitor: Viewer, _: Heavy, request: Request) -> Response:
    """An unsigned, watermarked PDF, at once. Nothing is stored."""
    body = await read_json(request, Document, limits.PREVIEW_BYTES)
    pdf = await visitor.engross.templates.preview(ContractRequest.of(dict(body)).reference, body.data)
    return files.attachment(pdf, files.PDF, "preview.pdf")
