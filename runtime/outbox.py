"""Handing events from the outbox to Temporal. No contract waits for this."""

import asyncio
from typing import NoReturn

import structlog
from temporalio.client import Client
from temporalio.common import Priority, WorkflowIDConflictPolicy

from engross.runtime.temporal import PATIENCE, reachable
from engross.schemas.errors import shareable
from engross.schemas.events import EVENTS_QUEUE, EventReference
from engross.storage.events import Events

_PAGE = 100
_PAUSE_SECONDS = 0.5
_PAUSE_AFTER_ERROR_SECONDS = 5

log = structlog.get_logger()


async def start_delivery(client: Client, event: EventReference, *, at_once: bool = False) -> None:
    """`at_once` replaces a delivery that is waiting for its next attempt."""
    policy = WorkflowIDConflictPolicy
    with reachable():
        await client.start_workflow(
            "DeliverEvent",
            event,
            id=f"event/{event.school}/{event.event_id}",
            task_queue=EVENTS_QUEUE,
            id_conflict_policy=policy.TERMINATE_EXISTING if at_once else policy.USE_EXISTING,
            priority=Priority(fairness_key=event.school),
            rpc_timeout=PATIENCE,
        )


async def dispatch(client: Client, events: Events) -> NoReturn:
    """Every worker does this. When two meet, the event may be sent twice, under its one id."""
    while True:
        try:
            pending = await asyncio.to_thread(events.pending, _PAGE)
            for event in pending:
                await start_delivery(client, event)
                await asyncio.to_thread(events.mark_taken_up, event)
        except Exception as error:
            log.warning("events are waiting", error=str(shareable(error)))
            await asyncio.sleep(_PAUSE_AFTER_ERROR_SECONDS)
        else:
            await asyncio.sleep(0 if len(pending) == _PAGE else _PAUSE_SECONDS)
