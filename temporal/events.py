"""Handing events from the outbox to Temporal. No contract waits for this."""

import asyncio
from typing import NoReturn

import structlog
from temporalio.client import Client
from temporalio.common import Priority, WorkflowIDConflictPolicy

from engross.schemas.errors import shareable
from engross.schemas.events import EVENTS_QUEUE, EventReference
from engross.storage.stores import Stores
from engross.temporal.client import PATIENCE, reachable
from engross.temporal.contracts import current_run
from engross.workflows.events import DeliverEvent

_PAGE = 100
_PAUSE_SECONDS = 0.5
_PAUSE_AFTER_ERROR_SECONDS = 5

log = structlog.get_logger()


async def start_delivery(client: Client, event: EventReference, *, at_once: bool = False) -> None:
    """`at_once` replaces a delivery that is waiting for its next attempt."""
    policy = WorkflowIDConflictPolicy
    with reachable():
        await client.start_workflow(
            DeliverEvent.run,
            event,
            id=_workflow_id(event),
            task_queue=EVENTS_QUEUE,
            id_conflict_policy=policy.TERMINATE_EXISTING if at_once else policy.USE_EXISTING,
            priority=Priority(fairness_key=event.school),
            rpc_timeout=PATIENCE,
        )


async def resume_lost(client: Client, stores: Stores) -> int:
    """Start again the deliveries whose workflow was terminated or lost, and count them."""
    with reachable():
        running = await client.count_workflows(
            "WorkflowType = 'DeliverEvent' AND ExecutionStatus = 'Running'"
        )
    # A dead receiver leaves thousands waiting for days. While the counts agree, none needs a look.
    if running.count >= await stores.run(stores.events.count, "sending"):
        return 0
    resumed, after = 0, ""
    while page := await stores.run(stores.events.oldest, "sending", _PAGE, after):
        for event in page:
            if not await current_run(client, _workflow_id(event)):
                await stores.run(stores.events.shift, event, "sending", "pending")
                resumed += 1
        after = page[-1].event_id
    return resumed


def _workflow_id(event: EventReference) -> str:
    return f"event/{event.school}/{event.event_id}"


async def dispatch(client: Client, stores: Stores) -> NoReturn:
    """Every worker does this. When two meet, the event may be sent twice, under its one id."""
    while True:
        try:
            pending = await stores.run(stores.events.oldest, "pending", _PAGE)
            for event in pending:
                await start_delivery(client, event)
                await stores.run(stores.events.shift, event, "pending", "sending")
        except Exception as error:
            log.warning("events are waiting", error=str(shareable(error)))
            await asyncio.sleep(_PAUSE_AFTER_ERROR_SECONDS)
        else:
            await asyncio.sleep(0 if len(pending) == _PAGE else _PAUSE_SECONDS)
