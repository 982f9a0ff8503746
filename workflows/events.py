"""`DeliverEvent`: send one event to its school's webhook, for as long as that may take."""

from temporalio import workflow
from temporalio.exceptions import ActivityError

from engross.schemas.events import Event, EventReference
from engross.workflows.steps import FOR_EVER, Step, failure_of, reason_for

# Pauses grow to an hour, so these attempts span about three days.
deliver = Step("deliver", "Send the event", timeout=40, attempts=84, first_pause=2, longest_pause=3600)
give_up = Step("give_up", "Record that the event was not delivered", timeout=30, attempts=FOR_EVER)


@workflow.defn(failure_exception_types=[TypeError, ValueError])
class DeliverEvent:
    @workflow.run
    async def run(self, event: EventReference) -> Event:
        try:
            return await deliver(Event, event)
        except ActivityError as failure:
            await give_up(Event, event)
            raise failure_of(reason_for(failure)) from None
