"""Finding and changing jobs, and reading their records."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from datetime import datetime
from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, func, or_
from sqlmodel import col, select

from engross.schemas.base import id_at
from engross.schemas.errors import NotAllowed, NotFound
from engross.schemas.jobs import (
    REPLACEABLE,
    UNFINISHED,
    Attempt,
    Cause,
    Job,
    JobError,
    JobFilter,
    PartyRecord,
)
from engross.schemas.runs import Run
from engross.storage import blobs, queries
from engross.storage.blobs import Blobs
from engross.storage.database import Database
from engross.storage.queries import fetch, fetch_first, fields_of
from engross.storage.tables import AttemptRow, JobRow, PartyRow

NO_CANDIDATE = {"candidate_digest": None, "candidate_identity": None}

_BY_ID = select(JobRow).filter_by(school=bindparam("school"), job_id=bindparam("job_id"))
_BY_KEY = select(JobRow).filter_by(school=bindparam("school"), key=bindparam("key"), replaced_by=None)
# FOR NO KEY UPDATE, which lets others add rows that refer to the job.
_LOCK_BY_ID, _LOCK_BY_KEY = (query.with_for_update(key_share=True) for query in (_BY_ID, _BY_KEY))
_BY_IDS = select(JobRow).where(col(JobRow.job_id).in_(bindparam("job_ids"))).order_by(JobRow.job_id)
_LOCK_BY_IDS = _BY_IDS.with_for_update(key_share=True)
_BY_KEYS = (
    select(JobRow)
    .filter_by(school=bindparam("school"), replaced_by=None)
    .where(col(JobRow.key).in_(bindparam("keys")))
)
_BY_INPUTS = (
    select(JobRow)
    .filter_by(school=bindparam("school"), template=bindparam("template"))
    .where(col(JobRow.input_digest).in_(bindparam("digests")))
)
_SHOWN = [name for name in Job.model_fields if name in JobRow.model_fields]
_ATTEMPTS = (
    select(AttemptRow)
    .where(col(AttemptRow.job_id).in_(bindparam("job_ids")))
    .order_by(col(AttemptRow.started_at))
)
_PARTIES = (
    select(PartyRow).where(col(PartyRow.job_id).in_(bindparam("job_ids"))).order_by(col(PartyRow.position))
)


class Content(NamedTuple):
    """What makes two requests for one template the same contract when one of them has no key."""

    input_digest: str | None
    supersedes: str | None
    occurrence: int


class Jobs:
    def __init__(self, database: Database, store: Blobs) -> None:
        self._database = database
        self._blobs = store

    def get(self, school: str, key: str) -> Job:
        """`key` may be a job id."""
        with self._database.read() as connection:
            return self.record(connection, find(connection, school, key))

    def holders(self, school: str, keys: Sequence[str]) -> list[Job]:
        """The jobs that these keys belong to now."""
        with self._database.read() as connection:
            return self._records(connection, holders_of(connection, school, keys))

    def rows(self, school: str, keys: Sequence[str]) -> list[JobRow]:
        """`holders` without their attempts, for a reader of many."""
        with self._database.read() as connection:
            return holders_of(connection, school, keys)

    def with_inputs(self, school: str, template: str, digests: Sequence[str]) -> list[JobRow]:
        with self._database.read() as connection:
            return with_inputs(connection, school, template, digests)

    def corrections(self, job: JobRow) -> list[JobRow]:
        if not job.superseded_by:
            return [job]
        with self._database.read() as connection:
            return corrections(connection, job)

    def all(self, school: str, job_ids: Sequence[str]) -> list[Job]:
        with self._database.read() as connection:
            return self._records(connection, by_ids(connection, school, job_ids))

    def owner(self, school: str, key: str) -> Run | None:
        """The run that last owned the job."""
        with self._database.read() as connection:
            return owner_of(find(connection, school, key))

    def page(self, school: str, only: JobFilter, limit: int, before: str | None = None) -> list[Job]:
        """Newest first. `before` is the id of the last job of the page before."""
        query = select(JobRow).where(*_matching(school, only))
        if before is not None:
            query = query.where(JobRow.job_id < before)
        with self._database.read() as connection:
            rows = fetch(connection, query.order_by(col(JobRow.job_id).desc()).limit(limit))
            return self._records(connection, rows)

    def causes(self, school: str, only: JobFilter) -> list[Cause]:
        """Failures grouped by error and template version, the commonest first."""
        cause: ColumnElement[str | None] = col(JobRow.error_code).label("code")
        groups = cause, col(JobRow.school), col(JobRow.template), col(JobRow.template_version)
        count = func.count().label("count")
        query = select(count).add_columns(func.max(JobRow.job_id).label("example"), *groups)
        query = query.where(*_matching(school, only.model_copy(update={"status": "failed"})))
        with self._database.read() as connection:
            rows = connection.execute(query.group_by(*groups).order_by(count.desc(), *groups))
            return [Cause(**row) for row in rows.mappings()]

    def unfinished(self, admitted_before: datetime, limit: int, after: str = "") -> list[Job]:
        """Oldest first, across schools."""
        query = select(JobRow).where(col(JobRow.status).in_(UNFINISHED), JobRow.job_id > after)
        query = query.where(JobRow.admitted_at <= admitted_before).order_by(JobRow.job_id)
        with self._database.read() as connection:
            return self._records(connection, fetch(connection, query.limit(limit)))

    def signed_pdf(self, school: str, key: str, *, issued: bool = False) -> bytes:
        """The newest revision, or as it was `issued`, with the school's signature alone."""
        with self._database.read() as connection:
            job = find(connection, school, key)
            if job.signed_digest is None:
                raise NotAllowed(f"Job {job.job_id} is {job.status}, so it has no signed PDF.")
            if not blobs.is_kept(connection, school, job.signed_digest, job.job_id, "signed"):
                raise NotFound(f"The PDF of job {job.job_id} was deleted when its retention period ended.")
        return self._blobs.get(
            school, job.signed_digest if issued else job.revision_digest or job.signed_digest
        )

    def record(self, connection: Connection, job: JobRow) -> Job:
        return self._records(connection, [job])[0]

    def _records(self, connection: Connection, jobs: Sequence[JobRow]) -> list[Job]:
        attempts = defaultdict(list)
        for row in connection.execute(_ATTEMPTS, {"job_ids": [job.job_id for job in jobs]}):
            attempts[row.job_id].append(Attempt.model_validate(row))
        parties = defaultdict(list)
        if invited := [job.job_id for job in jobs if job.completion]:
            for party in fetch(connection, _PARTIES, job_ids=invited):
                parties[party.job_id].append(PartyRecord.model_validate(party))
        return [
            Job(
                **fields_of(job, *_SHOWN),
                attempts=attempts[job.job_id],
                workflow_id=job.owner_workflow_id,
                parties=parties[job.job_id],
                final_digest=job.revision_digest if job.completion == "completed" else None,
                signed_blob=job.signed_digest and self._blobs.locate(job.school, job.signed_digest),
                error=JobError(code=job.error_code, message=job.error_message or "")
                if job.error_code
                else None,
            )
            for job in jobs
        ]


