"""Having a worker do one short piece of work, and waiting for it."""

import asyncio
from contextlib import suppress
from datetime import timedelta
from pathlib import Path
from typing import Any
from uuid import uuid4

from temporalio.client import Client, WorkflowFailureError
from temporalio.common import Priority

from engross.runtime.request_files import RequestFiles
from engross.runtime.temporal import PATIENCE, error_of, reachable
from engross.schemas.errors import Unavailable
from engross.schemas.steps import CONTRACTS_QUEUE

PICK_UP_SECONDS = 30.0
_LONGEST = timedelta(minutes=5)
_UNTOUCHED_HISTORY = 2
"""A run has this many events until a worker takes it up."""


async def run_errand(client: Client, home: Path, workflow: str, argument: object, *name: str) -> Any:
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
                return await asyncio.wait_for(run.result(), PICK_UP_SECONDS)
            if (await run.describe(rpc_timeout=PATIENCE)).history_length <= _UNTOUCHED_HISTORY:
                await run.terminate(rpc_timeout=PATIENCE)
            return await run.result()
        except WorkflowFailureError as failure:
            raise error_of(failure) or Unavailable(
                "No worker did this in time, and only a worker holds the key. Run `engross worker`."
            ) from None
