"""Events in the life of a contract, sent to a school's webhook."""

from datetime import datetime
from typing import Literal

from engross.schemas.base import Result

EVENTS_QUEUE = "events"

EventType = Literal[
    "contract.signed",
    "contract.failed",
    "contract.voided",
    "contract.superseded",
    "contract.reminder_due",
    "contract.undeliverable",
    "contract.party_signed",
    "contract.completed",
    "contract.declined",
    "contract.expired",
    "contract.withdrawn",
]
Delivery = Literal["pending", "sending", "delivered", "failed"]


class Event(Result):
    event_id: str
    """The `webhook-id` header, the same each time that the event is sent."""
    school: str
    job_id: str
    type: EventType
    created_at: datetime
    status: Delivery
    last_error: str | None


class EventReference(Result):
    school: str
    event_id: str
