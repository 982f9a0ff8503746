"""Making sure that an admitted job has a workflow run, and waiting for it."""

import asyncio
from contextlib import suppress
from functools import partial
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

from engross.runtime.temporal import PATIENCE, error_of, reachable, unless_gone
from engross.schemas.digests import short
from engross.schemas.errors import EngrossError
from engross.schemas.jobs import Job
from engross.schemas.requests import JobReference
from engross.schemas.steps import CONTRACTS_QUEUE, Run, keywords_of, workflow_id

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
    start = partial(
        client.start_workflow,
        "IssueContract",
        JobReference(school=job.school, job_id=job.job_id),
        id=name,
        task_queue=CONTRACTS_QUEUE,
        memo={"job_id": job.job_id},
        static_summary=f"{job.template}@{short(job.template_version)} for {job.school}",
        priority=Priority(priority_key=BULK_PRIORITY if bulk else None, fairness_key=job.school),
        rpc_timeout=PATIENCE,
    )
    with reachable(), suppress(WorkflowAlreadyStartedError):
        try:
            await start(search_attributes=search_attributes_of(job))
        except RPCError as error:
            if error.status != RPCStatusCode.INVALID_ARGUMENT:
                raise
            await start()  # No worker has registered them, and perhaps none may.
        return True
    return False


def search_attributes_of(job: Job) -> TypedSearchAttributes:
    keywords = keywords_of(job).items()
    return TypedSearchAttributes(
        [SearchAttributePair(SearchAttributeKey.for_keyword(k), v) for k, v in keywords]
    )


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
                job: Job = await client.get_workflow_handle(name, result_type=Job).result()
                return job
    except WorkflowFailureError as failure:
        return error_of(failure)
    return None
