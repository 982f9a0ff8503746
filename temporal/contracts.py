"""Making sure that an admitted job has a workflow run, and waiting for it."""

import asyncio
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from temporalio.client import (
    Client,
    WorkflowExecutionDescription,
    WorkflowExecutionStatus,
    WorkflowFailureError,
)
from temporalio.common import Priority, SearchAttributeKey, SearchAttributePair, TypedSearchAttributes
from temporalio.exceptions import WorkflowAlreadyStartedError
from temporalio.service import RPCError, RPCStatusCode

from engross.schemas.batches import GROUP_PREFIX
from engross.schemas.contracts import JobReference
from engross.schemas.digests import short
from engross.schemas.errors import EngrossError
from engross.schemas.jobs import Job
from engross.schemas.runs import CONTRACTS_QUEUE, Run, workflow_id
from engross.temporal.client import PATIENCE, error_of, raw, reachable, unless_gone
from engross.workflows import search_attributes
from engross.workflows.contracts import IssueContract

BULK_PRIORITY = 4
"""Temporal serves 1 first and 5 last, and gives 3 to a workflow that names none."""


class Carrier(NamedTuple):
    workflow_id: str
    is_new: bool


async def is_running(client: Client, run: Run) -> bool:
    """Raises `Unavailable` when Temporal cannot say, which never means that the run is lost."""
    current = await current_run(client, run.workflow_id)
    return current is not None and current.raw_info.first_run_id == run.first_run_id


async def ensure_run(client: Client, job: Job, owner: Run | None, *, bulk: bool = False) -> Carrier:
    """Find a workflow that will see the unfinished job to its end, or start one."""
    if owner and job.status == "running" and await is_running(client, owner):
        return Carrier(owner.workflow_id, is_new=False)
    usual_id = workflow_id(job.school, job.key)
    if await _start(client, job, usual_id, bulk):
        return Carrier(usual_id, is_new=True)
    current = await current_run(client, usual_id)
    if current is None:
        return Carrier(usual_id, await _start(client, job, usual_id, bulk))
    is_former_owner = owner is not None and current.raw_info.first_run_id == owner.first_run_id
    if await current.memo_value("job_id", None) == job.job_id and not is_former_owner:
        return Carrier(usual_id, is_new=False)
    # The usual id is held by another request's run, or by one that is about to close.
    spare_id = workflow_id(job.school, job.job_id)
    return Carrier(spare_id, await _start(client, job, spare_id, bulk))


async def _start(client: Client, job: Job, name: str, bulk: bool) -> bool:
    """False if a workflow of that id is running."""

    async def start(attributes: Mapping[SearchAttributeKey[str], str]) -> None:
        await client.start_workflow(
            IssueContract.run,
            raw(client, JobReference(school=job.school, job_id=job.job_id)),
            id=name,
            task_queue=CONTRACTS_QUEUE,
            memo={"job_id": job.job_id},
            search_attributes=TypedSearchAttributes(
                [SearchAttributePair(*pair) for pair in attributes.items()]
            ),
            static_summary=f"{job.template}@{short(job.template_version)} for {job.school}",
            priority=Priority(priority_key=BULK_PRIORITY if bulk else None, fairness_key=job.school),
            rpc_timeout=PATIENCE,
        )

    with reachable(), suppress(WorkflowAlreadyStartedError):
        try:
            await start(search_attributes.of(job))
        except RPCError as error:
            if error.status != RPCStatusCode.INVALID_ARGUMENT:
                raise
            await start({})  # No worker has registered them, and perhaps none may.
        return True
    return False


async def current_run(client: Client, name: str) -> WorkflowExecutionDescription | None:
    with reachable(), unless_gone():
        current = await client.get_workflow_handle(name).describe(rpc_timeout=PATIENCE)
        return current if current.status == WorkflowExecutionStatus.RUNNING else None
    return None


async def watch(client: Client, name: str, seconds: float) -> Job | EngrossError | None:
    """Wait a while for a workflow to close, if there is one. Returns its job's record, or its error."""
    try:
        with reachable(), unless_gone(), suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                if not name.startswith(GROUP_PREFIX):
                    return await client.get_workflow_handle_for(IssueContract.run, name).result()
                await client.get_workflow_handle(name).result()
    except WorkflowFailureError as failure:
        return error_of(failure)
    return None
