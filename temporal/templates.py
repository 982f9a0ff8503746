"""Starting the workflows that commit and preview template versions."""

import asyncio
from contextlib import suppress

from temporalio.client import Client, WorkflowFailureError
from temporalio.common import Priority, WorkflowIDConflictPolicy
from temporalio.exceptions import WorkflowAlreadyStartedError

from engross.documents import content
from engross.schemas.errors import Cancelled, Unavailable
from engross.schemas.runs import CONTRACTS_QUEUE, PREVIEWS_QUEUE
from engross.schemas.templates import Commit, Version, VersionId
from engross.temporal.client import PATIENCE, error_of, raw, reachable
from engross.workflows.previews import PreviewVersion
from engross.workflows.templates import CommitTemplate

COMMIT_SECONDS = 60


async def commit(client: Client, request: Commit) -> Version:
    """Waits for the commit, and not for its preview."""
    school = request.caller.school
    try:
        with reachable():
            run = await client.start_workflow(
                CommitTemplate.run,
                raw(client, request),
                id=f"commit/{school}/{content.version_of(request.manifest)}",
                task_queue=CONTRACTS_QUEUE,
                id_conflict_policy=WorkflowIDConflictPolicy.USE_EXISTING,
                priority=Priority(fairness_key=school),
                rpc_timeout=PATIENCE,
            )
            return await asyncio.wait_for(run.result(), COMMIT_SECONDS)
    except TimeoutError:
        raise Unavailable(
            f"No worker took up the commit in {COMMIT_SECONDS} s. It waits for one: run `engross worker`."
        ) from None
    except WorkflowFailureError as failure:
        raise error_of(failure) or Cancelled("The commit's workflow was stopped. Commit again.") from None


async def start_preview(client: Client, ids: VersionId) -> bool:
    """False if it is under way already."""
    with reachable(), suppress(WorkflowAlreadyStartedError):
        await client.start_workflow(
            PreviewVersion.run,
            raw(client, ids),
            id=ids.preview_workflow_id,
            task_queue=PREVIEWS_QUEUE,
            priority=Priority(fairness_key=ids.school),
            rpc_timeout=PATIENCE,
        )
        return True
    return False
