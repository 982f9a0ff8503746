"""Having a worker sign a bundle or a checkpoint, and waiting for it."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from uuid import uuid4

from temporalio.client import Client, WorkflowFailureError
from temporalio.common import Priority
from temporalio.types import MethodAsyncSingleParam

from engross.embedded.request_files import RequestFiles
from engross.schemas.contracts import JobReference
from engross.schemas.errors import Unavailable
from engross.schemas.runs import CONTRACTS_QUEUE
from engross.temporal.client import PATIENCE, error_of, reachable
from engross.workflows.evidence import SignCheckpoint, WriteEvidence

PICK_UP_SECONDS = 30.0
_LONGEST = timedelta(minutes=5)
_UNTOUCHED_HISTORY = 2
"""A run has this many events until a worker takes it up."""


async def write_bundle(client: Client, home: Path, contract: JobReference) -> str:
    """The digest under which the bundle waits in the blob store."""
    name = "evidence", contract.school, contract.job_id
    return await _execute(client, home, WriteEvidence.run, contract, name)


async def sign_checkpoint(
    client: Client, home: Path, school: str, *, pick_up_seconds: float = PICK_UP_SECONDS
) -> int:
    """The length at which a checkpoint is now stored."""
    return await _execute(client, home, SignCheckpoint.run, school, ("checkpoint", school), pick_up_seconds)


async def _execute[Workflow, Argument, Result](
    client: Client,
    home: Path,
    workflow: MethodAsyncSingleParam[Workflow, Argument, Result],
    argument: Argument,
    name: tuple[str, ...],
    pick_up_seconds: float = PICK_UP_SECONDS,
) -> Result:
    """Raises the error that the work ended in, or `Unavailable` if no worker did it in time."""
    with reachable(), RequestFiles(home).asking_for(*name):
        run = await client.start_workflow(
            workflow,
            argument,
            id="/".join([*name, str(uuid4())]),
            task_queue=CONTRACTS_QUEUE,
            execution_timeout=_LONGEST,
            priority=Priority(priority_key=1),  # Someone is waiting, so it goes ahead of a backlog.
            rpc_timeout=PATIENCE,
        )
        try:
            with suppress(TimeoutError):
                return await asyncio.wait_for(run.result(), pick_up_seconds)
            if (await run.describe(rpc_timeout=PATIENCE)).history_length <= _UNTOUCHED_HISTORY:
                await run.terminate(rpc_timeout=PATIENCE)
            return await run.result()
        except WorkflowFailureError as failure:
            raise error_of(failure) or Unavailable(
                "No worker did this in time, and only a worker holds the key. Run `engross worker`."
            ) from None
