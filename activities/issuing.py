"""The steps that the owner of a job takes: render, measure, sign and audit, or else end."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

import structlog
from temporalio import activity

from engross.activities.protocols import AuditStore, Renderer, Signer, Source
from engross.runtime import metrics
from engross.schemas.digests import short
from engross.schemas.errors import InvalidSigningKey, Unavailable, shareable
from engross.schemas.jobs import Job, Step
from engross.schemas.steps import Candidate, Ending, Ticket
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
        async with self._attempt(ticket, "render") as attempt:
            version = attempt.job.template_version
            source = Source(version, partial(self._versions.files, ticket.school, version))
            data = await asyncio.to_thread(self._read, ticket, attempt.job.input_digest)
            pdf, build, attempt.peak_memory = await self._renderer.render(source, data)
            attempt.output_bytes = len(pdf)
            return await asyncio.to_thread(self._store.record_render, attempt, pdf, build)

    @activity.defn
    async def measure(self, ticket: Ticket) -> int:
        async with self._attempt(ticket, "measure") as attempt:
            pdf = await asyncio.to_thread(self._read, ticket, attempt.job.output_digest)
            page_count, attempt.peak_memory = await self._renderer.measure(pdf)
            await asyncio.to_thread(self._store.record_measure, attempt, page_count)
            metrics.PAGES.observe(page_count)
            return page_count

    @activity.defn
    async def sign(self, ticket: Ticket) -> Candidate:
        async with self._attempt(ticket, "sign") as attempt:
            return await asyncio.to_thread(self._sign, attempt)

    @activity.defn
    async def audit(self, candidate: Candidate) -> Job:
        """If a release commits and its reply is lost, the retry is refused and `end` finds the job signed."""
        async with self._attempt(candidate.ticket, "audit") as attempt:
            job = await asyncio.to_thread(self._store.release, attempt, candidate)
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

    def _sign(self, attempt: OpenAttempt) -> Candidate:
        pdf = self._read(attempt.ticket, attempt.job.output_digest)
        signer = self._signer_of(attempt.ticket.school)
        signed = signer.sign(pdf)
        if len(signed) <= len(pdf) or not signed.startswith(pdf):
            raise InvalidSigningKey("The signer must append to the recorded bytes, and did not.")
        attempt.output_bytes = len(signed)
        return self._store.record_candidate(attempt, signed, signer.identity, signer.certificates)

    def _read(self, ticket: Ticket, digest: str | None) -> bytes:
        """Checked against the digest that the database holds, never one that came through Temporal."""
        assert digest is not None
        return self._blobs.get(ticket.school, digest)

    @asynccontextmanager
    async def _attempt(self, ticket: Ticket, step: Step) -> AsyncIterator[OpenAttempt]:
        """Opens the attempt and records a failure. Success is recorded together with the step's result."""
        structlog.contextvars.bind_contextvars(school=ticket.school, job_id=ticket.job_id)
        attempt = await asyncio.to_thread(self._store.begin, ticket, step)
        try:
            yield attempt
        except Exception as error:
            with suppress(Unavailable):  # Then the next attempt marks this one abandoned.
                await asyncio.to_thread(self._store.record_failure, attempt, shareable(error).code)
            raise
        if attempt.peak_memory:
            metrics.PEAK_MEMORY.labels(step).observe(attempt.peak_memory)
        if attempt.output_bytes:
            metrics.OUTPUT_SIZE.labels(step).observe(attempt.output_bytes)
