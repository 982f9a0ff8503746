"""A party's side of signing, for a platform's own app. The link's token takes the place of a key."""

from typing import Annotated

from fastapi import APIRouter, Depends, Query, Request, Response

from engross.schemas.digests import Digest
from engross.schemas.parties import Answer, Link, Refusal
from engross.web import files, limits
from engross.web.access import require_known_parameters, state_of
from engross.web.api import examples
from engross.web.bodies import documented, read_json
from engross.web.links import LinkHolder

router = APIRouter(
    prefix="/v1/signing", tags=["Signing by link"], dependencies=[Depends(require_known_parameters)]
)


@router.get("/{token}")
async def read_a_link(holder: LinkHolder) -> Link:
    """Changes nothing. A link that has ended answers too: `state` says why, and `contact` whom to ask."""
    return holder.shown


@router.get("/{token}/pdf", **files.answers(files.PDF))
async def download_by_link(
    holder: LinkHolder,
    request: Request,
    document_digest: Annotated[Digest | None, Query(description="Without it, the newest revision.")] = None,
) -> Response:
    """The file to read before signing, and afterwards the signed one, until `download_until`."""
    with state_of(request).reading.passing(holder.token):
        pdf = await holder.link.download(document_digest)
    return files.attachment(pdf, files.PDF, "contract.pdf")


@router.post("/{token}", openapi_extra=documented(Answer, examples.ANSWER))
async def sign_by_link(holder: LinkHolder, request: Request) -> Link:
    """Give `typed_name` or `strokes`. Show the link's `consent` beside whatever sets `agree`.

    200 means that the answer is stored and counts. `answer` turns from `received` to `signed` once it is
    in the file. Any later answer gives 409 `LinkClosed`.
    """
    return await holder.link.answer(await read_json(request, Answer, limits.ANSWER_BYTES))


@router.post("/{token}/decline", openapi_extra=documented(Refusal, {"reason": "The fee is not as agreed."}))
async def decline_by_link(holder: LinkHolder, request: Request) -> Link:
    """The school sees the reason. The other parties' links end too."""
    refusal = await read_json(request, Refusal)
    return await holder.link.decline(refusal.reason, code=refusal.code)


@router.post("/{token}/code", status_code=202)
async def ask_for_a_code(holder: LinkHolder) -> Link:
    """Where `requires_code` is true, has a one-time code mailed. Give it as `code` to sign or decline."""
    await holder.link.request_code()
    return holder.shown
