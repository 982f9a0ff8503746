"""Work on a document that stores nothing: previewing and verifying."""

from fastapi import APIRouter, Request, Response

from engross.schemas.proof import Verdict
from engross.schemas.requests import ContractRequest
from engross.web import files, limits
from engross.web.access import Heavy, Issuer, Viewer
from engross.web.api import examples
from engross.web.api.contracts import Document
from engross.web.bodies import documented, read_bytes, read_json

router = APIRouter(prefix="/v1", tags=["Previews and verifying"])


@router.post("/previews", openapi_extra=documented(Document, examples.CONTRACT), **files.answers(files.PDF))
async def preview_a_contract(visitor: Viewer, _: Heavy, request: Request) -> Response:
    """An unsigned, watermarked PDF, at once. Nothing is stored."""
    body = await read_json(request, Document, limits.PREVIEW_BYTES)
    pdf = await visitor.engross.templates.preview(ContractRequest.of(dict(body)).reference, body.data)
    return files.attachment(pdf, files.PDF, "preview.pdf")


@router.post(
    "/verifications",
    openapi_extra={"requestBody": {"required": True, **files.binary("application/octet-stream")}},
)
async def verify_a_file(visitor: Issuer, _: Heavy, request: Request) -> Verdict:
    """Checks a signed PDF or an evidence bundle against the school's own identities and records.

    `ok` is the verdict: intact, trusted, and neither void nor superseded.
    """
    return await visitor.engross.proof.verify(await read_bytes(request, limits.UPLOAD_BYTES))
