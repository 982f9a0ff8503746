"""The outbox of webhook events. An event is written in the transaction of the change that it tells of."""

import json
from base64 import b64encode
from collections.abc import Sequence
from typing import NamedTuple

from sqlalchemy import Connection, func, update
from sqlmodel import col, select

from engross.schemas.base import new_id, now
from engross.schemas.errors import NotFound
from engross.schemas.events import Delivery, Event, EventReference
from engross.storage.database import Database
from engross.storage.queries import add, change, fetch_first, fields_of
from engross.storage.schools import Schools, settings_of
from engross.storage.tables import EventRow, JobRow

_TOLD = ("job_id", "school", "key", "template", "template_version", "signed_digest", "error_code")


class Webhook(NamedTuple):
    url: str
    secret: str


class Events:
    def __init__(self, database: Database, schools: Schools) -> None:
        self._database = database
        self._schools = schools

    def webhook(self, school: str) -> Webhook:
        """The secret follows from the URL, so a former receiver cannot forge events to a new one."""
        url = self._schools.get(school).settings.webhook_url
        if url is None:
            raise NotFound(
                f"School {school} has no webhook. Set one with `engross school set --webhook-url`."
            )
        return Webhook(url, "whsec_" + b64encode(self._schools.keyed_hash(school, "webhook", url)).decode())

    def page(self, school: str, status: Delivery | None, limit: int, before: str | None) -> list[Event]:
        """Newest first."""
        query = select(EventRow).where(EventRow.school == school)
        if status:
            query = query.where(EventRow.status == status)
        if before:
            query = query.where(EventRow.event_id < before)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(col(EventRow.event_id).desc()).limit(limit))
            return [Event.model_validate(row) for row in rows]

    def oldest(self, status: Delivery, limit: int, after: str = "") -> list[EventReference]:
        """Across schools."""
        query = select(EventRow).where(EventRow.status == status, EventRow.event_id > after)
        with self._database.read() as connection:
            rows = connection.execute(query.order_by(EventRow.event_id).limit(limit))
            return [EventReference.model_validate(row) for row in rows]

    def body(self, event: EventReference) -> bytes:
        with self._database.read() as connection:
            return _find(connection, event).body

    def count(self, status: Delivery) -> int:
        with self._database.read() as connection:
            return connection.scalars(select(func.count()).where(EventRow.status == status)).one()

    def shift(self, event: EventReference, old: Delivery, new: Delivery) -> None:
        """The event's workflow may have been quicker, and then its status stays."""
        with self._database.write() as connection:
            connection.execute(
                update(EventRow).filter_by(event_id=event.event_id, status=old).values(status=new)
            )

    def mark(self, event: EventReference, status: Delivery, error: str | None = None) -> Event:
        """Without `error` the last one is kept, until the event is delivered."""
        with self._database.write() as connection:
            row = _find(connection, event, lock=True)
            if row.status != "delivered" or status == "pending":  # A late failure cannot undo a delivery.
                error = None if status == "delivered" else error or row.last_error
                row = change(connection, EventRow, row, status=status, last_error=error)
            return Event.model_validate(row)


def record_endings(connection: Connection, ended: Sequence[JobRow]) -> None:
    """Add the events of one school's jobs that were just signed or have just failed, if it has a webhook."""
    if settings_of(connection, ended[0].school).webhook_url:
        for job in ended:
            _add(connection, job, job.status)


def record(connection: Connection, job: JobRow, event: str, **details: object) -> None:
    """Add `contract.<event>`, if the job's school has a webhook."""
    if settings_of(connection, job.school).webhook_url:
        _add(connection, job, event, **details)


def _add(connection: Connection, job: JobRow, event: str, **details: object) -> None:
    kind = f"contract.{event}"
    body = {"type": kind, "timestamp": now().isoformat(), "data": fields_of(job, *_TOLD) | details}
    content = json.dumps(body, sort_keys=True).encode()
    about = fields_of(job, "school", "job_id")
    add(connection, EventRow, event_id=new_id("evt"), type=kind, body=content, **about)


def _find(connection: Connection, event: EventReference, *, lock: bool = False) -> EventRow:
    query = select(EventRow).filter_by(event_id=event.event_id, school=event.school)
    query = query.with_for_update() if lock else query
    row = fetch_first(connection, query) if event.event_id.isprintable() else None
    if row is None:
        raise NotFound(f"School {event.school} has no event {event.event_id!r}. See `engross event list`.")
    return row
