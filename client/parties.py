"""A school's side of collecting signatures. `engross.parties.link(token)` is the party's side."""

import asyncio
import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Unpack

from engross.client.context import Context
from engross.client.contracts import check_page_size
from engross.client.signing_links import SigningLink, wake
from engross.parties import links
from engross.processes import parties as calls
from engross.schemas.errors import BadInput, Failure, InvalidRequest, LimitExceeded, VerificationFailed
from engross.schemas.jobs import Job, JobError
from engross.schemas.parties import (
    MAX_RETURNED_BYTES,
    MAX_SCAN_BYTES,
    Contact,
    Invitation,
    InvitationOptions,
    InvitationRequest,
    Invited,
    PaperSignature,
    Progress,
    Roster,
    Signatory,
)

if TYPE_CHECKING:
    from engross.storage.parties.invitations import Sent

_SCAN_BEGINNINGS = (b"%PDF-", b"\x89PNG\r\n\x1a\n", b"\xff\xd8\xff")


class Parties:
    """A change is stored before its method returns. Workers do the rest, even if Temporal is down for now."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._caller, self._school = context.caller, context.school
        self._settings = context.services.settings
        self._pool = context.services.renderer.pool

    def link(self, token: str) -> SigningLink:
        """For the holder of a link. The token alone decides, whichever school this client acts for."""
        return SigningLink(self._context, token)

    async def invite(self, key: str, **options: Unpack[InvitationOptions]) -> Invited:
        """Invite each party who has not signed. Inviting again ends their earlier links."""
        return await self._invite(key, InvitationRequest.of(options))

    async def invite_many(self, keys: Sequence[str], **options: Unpack[InvitationOptions]) -> list[Invited]:
        """A contract that cannot be invited has its `error`, and holds up no other."""
        request = InvitationRequest.of(options)
        if request.contacts and len(set(keys)) > 1:
            raise InvalidRequest("A name or an address is for one contract. Invite that one by itself.")
        results = []
        for key in dict.fromkeys(keys):
            try:
                results.append(await self._invite(key, request))
            except (BadInput, Failure) as error:
                results.append(Invited(job_id=None, key=key, invitations=[], error=JobError.of(error)))
        return results

    async def correct(
        self,
        key: str,
        *,
        field: str | None = None,
        name: str | None = None,
        email: str | None = None,
        show_link: bool = False,
    ) -> Invited:
        """Invite one party again, at this address. Others' links and the deadline stay."""
        contact = Contact.of({"field": field, "name": name, "email": email})
        base = links.base_url(self._settings) if show_link else ""
        sent = await self._context.stored(
            lambda stores: stores.invitations.correct(self._caller, key, contact, show_link=show_link)
        )
        return await self._invited(sent, base)

    async def withdraw(self, key: str) -> Progress:
        """End the links of those who have not answered. The contract can be invited again."""
        progress = await self._context.stored(lambda stores: stores.invitations.withdraw(self._caller, key))
        await wake(self._context, self._school, progress.job_id)
        return progress

    async def signatories(self, key: str) -> list[Signatory]:
        """Whom a contract that can still be signed names after the school, with their choices."""
        return (await self._roster(key))[1].signatories

    async def status(self, key: str) -> Progress:
        return await self._context.stored(lambda stores: stores.invitations.progress(self._school, key))

    async def wait(self, key: str, seconds: float = 30) -> Progress:
        """The status once workers have done what can be done now, or as it stands after `seconds`."""
        deadline, pause = time.monotonic() + seconds, 0.01
        while (progress := await self.status(key)).is_busy and time.monotonic() < deadline:
            await self._context.temporal()  # On the embedded stack, this keeps a worker running.
            await asyncio.sleep(pause := min(pause * 1.5, 0.25))
        return progress

    async def outstanding(self, *, limit: int = 50, before: str | None = None) -> list[Progress]:
        """Contracts that await someone, newest first. For the next page, give the last job's id."""
        check_page_size(limit)
        return await self._context.stored(
            lambda stores: stores.invitations.outstanding(self._school, limit, before)
        )

    async def record_returned(
        self, key: str, pdf: bytes, *, field: str | None = None, trusted: Sequence[bytes] = ()
    ) -> Progress:
        """Take a PDF that a party has signed with a certificate of their own as the next revision.

        With `trusted`, which are DER certificates, one of them must vouch for the party's.
        """
        if len(pdf) > MAX_RETURNED_BYTES:
            raise LimitExceeded(
                f"A returned PDF can have {MAX_RETURNED_BYTES >> 20} MiB. Send a smaller one."
            )
        job, roster = await self._roster(key)
        newest = await self._context.stored(lambda stores: stores.jobs.signed_pdf(self._school, job.job_id))
        field = field or _only_unsigned(job, roster)
        signatory, _ = await self._pool.run(calls.check_returned, newest, pdf, field, list(trusted))
        if trusted and not signatory.trusted:
            raise VerificationFailed("None of the trusted certificates vouches for the party's.")
        await self._context.stored(
            lambda stores: stores.revisions.record_returned(self._caller, job, roster, newest, pdf, signatory)
        )
        return await self._woken(job)

    async def record_paper(
        self,
        key: str,
        scan: bytes,
        *,
        field: str | None = None,
        name: str | None = None,
        choices: Mapping[str, bool] | None = None,
    ) -> Progress:
        """Record that a party signed on paper. `scan` is a PDF, PNG or JPEG, which is kept unopened."""
        paper = PaperSignature.of({"field": field, "name": name, "choices": choices or {}})
        if len(scan) > MAX_SCAN_BYTES:
            raise LimitExceeded(f"A scan can have {MAX_SCAN_BYTES >> 20} MiB. Scan at a lower resolution.")
        if not scan.startswith(_SCAN_BEGINNINGS):
            raise InvalidRequest("The scan must be a PDF, PNG or JPEG file.")
        job, roster = await self._roster(key)
        await self._context.stored(
            lambda stores: stores.revisions.record_paper(self._caller, job, roster, paper, scan)
        )
        return await self._woken(job)

    def note_served_at(self, url: str) -> None:
        """For a server. Outside production and without ENGROSS_PUBLIC_URL, new links then lead to it."""
        links.note_served(self._settings, url)

    async def _invite(self, key: str, request: InvitationRequest) -> Invited:
        base = links.base_url(self._settings) if request.show_link else ""
        job, roster = await self._roster(key)
        public_url = self._settings.public_url
        sent = await self._context.stored(
            lambda stores: stores.invitations.invite(self._caller, job.job_id, roster, request, public_url)
        )
        return await self._invited(sent, base)

    async def _roster(self, key: str) -> tuple[Job, Roster]:
        from engross.parties.rosters import roster_of

        stores = await self._context.stored(lambda stores: stores)
        job = await stores.run(stores.invitations.signable, self._school, key)
        return job, await roster_of(job, stores, self._pool)

    async def _invited(self, sent: Sent, base: str) -> Invited:
        progress, tokens = sent
        assert progress.expires_at is not None
        await wake(self._context, self._school, progress.job_id)
        invitations = [
            Invitation(field=field, expires_at=progress.expires_at, url=token and links.link_to(base, token))
            for field, token in tokens.items()
        ]
        return Invited(job_id=progress.job_id, key=progress.key, invitations=invitations)

    async def _woken(self, job: Job) -> Progress:
        await wake(self._context, self._school, job.job_id)
        return await self.status(job.job_id)


def _only_unsigned(job: Job, roster: Roster) -> str:
    done = {party.field for party in job.parties if party.state in ("answered", "signed")}
    fields = [each.field for each in roster.signatories if each.field not in done]
    if len(fields) != 1:
        left = ", ".join(fields) or "none"
        raise InvalidRequest(f"field: say which party has signed, with --field. Those yet to sign: {left}.")
    return fields[0]
