"""A batch's items: cutting them into groups, and reading how each stands."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, exists, func, insert, or_, update
from sqlmodel import col, select

from engross.schemas.batches import Tally
from engross.schemas.jobs import REPLACEABLE, UNFINISHED
from engross.storage import parties
from engross.storage.contracts import jobs
from engross.storage.database import Database
from engross.storage.queries import fetch
from engross.storage.tables import BatchItemRow, BatchRow, JobRow
from engross.storage.templates.versions import picture_bytes

GROUP_SIZE = 96
GROUP_BYTES = 256 * 1024
"""A group is cut when it has this much data, so that a long contract holds up few others."""
GROUP_PICTURE_BYTES = 32 * 1024 * 1024
"""A group's PDFs are in memory together, and each holds its version's pictures and annexes."""
_ITEMS_AT_ONCE = 500
ITS_JOB = col(JobRow.job_id) == BatchItemRow.job_id
IS_UNADMITTED = col(BatchItemRow.data).is_not(None)
IS_PENDING = or_(
    IS_UNADMITTED,
    exists().where(ITS_JOB, col(JobRow.status).in_(UNFINISHED), col(BatchItemRow.verdict).is_(None)),
)
_IS_TROUBLED = or_(
    col(BatchItemRow.verdict).is_not(None),
    exists().where(ITS_JOB, col(JobRow.status).in_(REPLACEABLE) | col(JobRow.voided_at).is_not(None)),
)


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


class BatchItems:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(self, batch: BatchRow, items: Iterable[NewItem]) -> None:
        """A part at a time, so that no other writer waits long."""
        with self._database.read() as connection:
            weight = picture_bytes(connection, batch.school, batch.template_version)
        most = min(GROUP_SIZE, GROUP_PICTURE_BYTES // max(weight, 1))
        for rows in batched(_in_groups(items, most), _ITEMS_AT_ONCE, strict=False):
            with self._database.write() as connection:
                connection.execute(
                    insert(BatchItemRow).values(batch_id=batch.batch_id, school=batch.school), rows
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
        query = select(func.count()).add_columns(*kind).select_from(BatchItemRow).outerjoin(JobRow, ITS_JOB)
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

    def at(
        self, school: str, batch_id: str, positions: Sequence[int], *, settled_only: bool = False
    ) -> list[tuple[BatchItemRow, list[JobRow]]]:
        """Each with its job, if it has one, and the contracts that corrected that in turn."""
        query = (
            select(BatchItemRow).filter_by(batch_id=batch_id).where(col(BatchItemRow.position).in_(positions))
        )
        with self._database.read() as connection:
            found = fetch(connection, query.where(~IS_PENDING) if settled_only else query)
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

    def invite(self, school: str, batch_id: str, actor: str) -> None:
        """Request invitations for the items that have their jobs."""
        query = select(BatchItemRow.position).filter_by(batch_id=batch_id, verdict=None)
        with self._database.read() as connection:
            positions = list(connection.scalars(query.where(col(BatchItemRow.job_id).is_not(None))))
        for some in batched(positions, _ITEMS_AT_ONCE, strict=False):
            current = [chain[-1] for _, chain in self.at(school, batch_id, some) if chain]
            with self._database.write() as connection:
                parties.request_invitations(connection, list(filter(is_live, current)), actor)


def erase_items(connection: Connection, job: JobRow) -> None:
    """Clear every item that has the job's key, in any of the school's batches. It then counts as erased."""
    items = update(BatchItemRow).filter_by(school=job.school, key=job.key)
    if job.replaced_by:  # Its key now stands for another job.
        items = items.filter_by(job_id=job.job_id)
    connection.execute(items.values(name="", data=None, findings=[], error=None, verdict="erased"))


def groups_with(
    connection: Connection, batch_id: str, which: ColumnElement[bool], limit: int, *, last: bool = False
) -> list[int]:
    number = col(BatchItemRow.group_number)
    query = select(number).where(BatchItemRow.batch_id == batch_id, number.is_not(None), which).distinct()
    found = connection.scalars(query.order_by(number.desc() if last else number).limit(limit))
    return [each for each in found if each is not None]


def is_live(job: JobRow) -> bool:
    return job.status in (*UNFINISHED, "signed") and not job.voided_at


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
