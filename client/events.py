"""A school's completion events."""

from engross import temporal
from engross.client.context import Context
from engross.client.contracts import check_page_size
from engross.schemas.events import Delivery, Event, EventReference


class Events:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._school = context.school

    async def list(
        self, status: Delivery | None = None, *, limit: int = 50, before: str | None = None
    ) -> list[Event]:
        """Newest first. For the next page, give the last event's id as `before`."""
        check_page_size(limit)
        return await self._context.stored(
            lambda stores: stores.events.page(self._school, status, limit, before)
        )

    async def resend(self, event_id: str) -> Event:
        """Send the event again now, with the same id and body, to the webhook that the school has now."""
        reference = EventReference(school=self._school, event_id=event_id)
        client = await self._context.temporal()
        event = await self._context.stored(lambda stores: stores.events.mark(reference, "pending"))
        await temporal.events.start_delivery(client, reference, at_once=True)
        return event

    async def secret(self) -> str:
        """What the receiver checks signatures with. It changes when the webhook's URL does."""
        return (await self._context.stored(lambda stores: stores.events.webhook(self._school))).secret
