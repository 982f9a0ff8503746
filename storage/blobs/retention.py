"""Retention: deleting blobs that a school has kept for as long as it asked to."""

from collections.abc import Iterator, Sequence
from datetime import timedelta

from sqlalchemy import Connection, func
from sqlmodel import col, select

from engross.schemas.base import now
from engross.schemas.jobs import UNFINISHED
from engross.schemas.schools import School
from engross.storage import audit, blobs
from engross.storage.blobs import Blobs, Role
from engross.storage.contracts import jobs
from engross.storage.database import Database
from engross.storage.parties import completions
from engross.storage.queries import fetch
from engross.storage.schools import settings_of
from engross.storage.tables import BlobUseRow, JobRow

_PERIODS: dict[Role, str] = {
    "input": "keep_input_days",
    "unsigned": "keep_unsigned_days",
    "preview": "keep_previews_days",
    "signed": "keep_signed_days",
}
_SIGNED: Sequence[Role] = ("signed", "revision", "scan", "unreleased")
FOR_EVER = 365_000
"""Days. Much more would reach back beyond the calendar."""
_UNCOLLECTED = timedelta(hours=1)
"""After this, a bundle that is still stored has lost the client that asked for it."""


class _Spared(Exception):
    """Rolls an expiry back."""


class Retention:
    def __init__(self, database: Database, store: Blobs) -> None:
        self._database = database
        self._blobs = store

    def apply(self, schools: Sequence[School], limit: int) -> int:
        """End up to `limit` overdue uses, and count them. An index finds them."""
        ended = 0
        for school in schools:
            for use in self._older(school.slug, "bundle", _UNCOLLECTED, limit):
                self._blobs.discard(school.slug, use.digest, use.holder, "bundle")
            for role, days in _periods(school):
                for use in self._older(school.slug, role, timedelta(min(days, FOR_EVER)), limit - ended):
                    ended += self._expire(school.slug, use.holder, role, days)
        return ended

    def _older(self, school: str, role: Role, age: timedelta, limit: int) -> Sequence[BlobUseRow]:
        status = select(JobRow.status).where(JobRow.job_id == BlobUseRow.holder).scalar_subquery()
        query = select(BlobUseRow).filter_by(school=school, role=role)
        query = query.where(BlobUseRow.since <= now() - age, func.coalesce(status, "").not_in(UNFINISHED))
        if role == "signed":
            awaited = select(JobRow.job_id).filter_by(job_id=BlobUseRow.holder, completion="awaiting")
            query = query.where(~awaited.exists())
        with self._database.read() as connection:
            return fetch(connection, query.order_by(col(BlobUseRow.since)).limit(limit))

    def _expire(self, school: str, holder: str, role: Role, days: int) -> bool:
        try:
            with self._database.write() as connection:
                digests = _end_use(connection, school, holder, role, days)
        except _Spared:
            return False
        for digest in digests:
            self._blobs.delete_if_unused(school, digest)
        return True


def is_held(connection: Connection, school: str) -> bool:
    """Whether the school is under a legal hold. None can be placed until the transaction ends."""
    audit.lock_school(connection, school)
    return settings_of(connection, school).legal_hold


def _periods(school: School) -> Iterator[tuple[Role, int]]:
    for role, setting in _PERIODS.items():
        if (days := getattr(school.settings, setting)) and not school.settings.legal_hold:
            yield role, days


def _end_use(connection: Connection, school: str, holder: str, role: Role, days: int) -> list[str]:
    """The job may have been replayed, or the school's rules changed, since the use was found overdue."""
    job = jobs.by_id(connection, school, holder, lock=True)
    if job and role == "signed" and completions.needs_its_pdf(connection, job):
        raise _Spared
    digests = blobs.end_uses(connection, school, holder, _SIGNED if role == "signed" else [role])
    if not digests or is_held(connection, school) or (job and job.status in UNFINISHED):
        raise _Spared
    if getattr(settings_of(connection, school), _PERIODS[role]) != days:
        raise _Spared
    if job:
        completions.forget(connection, job, role)
        audit.append_for(connection, job, "expired", role=role, days=days)
    else:
        audit.append(connection, school, "preview.expired", audit.SERVICE, template_version=holder, days=days)
    return digests
