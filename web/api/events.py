"""Completion events: seeing what was sent, and sending it again."""

from fastapi import APIRouter

from engross.schemas.events import Delivery, Event
from engross.web.access import Operator
from engross.web.api.paging import Cursor, Limit, Page

router = APIRouter(prefix="/v1/events", tags=["Events"])


@router.get("")
async def list_events(
    visitor: Operator, status: Delivery | None = None, limit: Limit = 50, cursor: Cursor = None
) -> Page[Event]:
    """The events for the school's webhook, newest first."""
    events = await visitor.engross.events.list(status, limit=limit, before=cursor)
    return Page[Event].of(events, limit, lambda event: event.event_id)


@router.post("/{event_id}/resend", status_code=202)
async def send_an_event_again(visitor: Operator, event_id: str) -> Event:
    """Sends the same id and body to the webhook that the school has now."""
    return await visitor.engross.events.resend(event_id)
