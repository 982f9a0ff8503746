"""The steps that the owner of a job takes: render, measure, sign and audit."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from functools import partial

import structlog

from engross.documents.signing.soundness import check_new_signature
from engross.processes.renderer import Renderer, Source
from engross.schemas.errors import Cancelled, NotAllowed, Unavailable, shareable
from engross.schemas.jobs import Job, StepName, is_development
from engross.schemas.runs import Candidate, Ticket
from engross.signers import Signers
from engross.storage.contracts.admission import anonymous_refusal
from engross.storage.contracts.attempts import OpenAttempt
from engross.storage.stores import Stores
from engross.telemetry import metrics

log = structlog.get_logger()


class ContractActivities:
    def __init__(self, stores: Stores, renderer: Renderer, signers: Signers) -> None:
        self._stores = stores
        self._progress = stores.progress
        self._renderer = renderer
        self._signers = signers

    async def render(self, ticket: Ticket) -> str:
        async with self._attempt(ticket, "render") as (attempt, data):
            version = attempt.job.template_version
            source = Source(version, partial(self._stores.versions.files, ticket.school, version))
            pdf, build, attempt.peak_memory = await self._renderer.render(source, data)
            attempt.output_bytes = len(pdf)
            return await self._stores.run(self._progress.record_render, attempt, pdf, build)

    async def measure(self, ticket: Ticket) -> int:
        async with self._attempt(ticket, "measure") as (attempt, pdf):
            page_count, attempt.peak_memory = await self._renderer.measure(pdf)
            await self._stores.run(self._progress.record_measure, attempt, page_count)
            metrics.PAGES.observe(page_count)
            return page_count

    async def sign(self, ticket: Ticket) -> Candidate:
        async with self._attempt(ticket, "sign") as (attempt, pdf):
            return await self._stores.run(self._sign, attempt, pdf)

    async def audit(self, candidate: Candidate) -> Job:
        """If a release commits and its reply is lost, the retry is refused and `end` finds the job signed."""
        _name_in_logs(candidate.ticket)
        job = await self._stores.run(self._release, candidate)
        log.info("contract signed", key=job.key, pages=job.page_count)
        return job

    def _sign(self, attempt: OpenAttempt, pdf: bytes) -> Candidate:
        signer = self._signers.of(self._stores.schools.get(attempt.ticket.school))
        job, is_real = attempt.job, not is_development(signer.identity)
        if job.anonymous and is_real:
            raise anonymous_refusal()
        if job.needs_real_key and not is_real:
            self._progress.give_back(attempt)
            raise Cancelled(f"Job {job.job_id} waits for a worker that has the real key.")
        if job.page_count is None:
            raise NotAllowed(f"Job {job.job_id} has not been measured, so it cannot be signed.")
        signed = signer.sign(pdf)
        check_new_signature(pdf, signed, signer.certificates[0])
        attempt.output_bytes = len(signed)
        return self._progress.record_candidate(attempt, signed, signer.identity, signer.certificates)

    def _release(self, candidate: Candidate) -> Job:
        """The step is one transaction, which records its attempt too."""
        try:
            return self._progress.release(candidate)
        except Exception as error:
            with suppress(Unavailable, Cancelled):
                self._record_failure(self._progress.begin(candidate.ticket, "audit"), error)
            raise

    def _begin(self, ticket: Ticket, step: StepName) -> tuple[OpenAttempt, bytes]:
        """The bytes are checked against the database's digest, never one that came through Temporal."""
        attempt = self._progress.begin(ticket, step)
        digest = attempt.job.input_digest if step == "render" else attempt.job.output_digest
        try:
            assert digest is not None
            return attempt, self._stores.blobs.get(ticket.school, digest)
        except Exception as error:
            self._record_failure(attempt, error)
            raise

    def _record_failure(self, attempt: OpenAttempt, error: Exception) -> None:
        with suppress(Unavailable):  # Then the next attempt marks this one abandoned.
            self._progress.record_failure(attempt, shareable(error).code)

    @asynccontextmanager
    async def _attempt(self, ticket: Ticket, step: StepName) -> AsyncIterator[tuple[OpenAttempt, bytes]]:
        """An attempt, and the blob that it works on. Success is recorded together with the step's result."""
        _name_in_logs(ticket)
        attempt, content = await self._stores.run(self._begin, ticket, step)
        try:
            yield attempt, content
        except Exception as error:
            await self._stores.run(self._record_failure, attempt, error)
            raise
        if attempt.peak_memory:
            metrics.PEAK_MEMORY.labels(step).observe(attempt.peak_memory)
        if attempt.output_bytes:
            metrics.OUTPUT_SIZE.labels(step).observe(attempt.output_bytes)


def _name_in_logs(ticket: Ticket) -> None:
    structlog.contextvars.bind_contextvars(school=ticket.school, job_id=ticket.job_id)
