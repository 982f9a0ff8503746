"""Waking a contract's `CollectSignatures`, which starts it if none is running."""

import asyncio
from typing import TYPE_CHECKING, NoReturn

import structlog
from temporalio.client import Client
from temporalio.common import Priority

from engross.schemas.contracts import JobReference
from engross.schemas.errors import shareable
from engross.schemas.parties import PARTIES_QUEUE, workflow_id
from engross.temporal.client import PATIENCE, reachable
from engross.workflows.parties import CollectSignatures

if TYPE_CHECKING:
    from engross.storage.stores import Stores

_PAGE = 100
_PAUSE_SECONDS = 1
_PAUSE_AFTER_ERROR_SECONDS = 5

log = structlog.get_logger()


async def wake(client: Client, school: str, job_id: str) -> None:
    with reachable():
        await client.start_workflow(
            CollectSignatures.run,
            JobReference(school=school, job_id=job_id),
            id=workflow_id(school, job_id),
            task_queue=PARTIES_QUEUE,
            start_signal=CollectSignatures.wake.__name__,
            priority=Priority(fairness_key=school),
            rpc_timeout=PATIENCE,
        )


async def wake_overdue(client: Client, stores: Stores) -> NoReturn:
    """Every worker does this. It finds contracts that were just released, and runs that are late or lost."""
    while True:
        try:
            overdue = await stores.run(stores.agendas.overdue, _PAGE)
            for each in overdue:
                await wake(client, each.school, each.job_id)
                await stores.run(stores.agendas.note_woken, each)
        except Exception as error:
            log.warning("parties are waiting", error=str(shareable(error)))
            await asyncio.sleep(_PAUSE_AFTER_ERROR_SECONDS)
        else:
            await asyncio.sleep(0 if len(overdue) == _PAGE else _PAUSE_SECONDS)
