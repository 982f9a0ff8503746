"""`DeliverEvent`: send one event to its school's webhook, for as long as that may take."""

from temporalio import workflow
from temporalio.exceptions import ActivityError

from engross.schemas.events import Event, EventReference
from engross.workflows.steps import FOR_EVER, failure_of, reason_for, step


@workflow.defn(name="DeliverEvent", failure_exception_types=[TypeError, ValueError])
class DeliverEvent:
    @workflow.run
    async def run(self, event: EventReference) -> Event:
        try:
            return await deliver(event)
        except ActivityError as failure:
            await give_up(event)
            raise failure_of(reason_for(failure)) from None


# Pauses grow to an hour, so these attempts span about three days.
@step("deliver", timeout=40, attempts=84, first_pause=2, longest_pause=3600)
async def deliver(event: EventReference) -> Event:
    """Send the event"""


@step("give_up", timeout=30, attempts=FOR_EVER)
async def give_up(event: EventReference) -> Event:
    """Record that the event was not delivered"""