def holder_of(connection: Connection, school: str, key: str, *, lock: bool = False) -> JobRow | None:
    """The job that the key belongs to now."""
    return fetch_first(connection, _LOCK_BY_KEY if lock else _BY_KEY, school=school, key=key)


def by_id(connection: Connection, school: str, job_id: str, *, lock: bool = False) -> JobRow | None:
    return fetch_first(connection, _LOCK_BY_ID if lock else _BY_ID, school=school, job_id=job_id)


def find(connection: Connection, school: str, key: str, *, lock: bool = False) -> JobRow:
    """A job by its id, or else by its key."""
    job = None
    if key.isprintable():  # PostgreSQL refuses even to compare text that holds a NUL.
        job = by_id(connection, school, key, lock=lock) or holder_of(connection, school, key, lock=lock)
    if job is None:
        raise NotFound(f"School {school} has no job with the key or id {key!r}. See `engross list`.")
    return job


def by_ids(
    connection: Connection, school: str, job_ids: Sequence[str], *, lock: bool = False
) -> list[JobRow]:
    """In the order of their ids, which is the order in which they are locked."""
    found = fetch(connection, _LOCK_BY_IDS if lock else _BY_IDS, job_ids=job_ids)
    return [job for job in found if job.school == school]


def holders_of(connection: Connection, school: str, keys: Sequence[str]) -> list[JobRow]:
    return fetch(connection, _BY_KEYS, school=school, keys=keys)


def with_inputs(connection: Connection, school: str, template: str, digests: Sequence[str]) -> list[JobRow]:
    """The jobs that are signed or under way with such data, oldest first."""
    found = (
        fetch(connection, _BY_INPUTS, school=school, template=template, digests=digests) if digests else []
    )
    return sorted((job for job in found if job.status not in REPLACEABLE), key=lambda job: job.job_id)


def live(
    connection: Connection,
    school: str,
    template: str,
    digests: Sequence[str],
    other_than: Collection[str] = (),
) -> dict[Content, JobRow]:
    """The oldest job of each content that is under way, or signed and neither void nor superseded."""
    return {
        content_of(job): job
        for job in reversed(with_inputs(connection, school, template, digests))
        if not (job.voided_at or job.superseded_by or job.job_id in other_than)
    }


def content_of(job: JobRow) -> Content:
    return Content(job.input_digest, job.supersedes, job.occurrence or 0)


def corrections(connection: Connection, job: JobRow) -> list[JobRow]:
    """The job, then each contract that superseded the one before."""
    chain = [job]
    while successor := chain[-1].superseded_by:
        chain.append(find(connection, job.school, successor))
    return chain


def change(connection: Connection, job: JobRow, **fields: object) -> JobRow:
    return queries.change(connection, JobRow, job, **fields)


def owner_of(job: JobRow) -> Run | None:
    if job.owner_workflow_id is None or job.owner_run_id is None:
        return None
    return Run(workflow_id=job.owner_workflow_id, first_run_id=job.owner_run_id)


def _matching(school: str, only: JobFilter) -> list[ColumnElement[bool]]:
    name, _, version = (only.template or "").partition("@")
    equal = {
        JobRow.school: None if only.all_schools else school,
        JobRow.status: only.status,
        JobRow.completion: only.completion,
        JobRow.error_code: only.error,
        JobRow.template: name,
    }
    conditions = [col(column) == value for column, value in equal.items() if value]
    conditions.append(col(JobRow.replaced_by).is_(None))
    if version:
        digest = "sha256:" + version.lower().removeprefix("sha256:")
        conditions.append(col(JobRow.template_version).startswith(digest, autoescape=True))
    if only.search:
        in_key = col(JobRow.key).icontains(only.search, autoescape=True)
        conditions.append(or_(in_key, col(JobRow.job_id) == only.search))
    if only.since and (only.status in REPLACEABLE or only.error):
        conditions.append(col(JobRow.finished_at) >= only.since)
    elif only.since:
        conditions.append(col(JobRow.job_id) > id_at("job", only.since))
    return conditions
