"""The steps of `CollectSignatures`. Each is told only which contract, and finds its work in the database."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import structlog
from temporalio.exceptions import ApplicationError

from engross.documents.signing import sealer_for
from engross.documents.signing.soundness import check_new_signature
from engross.parties import letters, links, mail
from engross.parties.mail import Mailer
from engross.parties.rosters import roster_of
from engross.processes.pool import ProcessPool
from engross.schemas.contracts import JobReference
from engross.schemas.errors import EngrossError, InvalidSettings, InvalidSigningKey, Unavailable, shareable
from engross.schemas.jobs import is_development
from engross.schemas.parties import Agenda
from engross.schemas.signatures import Mark, Witness
from engross.settings import Settings
from engross.signers import Signers
from engross.storage.parties.revisions import Unsealed
from engross.storage.stores import Stores

log = structlog.get_logger()


class PartyActivities:
    def __init__(self, stores: Stores, settings: Settings, signers: Signers, pool: ProcessPool) -> None:
        self._stores = stores
        self._settings = settings
        self._signers = signers
        self._pool = pool

    async def review(self, contract: JobReference) -> Agenda:
        return await self._stores.run(self._stores.agendas.review, contract.school, contract.job_id)

    async def invite(self, contract: JobReference) -> None:
        stores, school, job_id = self._stores, contract.school, contract.job_id
        async with self._postponing(contract):
            roster = await roster_of(await stores.run(stores.jobs.get, school, job_id), stores, self._pool)
            await stores.run(stores.invitations.invite_as_requested, school, job_id, roster)

    async def seal(self, contract: JobReference) -> None:
        stores = self._stores
        async with self._postponing(contract):
            if work := await stores.run(stores.revisions.unsealed, contract.school, contract.job_id):
                await stores.run(self._seal, work)

    async def audit(self, contract: JobReference) -> None:
        stores = self._stores
        async with self._postponing(contract):
            if field := await stores.run(stores.revisions.release_seal, contract.school, contract.job_id):
                log.info("party signed", school=contract.school, job_id=contract.job_id, field=field)

    def _seal(self, work: Unsealed) -> None:
        job, party, settings = work.job, work.party, self._settings
        assert party.answer is not None
        assert party.answered_at is not None
        signer = self._signers.of(self._stores.schools.get(job.school))
        if is_development(signer.identity) and (
            job.needs_real_key or not is_development(job.signing_identity)
        ):
            raise InvalidSigningKey(
                f"A real key signed job {job.job_id}, so the development key seals no answer to it. "
                "Start a worker with the real key. The answer is kept until then."
            )
        sealer = sealer_for(
            signer,
            level=settings.signing_level,
            timestamp_url=settings.timestamp_url,
            authorities=settings.timestamp_authorities,
        )
        if returned := party.answer.get("returned"):
            sealed = sealer.preserve(self._stores.blobs.get(job.school, returned))
        else:
            pdf = self._stores.blobs.get(job.school, work.base)
            ticks = {choice["name"]: choice["ticked"] for choice in party.answer["facts"]["choices"]}
            witness = Witness(name=party.name, answered_at=party.answered_at)
            sealed = sealer.seal(pdf, party.field, Mark.of(party.answer["mark"]), ticks, witness)
            check_new_signature(pdf, sealed, signer.certificates[0])
        self._stores.revisions.record_seal(work, sealed, signer.identity, signer.certificates)

    @asynccontextmanager
    async def _postponing(self, contract: JobReference) -> AsyncIterator[None]:
        try:
            yield
        except Exception as raised:
            error = shareable(raised)
            await self._stores.run(self._stores.agendas.note_failure, contract.school, contract.job_id, error)
            raise _postponed(contract, error) from None


class MailActivities:
    def __init__(self, stores: Stores, settings: Settings, mailer: Mailer) -> None:
        self._stores = stores
        self._settings = settings
        self._mailer = mailer

    async def send_mail(self, contract: JobReference) -> None:
        stores, mailer, school, job_id = self._stores, self._mailer, contract.school, contract.job_id
        outgoing = await stores.run(stores.outbox.take, school, job_id, is_saved=mailer.saves)
        if outgoing is None:
            return
        try:
            mailer.check()
            is_last = outgoing.message.kind == "finished"
            pdf = await stores.run(stores.jobs.signed_pdf, school, job_id) if is_last else None
            base_url = outgoing.about.terms.public_url or links.base_url(self._settings)
            letter = await stores.run(letters.compose, outgoing, mailer.sender(base_url), base_url, pdf)
            delivery = await mailer.send(letter, job_id, outgoing.message.message_id)
        except Exception as raised:
            # An operator can still put a setting right.
            error = Unavailable(str(raised)) if isinstance(raised, InvalidSettings) else shareable(raised)
            await stores.run(stores.outbox.note_failure, outgoing, error)
            raise _postponed(contract, error) from None
        if not await stores.run(stores.outbox.note_sent, outgoing, delivery):
            await stores.run(mail.delete_saved, self._settings, job_id)


def _postponed(contract: JobReference, error: EngrossError) -> ApplicationError:
    """The database holds the time of the next attempt, so Temporal makes none."""
    log.warning("parties are held up", **dict(contract), code=error.code, error=str(error))
    return ApplicationError(str(error), type=error.code, non_retryable=True)
