"""How a run comes to own a job, and leaves it finished whatever happens to the run."""

import asyncio
from collections.abc import AsyncIterator, Awaitable
from contextlib import asynccontextmanager, suppress
from typing import Self

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ActivityError, is_cancelled_exception

from engross.schemas.errors import LimitExceeded
from engross.schemas.jobs import Job, JobError
from engross.schemas.runs import Claim, Ending, Following, Run, Ticket
from engross.workflows import search_attributes
from engross.workflows.steps import FOR_EVER, failure_of, reason_for, step

_PAYLOAD_LIMIT, _ROOM_FOR_THE_RUN = 2 << 20, 2 << 10


# It tries for an hour, because until it succeeds a bare client's request has no job to replay.
@step("admit", timeout=60, attempts=244)
async def admit(request: RawValue, run: Run) -> Claim:
    """Record the job and pin its template version"""


@step("follow", timeout=30, attempts=FOR_EVER, first_pause=0.25, longest_pause=5)
async def follow(following: Following) -> Claim:
    """Wait for the run that owns the job"""


@step("end", timeout=30, attempts=FOR_EVER)
async def end(ending: Ending) -> Job:
    """Record why there is no contract"""


class Ownership:
    """Several runs can carry one job. One holds its ticket, and the others wait for the outcome."""

    job: Job
    _ticket: Ticket | None
    _searchable: bool

    def __init__(self) -> None:
        info = workflow.info()
        self._run = Run(workflow_id=info.workflow_id, first_run_id=info.first_execution_run_id)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, failure: BaseException | None, _traceback: object) -> None:
        """Closes a run that never learnt how its job ends."""
        if isinstance(failure, ActivityError | asyncio.CancelledError):
            search_attributes.show_no_status()
            if not is_cancelled_exception(failure):
                raise failure_of(reason_for(failure)) from None

    async def admit(self, request: RawValue) -> None:
        _refuse_if_too_large_to_pass_on(request)
        self._take(await _despite_cancellation(admit(request, self._run)))

    async def turn(self) -> Ticket | None:
        """Wait until this run owns the job. None once the job is finished, by this run or another."""
        while not self.job.finished:
            search_attributes.show(self.job, self._searchable)
            ticket, self._ticket = self._ticket, None
            if ticket is None:
                _stop_if_cancelled()
                following = Following(school=self.job.school, job_id=self.job.job_id, run=self._run)
                self._take(await follow(following))
            elif workflow.cancellation_reason() is None:
                return ticket
            else:  # It came while the job was being admitted.
                await self._end(ticket, asyncio.CancelledError())
        return None

    @asynccontextmanager
    async def ending_the_job_on_failure(self, ticket: Ticket) -> AsyncIterator[None]:
        try:
            yield
        except (ActivityError, asyncio.CancelledError) as failure:
            await self._end(ticket, failure)

    def outcome(self) -> Job:
        search_attributes.show(self.job, self._searchable)
        if self.job.error:
            _stop_if_cancelled()
            raise failure_of(self.job.error, self.job)
        return self.job

    def _take(self, claim: Claim) -> None:
        self.job, self._ticket, self._searchable = claim.job, claim.ticket, claim.searchable

    async def _end(self, ticket: Ticket, failure: ActivityError | asyncio.CancelledError) -> None:
        # A type of the SDK's own, such as WorkerShutdown, is no public code, and becomes InternalError.
        reason = JobError.of(reason_for(failure).exception())
        self.job = await _despite_cancellation(end(Ending(ticket=ticket, error=reason)))


async def _despite_cancellation[T](work: Awaitable[T]) -> T:
    """A run that left its job unfinished would have it resumed by the sweep, and signed after all."""
    task = asyncio.ensure_future(work)
    with suppress(asyncio.CancelledError):
        await asyncio.shield(task)
    return await task


def _refuse_if_too_large_to_pass_on(request: RawValue) -> None:
    """Temporal would refuse the call to `admit` for ever. Anything larger has come through a codec."""
    if _PAYLOAD_LIMIT - _ROOM_FOR_THE_RUN < request.payload.ByteSize() <= _PAYLOAD_LIMIT:
        error = LimitExceeded("The request is too close to Temporal's limit of 2 MiB. Send data_ref instead.")
        raise failure_of(JobError.of(error))


def _stop_if_cancelled() -> None:
    if workflow.cancellation_reason() is not None:
        raise asyncio.CancelledError
