"""`IssueBatch` feeds a batch's groups to `IssueGroup`, which takes each step once for all its contracts.

Their histories hold ids only, so an erasure can spare them.
"""

import asyncio
from collections.abc import Iterator
from contextlib import suppress

from temporalio import workflow
from temporalio.exceptions import ActivityError, ChildWorkflowError, WorkflowAlreadyStartedError

from engross.schemas.batches import GROUPS_QUEUE, BatchReference, Group, GroupClaim
from engross.schemas.runs import Run, Ticket
from engross.workflows.steps import FOR_EVER, step

_GROUPS_AT_ONCE = 3
"""Enough to keep workers busy while a group waits for the stores, and few enough that a stop is soon felt."""


@workflow.defn(name="IssueBatch", failure_exception_types=[TypeError, ValueError])
class IssueBatch:
    @workflow.run
    async def run(self, batch: BatchReference) -> None:
        try:
            numbers = await plan_batch(batch)
            groups = (Group(school=batch.school, batch_id=batch.batch_id, number=each) for each in numbers)
            await asyncio.gather(*(_issue_in_turn(groups) for _ in range(_GROUPS_AT_ONCE)))
        except ActivityError, asyncio.CancelledError:
            if workflow.cancellation_reason() is None:
                raise
        if workflow.cancellation_reason() is not None:
            await stop_batch(batch)  # Or else the sweep would start it again.
            raise asyncio.CancelledError
        if numbers:
            workflow.continue_as_new(batch.model_copy(update={"after": numbers[-1]}))


async def _issue_in_turn(groups: Iterator[Group]) -> None:
    for group in groups:
        # The sweep sees to the jobs of a group that is terminated, and an earlier run to one that it began.
        with suppress(ChildWorkflowError, WorkflowAlreadyStartedError):
            goes_on = await workflow.execute_child_workflow(
                IssueGroup.run,
                group,
                id=group.workflow_id,
                task_queue=GROUPS_QUEUE,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
                cancellation_type=workflow.ChildWorkflowCancellationType.ABANDON,
            )
            if not goes_on:
                return
        if workflow.cancellation_reason() is not None:
            return


@workflow.defn(name="IssueGroup", failure_exception_types=[TypeError, ValueError])
class IssueGroup:
    @workflow.run
    async def run(self, group: Group) -> bool:
        """False if the batch has been stopped. A job that drops out of a step goes on alone."""
        info = workflow.info()
        run = Run(workflow_id=info.workflow_id, first_run_id=info.first_execution_run_id)
        claim, released = None, []
        with suppress(ActivityError, asyncio.CancelledError):
            claim = await admit_group(group, run)
            tickets = claim.tickets if claim else []
            for take in (render_group, measure_group, sign_group, audit_group):
                tickets = tickets and await take(tickets)
            released = tickets
        if claim is None or len(released) < claim.unfinished:
            await disband_group(group, run)
        return claim is not None


@step("plan_batch", timeout=60, attempts=FOR_EVER, first_pause=0.25, longest_pause=60)
async def plan_batch(batch: BatchReference) -> list[int]:
    """Choose the next groups, or wait for the last jobs"""


@step("stop_batch", timeout=30, attempts=FOR_EVER)
async def stop_batch(batch: BatchReference) -> None:
    """Record that the batch is stopped"""


@step("admit_group", timeout=120, attempts=FOR_EVER)
async def admit_group(group: Group, run: Run) -> GroupClaim | None:
    """Record the group's jobs and own them"""


# Each returns the tickets of the jobs that it has done. Twelve attempts outlast an outage of two minutes.
@step("render_group", timeout=600, attempts=12)
async def render_group(tickets: list[Ticket]) -> list[Ticket]:
    """Draw the PDFs and commit their digests"""


@step("measure_group", timeout=600, attempts=12)
async def measure_group(tickets: list[Ticket]) -> list[Ticket]:
    """Read the PDFs back and check their layout"""


@step("sign_group", timeout=600, attempts=12)
async def sign_group(tickets: list[Ticket]) -> list[Ticket]:
    """Sign the recorded bytes"""


@step("audit_group", timeout=60, attempts=12)
async def audit_group(tickets: list[Ticket]) -> list[Ticket]:
    """Append the audit entries and release the contracts"""


@step("disband_group", timeout=120, attempts=FOR_EVER)
async def disband_group(group: Group, run: Run) -> None:
    """Start a run of its own for each job that is left"""
