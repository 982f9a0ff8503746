"""Choosing a batch's next groups, and admitting their items."""

from collections.abc import Sequence

from sqlalchemy import Connection, bindparam, update
from sqlmodel import col, select

from engross.schemas import data
from engross.schemas.batches import BatchRecord, Group
from engross.schemas.digests import digest_of
from engross.schemas.errors import EngrossError, KeyConflict
from engross.schemas.jobs import Job
from engross.storage import parties
from engross.storage.batches.items import IS_PENDING, IS_UNADMITTED, groups_with, is_live
from engross.storage.batches.records import find, record_of
from engross.storage.contracts import jobs
from engross.storage.contracts.admission import Admission, CheckedRequest, Origin, Pin, Submission
from engross.storage.database import Database
from engross.storage.queries import fetch
from engross.storage.tables import BatchItemRow, BatchRow, JobRow

_SETTLE = update(BatchItemRow).filter_by(batch_id=bindparam("of_batch"), position=bindparam("at"))


class Groups:
    def __init__(self, database: Database, admission: Admission) -> None:
        self._database = database
        self._admission = admission

    def plan(self, batch_id: str, after: int, limit: int) -> list[int]:
        """The next groups with work left. After the last, any that a stop kept from being admitted."""
        is_next = col(BatchItemRow.group_number) > after
        with self._database.read() as connection:
            return groups_with(connection, batch_id, IS_PENDING & is_next, limit) or groups_with(
                connection, batch_id, IS_UNADMITTED, limit
            )

    def last_unadmitted(self, batch_id: str, before: int | None = None) -> int | None:
        """The number of the last group that has items without a job."""
        which = IS_UNADMITTED if before is None else IS_UNADMITTED & (col(BatchItemRow.group_number) < before)
        with self._database.read() as connection:
            return next(iter(groups_with(connection, batch_id, which, 1, last=True)), None)

    def holding(self, waiting: Sequence[Job]) -> dict[str, BatchRecord]:
        """By job id, the batch that has admitted a job which has never run, and will put it in a group."""
        held: dict[str, BatchRecord] = {}
        fresh = [job for job in waiting if not job.attempts]
        with self._database.read() as connection:
            for school in {job.school for job in fresh}:
                query = select(BatchItemRow.job_id, BatchItemRow.batch_id).filter_by(school=school)
                query = query.where(col(BatchItemRow.key).in_([job.key for job in fresh]))
                found = connection.execute(query.order_by(BatchItemRow.batch_id)).all()
                batches = {
                    name: record_of(find(connection, school, name, unless=None))
                    for name in {row[1] for row in found}
                }
                held |= {
                    job: batches[name] for job, name in found if batches[name].state in ("running", "stopped")
                }
        return {job.job_id: held[job.job_id] for job in fresh if job.job_id in held}

    def job_ids(self, group: Group) -> list[str]:
        with self._database.read() as connection:
            return [item.job_id for item in _items_of(connection, group) if item.job_id and not item.verdict]

    def admit(self, group: Group) -> None:
        """Give each item of the group its job, or its refusal. Safe to repeat, and to race."""
        with self._database.read() as connection:
            batch = find(connection, group.school, group.batch_id)
            items = [item for item in _items_of(connection, group) if item.data is not None]
        if not items:
            return
        version = batch.template_version
        pin = Pin(batch.school, batch.template, version if batch.is_pinned else None, lambda: version)
        submissions = [
            Submission(item.key, data.parse(raw), [raw], occurrence=item.occurrence)
            for item in items
            if (raw := item.data)
        ]
        checked = self._admission.check_all(pin, submissions, Origin(batch.actor, batch.needs_real_key))
        bound = iter(self._admission.bind_all([each for each in checked if isinstance(each, CheckedRequest)]))
        results = [each if isinstance(each, EngrossError) else next(bound) for each in checked]
        with self._database.write() as connection:
            results = [_or_its_twin(connection, batch, *each) for each in zip(items, results, strict=True)]
            if find(connection, batch.school, batch.batch_id, lock=True).invite:
                current = (
                    jobs.corrections(connection, job)[-1] for job in results if isinstance(job, JobRow)
                )
                parties.request_invitations(connection, list(filter(is_live, current)), batch.actor)
            changes = [
                {"of_batch": batch.batch_id, "at": item.position, "data": None} | _settled(item, result)
                for item, result in zip(items, results, strict=True)
            ]
            connection.execute(_SETTLE.where(IS_UNADMITTED), changes)


def _items_of(connection: Connection, group: Group) -> list[BatchItemRow]:
    query = select(BatchItemRow).filter_by(batch_id=group.batch_id, group_number=group.number)
    return fetch(connection, query.order_by(col(BatchItemRow.position)))


def _or_its_twin(
    connection: Connection, batch: BatchRow, item: BatchItemRow, result: JobRow | EngrossError
) -> JobRow | EngrossError:
    """Since the check, another run of the sheet may have bound the key to this data, on another version."""
    if isinstance(result, KeyConflict) and batch.options:
        holder = jobs.holder_of(connection, batch.school, item.key or "")
        if holder and holder.input_digest == digest_of(item.data or b""):
            return holder
    return result


def _settled(item: BatchItemRow, result: JobRow | EngrossError) -> dict[str, object]:
    if isinstance(result, JobRow):
        return {"job_id": result.job_id, "key": result.key, "verdict": None, "error": None, "findings": []}
    finding = {"row": item.rows[0], "message": " ".join(str(result).split())}
    verdict = "conflict" if isinstance(result, KeyConflict) else "refused"
    return {"job_id": None, "key": item.key, "verdict": verdict, "error": result.code, "findings": [finding]}
