"""A batch's record, and the changes of its state."""

from collections.abc import Iterable

from sqlalchemy import Connection
from sqlmodel import col, select

from engross.schemas.base import new_id
from engross.schemas.batches import BatchRecord, BatchReference, BatchState
from engross.schemas.errors import EngrossError, NotFound
from engross.schemas.jobs import JobError
from engross.storage.batches.items import IS_PENDING, IS_UNADMITTED, BatchItems, NewItem, groups_with
from engross.storage.database import Database
from engross.storage.queries import add, change, fetch, fetch_first, fields_of
from engross.storage.tables import BatchRow
from engross.storage.templates.versions import require_approval


class Batches:
    def __init__(self, database: Database, items: BatchItems) -> None:
        self._database = database
        self._items = items

    def create(self, school: str, items: Iterable[NewItem], **fields: object) -> str:
        """It is `checked` once all its items are recorded."""
        with self._database.write() as connection:
            batch = add(
                connection, BatchRow, batch_id=new_id("batch"), school=school, state="reading", **fields
            )
        self._items.add(batch, items)
        with self._database.write() as connection:
            return change(connection, BatchRow, batch, state="checked").batch_id

    def get(self, school: str, batch_id: str) -> BatchRecord:
        """Without its progress."""
        with self._database.read() as connection:
            return record_of(find(connection, school, batch_id))

    def page(self, school: str, limit: int, before: str | None) -> list[BatchRecord]:
        """Newest first."""
        query = select(BatchRow).where(BatchRow.school == school, BatchRow.state != "reading")
        if before:
            query = query.where(BatchRow.batch_id < before)
        with self._database.read() as connection:
            return list(
                map(record_of, fetch(connection, query.order_by(col(BatchRow.batch_id).desc()).limit(limit)))
            )

    def start(self, school: str, batch_id: str, *, has_real_key: bool) -> BatchRecord:
        """Let a batch that is checked or stopped run. One with nothing left to issue is done at once."""
        if (record := self.get(school, batch_id)).invite:
            self.invite(school, batch_id, record.actor)
        with self._database.write() as connection:
            batch = find(connection, school, batch_id, lock=True)
            if groups_with(connection, batch_id, IS_UNADMITTED, 1):
                require_approval(connection, school, batch.template, batch.template_version)
            state = "running" if groups_with(connection, batch_id, IS_PENDING, 1) else "done"
            changes = {
                "needs_real_key": batch.needs_real_key or has_real_key,
                "error_code": None,
                "error_message": None,
            }
            return record_of(change(connection, BatchRow, batch, state=state, **changes))

    def invite(self, school: str, batch_id: str, actor: str) -> None:
        """Request invitations for the contracts that it has. Their groups' admission does so for the rest."""
        with self._database.write() as connection:
            change(connection, BatchRow, find(connection, school, batch_id, lock=True), invite=True)
        self._items.invite(school, batch_id, actor)

    def stop(self, school: str, batch_id: str, error: EngrossError | None = None) -> BatchRecord:
        """No more groups are begun. Those under way are finished."""
        with self._database.write() as connection:
            batch = find(connection, school, batch_id, lock=True)
            if batch.state == "running":
                reason = {"error_code": error.code, "error_message": str(error)} if error else {}
                batch = change(connection, BatchRow, batch, state="stopped", **reason)
            return record_of(batch)

    def settle(self, school: str, batch_id: str) -> BatchRecord:
        """The batch, which is marked done if it was started and nothing of it is pending."""
        with self._database.read() as connection:
            batch = find(connection, school, batch_id)
            if batch.state not in ("running", "stopped") or groups_with(
                connection, batch_id, IS_PENDING, 1, last=True
            ):
                return record_of(batch)
        with self._database.write() as connection:
            batch = find(connection, school, batch_id, lock=True)
            return record_of(change(connection, BatchRow, batch, state="done"))

    def running(self) -> list[BatchReference]:
        """Across schools."""
        with self._database.read() as connection:
            found = fetch(connection, select(BatchRow).filter_by(state="running"))
        return [BatchReference(school=batch.school, batch_id=batch.batch_id) for batch in found]

    def has_work(self, school: str, batch_id: str) -> bool:
        with self._database.read() as connection:
            return bool(groups_with(connection, find(connection, school, batch_id).batch_id, IS_PENDING, 1))

    def needs_real_key(self, school: str, batch_id: str) -> bool:
        with self._database.read() as connection:
            return find(connection, school, batch_id).needs_real_key


def find(
    connection: Connection,
    school: str,
    batch_id: str,
    *,
    lock: bool = False,
    unless: BatchState | None = "reading",
) -> BatchRow:
    query = select(BatchRow).filter_by(school=school, batch_id=batch_id)
    query = query.with_for_update(key_share=True) if lock else query
    batch = fetch_first(connection, query) if batch_id.isprintable() else None
    if batch is None or batch.state == unless:
        raise NotFound(f"School {school} has no batch {batch_id!r}. It may have been deleted.")
    return batch


def record_of(batch: BatchRow) -> BatchRecord:
    error = batch.error_code and JobError(code=batch.error_code, message=batch.error_message or "")
    shown = fields_of(batch, *(name for name in BatchRecord.model_fields if name in BatchRow.model_fields))
    return BatchRecord(**shown, error=error or None)
