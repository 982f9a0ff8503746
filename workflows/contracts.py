"""`IssueContract`: from a request to exactly one signed PDF."""

import asyncio
from collections.abc import Awaitable
from contextlib import suppress

from temporalio import workflow
from temporalio.common import RawValue, SearchAttributeKey
from temporalio.exceptions import ActivityError, is_cancelled_exception

from engross.schemas.errors import LimitExceeded
from engross.schemas.jobs import Job, JobError
from engross.schemas.steps import (
    SEARCH_ATTRIBUTES,
    Candidate,
    Ending,
    Following,
    Run,
    Standing,
    Ticket,
    keywords_of,
)
from engross.workflows.steps import FOR_EVER, NOTHING, Step, failure_of, reason_for

# Twelve attempts outlast an outage of two minutes. No limit depends on the size of the document.
# Admit tries for an hour, because until it succeeds a bare client's request has no job to replay.
admit = Step("admit", "Record the job and pin its template version", timeout=60, attempts=244)
render = Step("render", "Draw the PDF and commit its digest", timeout=300, attempts=12)
measure = Step("measure", "Read the PDF back and check its layout", timeout=270, attempts=12)
sign = Step("sign", "Sign the recorded bytes", timeout=90, attempts=18)
audit = Step("audit", "Append the audit entry and release the contract", timeout=30, attempts=24)
end = Step("end", "Record why there is no contract", timeout=30, attempts=FOR_EVER)
follow = Step("follow", "Wait for the run that owns the job", 30, FOR_EVER, first_pause=0.25, longest_pause=5)

_PAYLOAD_LIMIT, _ROOM_FOR_THE_RUN = 2 << 20, 2 << 10


@workflow.defn
class IssueContract:
    @workflow.run
    async def run(self, request: RawValue = NOTHING) -> Job:
        """The request stays raw until `admit` reads it, so its numbers are exact and no shape can hang us."""
        _refuse_if_too_large_to_pass_on(request)
        me = Run(workflow_id=workflow.info().workflow_id, first_run_id=workflow.info().first_execution_run_id)
        try:
            standing = await _despite_cancellation(admit(Standing, request, me))
            job, ticket = standing.job, standing.ticket
            while not job.finished:
                _show(job, standing.searchable)
                if ticket:
                    job, ticket = await _issue(ticket), None
                else:
                    _stop_if_cancelled()
                    standing = await follow(Standing, Following(school=job.school, job_id=job.job_id, run=me))
                    job, ticket = standing.job, standing.ticket
        except (ActivityError, asyncio.CancelledError) as failure:
            _show_no_status()
            if is_cancelled_exception(failure):
                raise
            raise failure_of(reason_for(failure)) from None
        _show(job, standing.searchable)
        if job.error:
            _stop_if_cancelled()
            raise failure_of(job.error, job)
        return job


async def _issue(ticket: Ticket) -> Job:
    try:
        _stop_if_cancelled()
        await render(str, ticket)
        await measure(int, ticket)
        candidate = await sign(Candidate, ticket)
        return await audit(Job, candidate)
    except (ActivityError, asyncio.CancelledError) as failure:
        # A type of the SDK's own, such as WorkerShutdown, is no public code, and becomes InternalError.
        reason = JobError.of(reason_for(failure).exception())
        return await _despite_cancellation(end(Job, Ending(ticket=ticket, error=reason)))


async def _despite_cancellation[T](step: Awaitable[T]) -> T:
    """A run that left its job unfinished would have it resumed by the sweep, and signed after all."""
    task = asyncio.ensure_future(step)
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


def _show(job: Job, searchable: bool) -> None:
    """Let operators find the job in the Temporal UI. An update is dear, so it names only what changed."""
    shown = workflow.info().typed_search_attributes
    updates = []
    for name, value in keywords_of(job).items():
        key = SearchAttributeKey.for_keyword(name)
        current = shown.get(key)
        if current != value and (searchable or current):  # One that is shown must exist.
            updates.append(key.value_set(value))
    if updates:
        workflow.upsert_search_attributes(updates)


def _show_no_status() -> None:
    """For a run that closes without learning how its job ends."""
    key = SearchAttributeKey.for_keyword(SEARCH_ATTRIBUTES["status"])
    if workflow.info().typed_search_attributes.get(key):
        workflow.upsert_search_attributes([key.value_unset()])
