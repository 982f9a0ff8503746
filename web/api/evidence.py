"""Verifying a file over HTTP. Nothing is stored."""

from fastapi import APIRouter, Request

from engross.schemas.evidence import Verdict
from engross.web import files, limits
from engross.web.access import Heavy, Issuer
from engross.web.bodies import read_bytes

router = APIRouter(prefix="/v1", tags=["Previews and verifying"])


@router.post(
    "/verifications",
    openapi_extra={"requestBody": {"required": True, **files.binary("application/octet-stream")}},
)
async def verify_a_file(visitor: Issuer, _: Heavy, request: Request) -> Verdict:
    """Checks a signed PDF or an evidence bundle against the school's own identities and records.

    `ok` is the verdict: intact, trusted, and neither void nor superseded.
    """
    return await visitor.engross.evidence.verify(await read_bytes(request, limits.UPLOAD_BYTES))
