"""The steps that the owner of a job takes: render, measure, sign and audit, or else end."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

import structlog
from temporalio import activity

from engross.activities.protocols import AuditStore, Renderer, Signer, Source
from engross.documents.signing.soundness import check_new_signature
from engross.runtime import metrics
from engross.schemas.digests import short
from engross.schemas.errors import Cancelled, NotAllowed, Unavailable, shareable
from engross.schemas.jobs import Job, Step, is_development
from engross.schemas.steps import Candidate, Ending, Ticket
from engross.storage.admission import anonymous_refusal
from engross.storage.attempts import OpenAttempt
from engross.storage.blobs import Blobs
from engross.storage.versions import Versions

log = structlog.get_logger()


class Issuing:
    def __init__(
        self,
        renderer: Renderer,
        signer_of: Callable[[str], Signer],
        store: AuditStore,
        blobs: Blobs,
        versions: Versions,
    ) -> None:
        self._renderer = renderer
        self._signer_of = signer_of
        self._store = store
        self._blobs = blobs
        self._versions = versions

    @activity.defn
    async def render(self, ticket: Ticket) -> str:
        async with self._attempt(ticket, "render") as (attempt, data):
            version = attempt.job.template_version
            source = Source(version, partial(self._versions.files, ticket.school, version))
            pdf, build, attempt.peak_memory = await self._renderer.render(source, data)
            attempt.output_bytes = len(pdf)
            return await asyncio.to_thread(self._store.record_render, attempt, pdf, build)

    @activity.defn
    async def measure(self, ticket: Ticket) -> int:
        async with self._attempt(ticket, "measure") as (attempt, pdf):
            page_count, attempt.peak_memory = await self._renderer.measure(pdf)
            await asyncio.to_thread(self._store.record_measure, attempt, page_count)
            metrics.PAGES.observe(page_count)
            return page_count

    @activity.defn
    async def sign(self, ticket: Ticket) -> Candidate:
        async with self._attempt(ticket, "sign") as (attempt, pdf):
            return await asyncio.to_thread(self._sign, attempt, pdf)

    @activity.defn
    async def audit(self, candidate: Candidate) -> Job:
        """If a release commits and its reply is lost, the retry is refused and `end` finds the job signed."""
        _name_in_logs(candidate.ticket)
        job = await asyncio.to_thread(self._release, candidate)
        log.info("contract signed", key=job.key, pages=job.page_count)
        return job

    @activity.defn
    async def end(self, ending: Ending) -> Job:
        job = await asyncio.to_thread(self._store.end, ending)
        if job.status == "failed" and job.error == ending.error:
            metrics.FAILURES.labels(
                job.school, job.template, short(job.template_version), ending.error.code
            ).inc()
            log.error(
                "contract failed", school=job.school, job_id=job.job_id, key=job.key, code=ending.error.code
            )
        return job

    def _sign(self, attempt: OpenAttempt, pdf: bytes) -> Candidate:
        signer = self._signer_of(attempt.ticket.school)
        job, is_real = attempt.job, not is_development(signer.identity)
        if job.anonymous and is_real:
            raise anonymous_refusal()
        if job.needs_real_key and not is_real:
            self._store.give_back(attempt)
            raise Cancelled(f"Job {job.job_id} waits for a worker that has the real key.")
        if job.page_count is None:
            raise NotAllowed(f"Job {job.job_id} has not been measured, so it cannot be signed.")
        signed = signer.sign(pdf)
        check_new_signature(pdf, signed, signer.certificates[0])
        attempt.output_bytes = len(signed)
        return self._store.record_candidate(attempt, signed, signer.identity, signer.certificates)

    def _release(self, candidate: Candidate) -> Job:
        """The step is one transaction, which records its attempt too."""
        try:
            return self._store.release(candidate)
        except Exception as error:
            with suppress(Unavailable, Cancelled):
                self._record_failure(self._store.begin(candidate.ticket, "audit"), error)
            raise

    def _begin(self, ticket: Ticket, step: Step) -> tuple[OpenAttempt, bytes]:
        """The bytes are checked against the database's digest, never one that came through Temporal."""
        attempt = self._store.begin(ticket, step)
        digest = attempt.job.input_digest if step == "render" else attempt.job.output_digest
        try:
            assert digest is not None
            return attempt, self._blobs.get(ticket.school, digest)
        except Exception as error:
            self._record_failure(attempt, error)
            raise

    def _record_failure(self, attempt: OpenAttempt, error: Exception) -> None:
        with suppress(Unavailable):  # Then the next attempt marks this one abandoned.
            self._store.record_failure(attempt, shareable(error).code)

    @asynccontextmanager
    async def _attempt(self, ticket: Ticket, step: Step) -> AsyncIterator[tuple[OpenAttempt, bytes]]:
        """An attempt, and the blob that it works on. Success is recorded together with the step's result."""
        _name_in_logs(ticket)
        attempt, content = await asyncio.to_thread(self._begin, ticket, step)
        try:
            yield attempt, content
        except Exception as error:
            await asyncio.to_thread(self._record_failure, attempt, error)
            raise
        if attempt.peak_memory:
            metrics.PEAK_MEMORY.labels(step).observe(attempt.peak_memory)
        if attempt.output_bytes:
            metrics.OUTPUT_SIZE.labels(step).observe(attempt.output_bytes)


def _name_in_logs(ticket: Ticket) -> None:
    structlog.contextvars.bind_contextvars(school=ticket.school, job_id=ticket.job_id)
