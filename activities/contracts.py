"""The steps that the owner of jobs takes: render, measure, sign and audit.

Each is written once, for a list. A single contract is a list of one, and its step raises the job's error.
A group's step returns the jobs that it has done, so that one which fails or drags holds up no other.
"""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial

import structlog

from engross.activities.lanes import Lane
from engross.processes.renderer import Source
from engross.schemas.errors import Cancelled, EngrossError, NotAllowed, Unavailable, shareable
from engross.schemas.jobs import Job, StepName, is_development
from engross.schemas.runs import Candidate, Ticket
from engross.signers import Signers
from engross.storage.contracts import jobs
from engross.storage.contracts.attempts import OpenAttempt
from engross.storage.contracts.binding import anonymous_refusal
from engross.storage.stores import Stores
from engross.storage.tables import JobRow
from engross.telemetry import metrics

type Results[R] = Mapping[Ticket, R | EngrossError]
"""A job whose ticket has lapsed has none."""

log = structlog.get_logger()


class ContractActivities:
    def __init__(self, stores: Stores, signers: Signers, alone: Lane, in_groups: Lane) -> None:
        self._stores = stores
        self._progress = stores.progress
        self._signers = signers
        self._alone, self._in_groups = alone, in_groups

    async def render(self, ticket: Ticket) -> str:
        return await _only(ticket, self._render([ticket], self._alone))

    async def measure(self, ticket: Ticket) -> int:
        return await _only(ticket, self._measure([ticket], self._alone))

    async def sign(self, ticket: Ticket) -> Candidate:
        return await _only(ticket, self._sign([ticket], self._alone))

    async def audit(self, candidate: Candidate) -> Job:
        """If a release commits and its reply is lost, the retry is refused and `end` finds the job signed."""
        job = await _only(candidate.ticket, self._audit({candidate.ticket: candidate}))
        return await self._stores.run(self._stores.jobs.get, job.school, job.job_id)

    async def render_group(self, tickets: list[Ticket]) -> list[Ticket]:
        return _done(await self._render(tickets, self._in_groups))

    async def measure_group(self, tickets: list[Ticket]) -> list[Ticket]:
        return _done(await self._measure(tickets, self._in_groups))

    async def sign_group(self, tickets: list[Ticket]) -> list[Ticket]:
        return _done(await self._sign(tickets, self._in_groups))

    async def audit_group(self, tickets: list[Ticket]) -> list[Ticket]:
        return _done(await self._audit(dict.fromkeys(tickets)))

    async def _render(self, tickets: Sequence[Ticket], lane: Lane) -> Results[str]:
        async def render(attempt: OpenAttempt, data: bytes) -> tuple[bytes, str]:
            school, version = attempt.job.school, attempt.job.template_version
            source = Source(version, partial(self._stores.versions.files, school, version))
            pdf, build, attempt.peak_memory = await lane.render(source, data)
            attempt.output_bytes = len(pdf)
            return pdf, build

        return await self._step("render", tickets, render, self._progress.record_renders)

    async def _measure(self, tickets: Sequence[Ticket], lane: Lane) -> Results[int]:
        async def measure(attempt: OpenAttempt, pdf: bytes) -> int:
            page_count, attempt.peak_memory = await lane.measure(pdf)
            metrics.PAGES.observe(page_count)
            return page_count

        return await self._step("measure", tickets, measure, self._progress.record_measures)

    async def _sign(self, tickets: Sequence[Ticket], lane: Lane) -> Results[Candidate]:
        stores = self._stores
        loading = asyncio.ensure_future(
            stores.run(lambda: self._signers.key_of(stores.schools.get(tickets[0].school)))
        )

        async def sign(attempt: OpenAttempt, pdf: bytes) -> bytes:
            key = await loading  # A key that cannot be opened fails each attempt.
            await self._require_fit(attempt.job, key.signer.identity)
            signed = await lane.sign(key, pdf)
            attempt.output_bytes = len(signed)
            return signed

        def record(signed: Mapping[OpenAttempt, bytes]) -> Mapping[Ticket, Candidate]:
            signer = loading.result().signer
            return self._progress.record_candidates(signed, signer.identity, signer.certificates)

        try:
            return await self._step("sign", tickets, sign, record)
        finally:
            await asyncio.gather(loading, return_exceptions=True)

    async def _audit(self, candidates: Mapping[Ticket, Candidate | None]) -> Results[JobRow]:
        """The step is one transaction, which records its attempts too."""
        try:
            results = await self._stores.run(self._progress.release, candidates)
        except Exception as error:
            with suppress(Unavailable):
                begun = await self._stores.run(self._progress.begin, list(candidates), "audit")
                await self._record_failures(dict.fromkeys(begun, shareable(error)))
            raise
        for job in results.values():
            if isinstance(job, JobRow):
                log.info(
                    "contract signed", school=job.school, job_id=job.job_id, key=job.key, pages=job.page_count
                )
        return results

    async def _require_fit(self, job: JobRow, identity: str) -> None:
        if job.anonymous and not is_development(identity):
            raise anonymous_refusal()
        if job.needs_real_key and is_development(identity) and (owner := jobs.owner_of(job)):
            await self._stores.run(self._progress.give_back, job.school, [job.job_id], owner)
            raise Cancelled(f"Job {job.job_id} waits for a worker that has the real key.")
        if job.page_count is None:
            raise NotAllowed(f"Job {job.job_id} has not been measured, so it cannot be signed.")

    async def _step[T, R](
        self,
        step: StepName,
        tickets: Sequence[Ticket],
        work: Callable[[OpenAttempt, bytes], Awaitable[T]],
        record: Callable[[Mapping[OpenAttempt, T]], Mapping[Ticket, R]],
    ) -> Results[R]:
        """Do `work` on each job's blob. An attempt's success is recorded together with its result."""
        made: dict[OpenAttempt, T] = {}
        errors: dict[OpenAttempt, EngrossError] = {}

        async def attempt(begun: OpenAttempt, content: bytes | EngrossError) -> None:
            try:
                if isinstance(content, EngrossError):
                    raise content
                made[begun] = await work(begun, content)
                _observe(begun)
            except Exception as error:
                errors[begun] = shareable(error)

        await asyncio.gather(*(attempt(*pair) for pair in await self._stores.run(self._begin, tickets, step)))
        try:
            results = await self._stores.run(record, made) if made else {}
        except Exception as error:
            errors |= dict.fromkeys(made, shareable(error))
            raise
        finally:
            await self._record_failures(errors)
        return {**results, **{begun.ticket: error for begun, error in errors.items()}}

    def _begin(
        self, tickets: Sequence[Ticket], step: StepName
    ) -> list[tuple[OpenAttempt, bytes | EngrossError]]:
        """The bytes are checked against the database's digest, never one that came through Temporal."""
        begun = self._progress.begin(tickets, step)
        digests = [
            (each.job.input_digest if step == "render" else each.job.output_digest) or "" for each in begun
        ]
        return list(zip(begun, self._stores.blobs.get_all(tickets[0].school, digests), strict=True))

    async def _record_failures(self, errors: Mapping[OpenAttempt, EngrossError]) -> None:
        if errors:
            with suppress(Unavailable):  # Then the next attempt marks these abandoned.
                await self._stores.run(self._progress.record_failures, errors)


async def _only[R](ticket: Ticket, step: Awaitable[Results[R]]) -> R:
    structlog.contextvars.bind_contextvars(school=ticket.school, job_id=ticket.job_id)
    result = (await step).get(ticket, Cancelled(f"Job {ticket.job_id} no longer belongs to this run."))
    if isinstance(result, EngrossError):
        raise result
    return result


def _done(results: Results[object]) -> list[Ticket]:
    """When a service is down for all of them, the group waits for it together."""
    errors = [result for result in results.values() if isinstance(result, EngrossError)]
    if errors and len(errors) == len(results) and all(isinstance(error, Unavailable) for error in errors):
        raise errors[0]
    return [ticket for ticket, result in results.items() if not isinstance(result, EngrossError)]


def _observe(attempt: OpenAttempt) -> None:
    if attempt.peak_memory:
        metrics.PEAK_MEMORY.labels(attempt.step).observe(attempt.peak_memory)
    if attempt.output_bytes:
        metrics.OUTPUT_SIZE.labels(attempt.step).observe(attempt.output_bytes)
