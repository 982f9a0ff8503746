"""What the holder of a signing link can do. They have no school and no key."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

from engross import temporal
from engross.client.context import Context
from engross.processes import parties as calls
from engross.schemas.errors import Unavailable
from engross.schemas.parties import Answer, Link, Refusal

if TYPE_CHECKING:
    from engross.storage.parties.links import Visit

_WAKE_SECONDS = 2
_ANSWERS = {"answered": "received", "signed": "signed", "declined": "declined"}


class SigningLink:
    """An unknown token raises `NotFound`. What a link's state does not allow raises `LinkClosed`."""

    def __init__(self, context: Context, token: str) -> None:
        self._context = context
        self._token = token
        self._pool = context.services.renderer.pool

    async def open(self) -> Link:
        """Changes nothing, since mail scanners open links."""
        return _link(await self._visit())

    async def download(self, digest: str | None = None) -> bytes:
        """The newest revision, or the earlier one that `open` named as `document_digest`."""
        return await self._context.stored(lambda stores: stores.links.document(self._token, digest))

    async def html(self, digest: str | None = None) -> str:
        """The same document as a fragment of HTML, read from the PDF."""
        return (await self._pool.run(calls.html_of, await self.download(digest))).value

    async def request_code(self) -> None:
        """Have a one-time code mailed, to give with the answer. It ends the code before."""
        await self._woken(await self._context.stored(lambda stores: stores.links.request_code(self._token)))

    async def answer(self, answer: Answer | Mapping[str, object]) -> Link:
        """Sign. The answer is stored when this returns, and a worker then seals it into the file."""
        visit = await self._visit()
        if visit.state != "open":
            raise visit.refusal()
        given = Answer.of(answer)
        if given.typed_name:
            await self._pool.run(calls.check_mark, given.mark)
        consent = _consent(visit)
        return await self._woken(
            await self._context.stored(lambda stores: stores.links.answer(self._token, given, consent))
        )

    async def decline(self, reason: str, *, code: str | None = None) -> Link:
        """This ends the other parties' links too."""
        refusal = Refusal.of({"reason": reason, "code": code})
        return await self._woken(
            await self._context.stored(lambda stores: stores.links.decline(self._token, refusal))
        )

    async def _visit(self) -> Visit:
        return await self._context.stored(lambda stores: stores.links.visit(self._token))

    async def _woken(self, visit: Visit) -> Link:
        await wake(self._context, visit.job.school, visit.job.job_id)
        return _link(visit)


async def wake(context: Context, school: str, job_id: str) -> None:
    """Only saves time: workers find what is due by themselves, within a second or so."""
    if context.services.connection.address:  # Otherwise the embedded stack is not joined, and need not be.
        with suppress(Unavailable, TimeoutError):
            async with asyncio.timeout(_WAKE_SECONDS):
                await temporal.parties.wake(await context.temporal(), school, job_id)


def _consent(visit: Visit) -> str:
    from engross.parties.catalogs import catalog_for

    return catalog_for(visit.terms.language or "en").text("consent")


def _link(visit: Visit) -> Link:
    from engross.parties.catalogs import direction_of

    terms, party, language = visit.terms, visit.party, visit.terms.language or "en"
    fields: dict[str, object] = {
        "state": visit.state,
        "language": language,
        "direction": direction_of(language),
        "timezone": terms.timezone,
        "school_name": visit.school_name,
        "contact": visit.contact,
        "answer": _ANSWERS.get(party.state) if party and visit.state == "used" else None,
    }
    if party and visit.serves_the_document:
        fields |= {
            "field": party.field,
            "name": party.name,
            "title": terms.title,
            "document_digest": visit.job.revision_digest or visit.job.signed_digest,
            "choices": party.choices,
            "consent": _consent(visit),
            "requires_code": terms.require_code,
            "expires_at": terms.expires_at,
            "download_until": visit.download_until,
            "completion": visit.job.completion,
        }
    return Link.model_validate(fields)
