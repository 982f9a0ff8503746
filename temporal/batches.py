"""Making sure that a running batch has its workflow."""

from contextlib import suppress

from temporalio.client import Client
from temporalio.common import Priority
from temporalio.exceptions import WorkflowAlreadyStartedError

from engross.schemas.batches import GROUPS_QUEUE, BatchReference
from engross.temporal.client import PATIENCE, reachable
from engross.workflows.batches import IssueBatch


async def ensure_run(client: Client, batch: BatchReference) -> bool:
    """Whether it had none."""
    with reachable(), suppress(WorkflowAlreadyStartedError):
        await client.start_workflow(
            IssueBatch.run,
            batch,
            id=batch.workflow_id,
            task_queue=GROUPS_QUEUE,
            priority=Priority(fairness_key=batch.school),  # Its groups and their steps inherit this.
            rpc_timeout=PATIENCE,
        )
        return True
    return False
