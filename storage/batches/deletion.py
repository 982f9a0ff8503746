"""Deleting batches: on request, when a later check replaces one, and when their time is up."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, timedelta

from sqlalchemy import Connection, delete, exists
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from engross.schemas.batches import BatchRecord, BatchState
from engross.schemas.errors import Cancelled, NotAllowed, NotFound
from engross.schemas.jobs import JobError
from engross.schemas.schools import School
from engross.storage import audit
from engross.storage.batches.items import GROUP_SIZE, ITS_JOB
from engross.storage.batches.records import find, record_of
from engross.storage.blobs.retention import FOR_EVER, is_held
from engross.storage.contracts import amendments
from engross.storage.database import Database
from engross.storage.queries import fetch
from engross.storage.tables import BatchItemRow, BatchRow, JobRow

MAX_UNSTARTED = 20
"""Checked sheets that a school keeps. A further one takes the place of the oldest."""
_UNSTARTED = timedelta(days=1)


class BatchDeletion:
    def __init__(self, database: Database) -> None:
        self._database = database

    def delete(
        self, school: str, batch_id: str, actor: str = audit.SERVICE, *, only_if: BatchState | None = None
    ) -> None:
        """The record and its items. Jobs that only its stop held back are cancelled, and the others stay."""
        while True:
            with self._database.write() as connection:
                batch = find(connection, school, batch_id, lock=True, unless=None)
                if batch.state == "running" or only_if not in (None, batch.state):
                    raise NotAllowed(f"Batch {batch_id} is {batch.state}. Stop it first.")
                if is_held(connection, school):
                    raise NotAllowed(f"School {school} is under a legal hold, so nothing was deleted.")
                held_back = _held_back(connection, batch) if batch.state == "stopped" else []
                for job in held_back:  # Or else the sweep would start them.
                    amendments.stop(connection, job, JobError.of(Cancelled("Its batch was deleted.")), actor)
                if not held_back:
                    connection.execute(delete(BatchItemRow).filter_by(batch_id=batch_id))
                    connection.execute(delete(BatchRow).filter_by(batch_id=batch_id))
                    return

    def discard_earlier_checks(self, batch: BatchRecord) -> None:
        """Delete what the same person checked under this sheet's name and term, and any past the limit."""

        def source(each: BatchRecord) -> tuple[object, ...]:
            return each.actor, each.template, each.sheet, each.options and each.options.term

        query = select(BatchRow).filter_by(school=batch.school, state="checked")
        query = query.where(BatchRow.batch_id < batch.batch_id, col(BatchRow.options).is_not(None))
        with self._database.read() as connection:
            earlier = map(record_of, fetch(connection, query.order_by(col(BatchRow.batch_id).desc())))
        kept = 1
        for each in earlier:
            if source(each) != source(batch) and kept < MAX_UNSTARTED:
                kept += 1
                continue
            with suppress(NotAllowed, NotFound):
                self.delete(batch.school, each.batch_id, only_if="checked")

    def expire(self, schools: Sequence[School], limit: int, at: datetime) -> int:
        """Delete batches that nobody started in a day, and those past the period for which data is kept."""
        created, due = col(BatchRow.created_at), []
        with self._database.read() as connection:
            for school in (school for school in schools if not school.settings.legal_hold):
                kept = timedelta(min(school.settings.keep_input_days or FOR_EVER, FOR_EVER))
                is_unstarted = col(BatchRow.state).in_(["reading", "checked"]) & (created <= at - _UNSTARTED)
                query = select(BatchRow).where(BatchRow.school == school.slug, BatchRow.state != "running")
                due += fetch(connection, query.where(is_unstarted | (created <= at - kept)).limit(limit))
        for batch in due:
            with suppress(NotAllowed, NotFound):
                self.delete(batch.school, batch.batch_id, only_if=batch.state)
        return len(due)


def _held_back(connection: Connection, batch: BatchRow) -> list[JobRow]:
    """Locks some of the jobs that the batch made, that no run has taken, and that no other batch wants."""
    other = aliased(BatchItemRow)
    is_wanted = exists().where(
        col(other.school) == JobRow.school,
        col(other.key) == JobRow.key,
        col(other.batch_id) != batch.batch_id,
        col(other.batch_id) == BatchRow.batch_id,
        col(BatchRow.state).in_(["running", "stopped"]),
    )
    query = select(JobRow).filter_by(status="queued", owner_run_id=None).join(BatchItemRow, ITS_JOB)
    query = query.where(BatchItemRow.batch_id == batch.batch_id, col(JobRow.admitted_at) >= batch.created_at)
    return fetch(
        connection, query.where(~is_wanted).limit(GROUP_SIZE).with_for_update(key_share=True, of=JobRow)
    )
