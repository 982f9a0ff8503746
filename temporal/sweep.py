"""The Temporal schedule that starts the sweep."""

from contextlib import suppress
from datetime import timedelta

from temporalio.client import (
    Client,
    Schedule,
    ScheduleActionStartWorkflow,
    ScheduleAlreadyRunningError,
    ScheduleIntervalSpec,
    SchedulePolicy,
    ScheduleSpec,
)

from engross.schemas.runs import CONTRACTS_QUEUE
from engross.temporal.client import PATIENCE, reachable
from engross.workflows.sweep import Sweep

SCHEDULE_ID = "engross-sweep"
_INTERVAL = timedelta(minutes=1)


async def schedule_sweep(client: Client) -> None:
    """A schedule that exists is left alone, so that an operator's changes to it last."""
    schedule = Schedule(
        action=ScheduleActionStartWorkflow(Sweep.run, id="sweep", task_queue=CONTRACTS_QUEUE),
        spec=ScheduleSpec(intervals=[ScheduleIntervalSpec(every=_INTERVAL)]),
        # After a stop, one sweep makes up for all that were missed.
        policy=SchedulePolicy(catchup_window=_INTERVAL),
    )
    with reachable(), suppress(ScheduleAlreadyRunningError):
        await client.create_schedule(SCHEDULE_ID, schedule, rpc_timeout=PATIENCE)
