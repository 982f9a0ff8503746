"""Batches as records: their items, the groups that those are cut into, and how each item stands."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import batched
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, func, insert, or_, update
from sqlalchemy.orm import aliased
from sqlmodel import col, select

from engross.schemas import data
from engross.schemas.base import new_id
from engross.schemas.batches import BatchRecord, BatchReference, BatchState, Group, Tally
from engross.schemas.digests import digest_of
from engross.schemas.errors import Cancelled, EngrossError, KeyConflict, NotAllowed, NotFound
from engross.schemas.jobs import REPLACEABLE, UNFINISHED, Job, JobError
from engross.schemas.schools import School
from engross.storage import audit, parties
from engross.storage.blobs.retention import FOR_EVER, is_held
from engross.storage.contracts import amendments, jobs
from engross.storage.contracts.admission import Admission, CheckedRequest, Origin, Pin, Submission
from engross.storage.database import Database
from engross.storage.queries import add, change, fetch, fetch_first, fields_of
from engross.storage.tables import BatchItemRow, BatchRow, JobRow
from engross.storage.templates.versions import picture_bytes, require_approval

GROUP_SIZE = 96
GROUP_BYTES = 256 * 1024
"""A group is cut when it has this much data, so that a long contract holds up few others."""
GROUP_PICTURE_BYTES = 32 * 1024 * 1024
"""A group's PDFs are in memory together, and each holds its version's pictures and annexes."""
MAX_UNSTARTED = 20
"""Checked sheets that a school keeps. A further one takes the place of the oldest."""

_ITEMS_AT_ONCE = 500
_UNSTARTED = timedelta(days=1)
_ITS_JOB = col(JobRow.job_id) == BatchItemRow.job_id
_IS_UNADMITTED = col(BatchItemRow.data).is_not(None)
_IS_PENDING = or_(
    _IS_UNADMITTED,
    exists().where(_ITS_JOB, col(JobRow.status).in_(UNFINISHED), col(BatchItemRow.verdict).is_(None)),
)
_IS_TROUBLED = or_(
    col(BatchItemRow.verdict).is_not(None),
    exists().where(_ITS_JOB, col(JobRow.status).in_(REPLACEABLE) | col(JobRow.voided_at).is_not(None)),
)
_SETTLE = update(BatchItemRow).filter_by(batch_id=bindparam("of_batch"), position=bindparam("at"))


class NewItem(NamedTuple):
    """See `BatchItemRow`."""

    name: str
    rows: list[int]
    key: str | None
    data: bytes | None = None
    occurrence: int | None = None
    job_id: str | None = None
    was_signed: bool = False
    verdict: str | None = None
    error: str | None = None
    findings: Sequence[dict[str, Any]] = ()
    is_under_way: bool = False


class Batches:
    def __init__(self, database: Database, admission: Admission) -> None:
        self._database = database
        self._admission = admission

    def create(self, school: str, items: Iterable[NewItem], **fields: object) -> str:
        """Record a batch as `checked`, a part at a time so that no other writer waits long."""
        batch_id = new_id("batch")
        with self._database.write() as connection:
            add(connection, BatchRow, batch_id=batch_id, school=school, state="reading", **fields)
            weight = picture_bytes(connection, school, str(fields["template_version"]))
        most = min(GROUP_SIZE, GROUP_PICTURE_BYTES // max(weight, 1))
        for rows in batched(_in_groups(items, most), _ITEMS_AT_ONCE, strict=False):
            with self._database.write() as connection:
                connection.execute(insert(BatchItemRow).values(batch_id=batch_id, school=school), rows)
        with self._database.write() as connection:
            connection.execute(update(BatchRow).filter_by(batch_id=batch_id).values(state="checked"))
        return batch_id

    def get(self, school: str, batch_id: str) -> BatchRecord:
        """Without its progress."""
        with self._database.read() as connection:
            return _record(_find(connection, school, batch_id))

    def page(self, school: str, limit: int, before: str | None) -> list[BatchRecord]:
        """Newest first."""
        query = select(BatchRow).where(BatchRow.school == school, BatchRow.state != "reading")
        if before:
            query = query.where(BatchRow.batch_id < before)
        with self._database.read() as connection:
            return list(
                map(_record, fetch(connection, query.order_by(col(BatchRow.batch_id).desc()).limit(limit)))
            )

    def tally(self, batch_id: str) -> Tally:
        is_void, was_signed = col(JobRow.voided_at).is_not(None), col(BatchItemRow.was_signed)
        kind = (
            col(BatchItemRow.verdict),
            col(JobRow.status),
            is_void,
            was_signed,
            col(JobRow.school),
            col(JobRow.superseded_by),
        )
        query = select(func.count()).add_columns(*kind).select_from(BatchItemRow).outerjoin(JobRow, _ITS_JOB)
        counts = Counter[str]()
        with self._database.read() as connection:
            kinds = connection.execute(
                query.where(col(BatchItemRow.batch_id) == batch_id).group_by(*kind)
            ).all()
            for count, verdict, status, voided, earlier, school, successor in kinds:
                if successor:
                    current = jobs.corrections(connection, jobs.find(connection, school, successor))[-1]
                    status, voided = current.status, current.voided_at
                state = verdict or ("pending" if status in (None, *UNFINISHED) else status)
                state = "void" if state == "signed" and voided else state
                counts.update(
                    {"total": count, state: count, "signed_earlier": count * (earlier and state == "signed")}
                )
        return Tally(**{"total": 0, **counts})

    def items(
        self, school: str, batch_id: str, positions: Sequence[int], *, settled_only: bool = False
    ) -> list[tuple[BatchItemRow, list[JobRow]]]:
        """Each with its job, if it has one, and the contracts that corrected that in turn."""
        query = (
            select(BatchItemRow).filter_by(batch_id=batch_id).where(col(BatchItemRow.position).in_(positions))
        )
        with self._database.read() as connection:
            found = fetch(connection, query.where(~_IS_PENDING) if settled_only else query)
            held = jobs.by_ids(connection, school, [item.job_id for item in found if item.job_id])
            chains = {job.job_id: jobs.corrections(connection, job) for job in held}
        return [
            (item, chains.get(item.job_id or "", []))
            for item in sorted(found, key=lambda item: item.position)
        ]

    def troubled(self, batch_id: str, limit: int) -> list[int]:
        """The positions of the first items that are neither signed nor on their way."""
        query = select(BatchItemRow.position).where(BatchItemRow.batch_id == batch_id, _IS_TROUBLED)
        with self._database.read() as connection:
            return list(connection.scalars(query.order_by(col(BatchItemRow.position)).limit(limit)))

    def start(self, school: str, batch_id: str, *, has_real_key: bool) -> BatchRecord:
        """Let a batch that is checked or stopped run. One with nothing left to issue is done at once."""
        if (record := self.get(school, batch_id)).invite:
            self.invite(school, batch_id, record.actor)
        with self._database.write() as connection:
            batch = _find(connection, school, batch_id, lock=True)
            if _groups(connection, batch_id, _IS_UNADMITTED, 1):
                require_approval(connection, school, batch.template, batch.template_version)
            state = "running" if _groups(connection, batch_id, _IS_PENDING, 1) else "done"
            changes = {
                "needs_real_key": batch.needs_real_key or has_real_key,
                "error_code": None,
                "error_message": None,
            }
            return _record(change(connection, BatchRow, batch, state=state, **changes))

    def invite(self, school: str, batch_id: str, actor: str) -> None:
        """Request invitations for the contracts that it has. `admit` does so for the rest."""
        with self._database.write() as connection:
            change(connection, BatchRow, _find(connection, school, batch_id, lock=True), invite=True)
            query = select(BatchItemRow.position).filter_by(batch_id=batch_id, verdict=None)
            positions = list(connection.scalars(query.where(col(BatchItemRow.job_id).is_not(None))))
        for some in batched(positions, _ITEMS_AT_ONCE, strict=False):
            current = [chain[-1] for _, chain in self.items(school, batch_id, some) if chain]
            with self._database.write() as connection:
                parties.request_invitations(connection, list(filter(_is_live, current)), actor)

    def stop(self, school: str, batch_id: str, error: EngrossError | None = None) -> BatchRecord:
        """No more groups are begun. Those under way are finished."""
        with self._database.write() as connection:
            batch = _find(connection, school, batch_id, lock=True)
            if batch.state == "running":
                reason = {"error_code": error.code, "error_message": str(error)} if error else {}
                batch = change(connection, BatchRow, batch, state="stopped", **reason)
            return _record(batch)

    def settle(self, school: str, batch_id: str) -> BatchRecord:
        """The batch, which is marked done if it was started and nothing of it is pending."""
        with self._database.read() as connection:
            batch = _find(connection, school, batch_id)
            if batch.state not in ("running", "stopped") or _groups(
                connection, batch_id, _IS_PENDING, 1, last=True
            ):
                return _record(batch)
        with self._database.write() as connection:
            batch = _find(connection, school, batch_id, lock=True)
            return _record(change(connection, BatchRow, batch, state="done"))

    def plan(self, batch_id: str, after: int, limit: int) -> list[int]:
        """The next groups with work left. After the last, any that a stop kept from being admitted."""
        is_next = col(BatchItemRow.group_number) > after
        with self._database.read() as connection:
            return _groups(connection, batch_id, _IS_PENDING & is_next, limit) or _groups(
                connection, batch_id, _IS_UNADMITTED, limit
            )

    def last_unadmitted(self, batch_id: str, before: int | None = None) -> int | None:
        """The number of the last group that has items without a job."""
        which = (
            _IS_UNADMITTED if before is None else _IS_UNADMITTED & (col(BatchItemRow.group_number) < before)
        )
        with self._database.read() as connection:
            return next(iter(_groups(connection, batch_id, which, 1, last=True)), None)

    def running(self) -> list[BatchReference]:
        """Across schools."""
        with self._database.read() as connection:
            found = fetch(connection, select(BatchRow).filter_by(state="running"))
        return [BatchReference(school=batch.school, batch_id=batch.batch_id) for batch in found]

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
                    name: _record(_find(connection, school, name, unless=None))
                    for name in {row[1] for row in found}
                }
                held |= {
                    job: batches[name] for job, name in found if batches[name].state in ("running", "stopped")
                }
        return {job.job_id: held[job.job_id] for job in fresh if job.job_id in held}

    def has_work(self, school: str, batch_id: str) -> bool:
        with self._database.read() as connection:
            return bool(_groups(connection, _find(connection, school, batch_id).batch_id, _IS_PENDING, 1))

    def needs_real_key(self, school: str, batch_id: str) -> bool:
        with self._database.read() as connection:
            return _find(connection, school, batch_id).needs_real_key

    def job_ids(self, group: Group) -> list[str]:
        with self._database.read() as connection:
            return [item.job_id for item in _items_of(connection, group) if item.job_id and not item.verdict]

    def admit(self, group: Group) -> None:
        """Give each item of the group its job, or its refusal. Safe to repeat, and to race."""
        with self._database.read() as connection:
            batch = _find(connection, group.school, group.batch_id)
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
            if _find(connection, batch.school, batch.batch_id, lock=True).invite:
                current = (
                    jobs.corrections(connection, job)[-1] for job in results if isinstance(job, JobRow)
                )
                parties.request_invitations(connection, list(filter(_is_live, current)), batch.actor)
            changes = [
                {"of_batch": batch.batch_id, "at": item.position, "data": None} | _settled(item, result)
                for item, result in zip(items, results, strict=True)
            ]
            connection.execute(_SETTLE.where(_IS_UNADMITTED), changes)

    def delete(
        self, school: str, batch_id: str, actor: str = audit.SERVICE, *, only_if: BatchState | None = None
    ) -> None:
        """The record and its items. Jobs that only its stop held back are cancelled, and the others stay."""
        while True:
            with self._database.write() as connection:
                batch = _find(connection, school, batch_id, lock=True, unless=None)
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
            earlier = map(_record, fetch(connection, query.order_by(col(BatchRow.batch_id).desc())))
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


def erase_items(connection: Connection, job: JobRow) -> None:
    """Clear every item that has the job's key, in any of the school's batches. It then counts as erased."""
    items = update(BatchItemRow).filter_by(school=job.school, key=job.key)
    if job.replaced_by:  # Its key now stands for another job.
        items = items.filter_by(job_id=job.job_id)
    connection.execute(items.values(name="", data=None, findings=[], error=None, verdict="erased"))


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
    query = select(JobRow).filter_by(status="queued", owner_run_id=None).join(BatchItemRow, _ITS_JOB)
    query = query.where(BatchItemRow.batch_id == batch.batch_id, col(JobRow.admitted_at) >= batch.created_at)
    return fetch(
        connection, query.where(~is_wanted).limit(GROUP_SIZE).with_for_update(key_share=True, of=JobRow)
    )


def _in_groups(items: Iterable[NewItem], most: int) -> Iterator[dict[str, object]]:
    """Groups are cut by count and by the size of the data, never by pages."""
    number = count = size = 0
    for position, item in enumerate(items):
        fields = item._asdict()
        has_work = fields.pop("is_under_way") or item.data is not None
        if has_work:
            count, size = count + 1, size + len(item.data or b"")
            if count > 1 and (count > most or size > GROUP_BYTES):
                number, count, size = number + 1, 1, len(item.data or b"")
        yield fields | {
            "position": position,
            "group_number": number if has_work else None,
        }


def _is_live(job: JobRow) -> bool:
    return job.status in (*UNFINISHED, "signed") and not job.voided_at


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


def _groups(
    connection: Connection, batch_id: str, which: ColumnElement[bool], limit: int, *, last: bool = False
) -> list[int]:
    number = col(BatchItemRow.group_number)
    query = select(number).where(BatchItemRow.batch_id == batch_id, number.is_not(None), which).distinct()
    found = connection.scalars(query.order_by(number.desc() if last else number).limit(limit))
    return [each for each in found if each is not None]


def _items_of(connection: Connection, group: Group) -> list[BatchItemRow]:
    query = select(BatchItemRow).filter_by(batch_id=group.batch_id, group_number=group.number)
    return fetch(connection, query.order_by(col(BatchItemRow.position)))


def _find(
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


def _record(batch: BatchRow) -> BatchRecord:
    error = batch.error_code and JobError(code=batch.error_code, message=batch.error_message or "")
    shown = fields_of(batch, *(name for name in BatchRecord.model_fields if name in BatchRow.model_fields))
    return BatchRecord(**shown, error=error or None)
