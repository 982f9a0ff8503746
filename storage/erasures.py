"""Erasing a contract from the records, and remembering what is left to erase elsewhere."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple, get_args

from sqlalchemy import delete, func, update
from sqlmodel import Session, col, select

from engross.evidence.ledger import PERSONAL_DIGESTS
from engross.schemas.base import now
from engross.schemas.errors import NotAllowed, Unavailable
from engross.schemas.requests import Caller
from engross.schemas.steps import Run, workflow_id
from engross.storage import attempts, audit, blobs, jobs
from engross.storage.blobs import Role
from engross.storage.database import Database, add_if_absent
from engross.storage.retention import is_held
from engross.storage.scrubbing import scrub
from engross.storage.stories import predecessors
from engross.storage.tables import AttemptRow, BlobUseRow, EntryRow, ErasureRow, EventRow, JobRow, RunRow

LONGEST_UPLOAD = timedelta(minutes=3)
"""Longer than an upload can take. One that was under way at the erasure has landed by then."""


class PendingErasure(NamedTuple):
    school: str
    key: str
    job_id: str
    is_settled: bool
    """No step of the job can still be uploading."""


class Erasures:
    def __init__(self, database: Database) -> None:
        self._database = database

    def record(self, caller: Caller, key: str) -> list[PendingErasure]:
        """Erase a job, and those that it replaced, in one transaction. The named job comes last."""
        with self._database.write() as session:
            named = jobs.find(session, caller.school, key, lock=True)
            family = [*predecessors(session, named), named]
            erasures = [_schedule(session, job) for job in family]
            for job in family:  # Blobs are locked before the school, as everywhere.
                blobs.end_uses(session, job.school, job.job_id, get_args(Role))
            if is_held(session, caller.school):
                raise NotAllowed(
                    f"School {caller.school} is under a legal hold, so nothing was erased. "
                    f"When it ends, lift it with `engross school set {caller.school} --no-legal-hold`."
                )
            for job in family:
                if job.status != "erased":  # Erasing again only looks once more in the other stores.
                    _erase(session, job, caller.actor)
            return erasures

    def due(self, limit: int) -> list[PendingErasure]:
        query = select(JobRow, ErasureRow).where(
            JobRow.job_id == ErasureRow.job_id, ErasureRow.due_at <= now()
        )
        with self._database.read() as session:
            return [
                _describe(*rows) for rows in session.exec(query.order_by(col(ErasureRow.due_at)).limit(limit))
            ]

    def scrub(self) -> None:
        """PostgreSQL offers nothing like it: its dead rows go when it vacuums."""
        if self._database.is_sqlite:
            scrub(Path(str(self._database.url.database)))

    def note_run(self, school: str, key: str, run: Run) -> None:
        """Remember a run that erasure could not find by the key's usual workflow id."""
        if run.workflow_id != workflow_id(school, key):
            with self._database.write() as session:
                add_if_absent(session, RunRow(school=school, key=key, **run.model_dump()))

    def runs(self, erasure: PendingErasure) -> list[Run]:
        query = select(RunRow).where(RunRow.school == erasure.school, RunRow.key == erasure.key)
        with self._database.read() as session:
            return [Run.model_validate(row) for row in session.exec(query)]

    def close(self, erasure: PendingErasure, deleted: Sequence[Run]) -> None:
        """Note that all is gone. An erasure that had not settled falls due once more when it has."""
        runs = delete(RunRow).filter_by(school=erasure.school, key=erasure.key)
        again = update(ErasureRow).values(due_at=ErasureRow.settles_at)
        with self._database.write() as session:
            session.exec(runs.where(col(RunRow.first_run_id).in_([run.first_run_id for run in deleted])))
            session.exec(
                (delete(ErasureRow) if erasure.is_settled else again).filter_by(job_id=erasure.job_id)
            )


def _schedule(session: Session, job: JobRow) -> PendingErasure:
    attempts.abandon_open(session, job)
    row = session.get(ErasureRow, job.job_id) or ErasureRow(
        job_id=job.job_id, school=job.school, settles_at=_settles_at(session, job)
    )
    row.due_at = now()
    session.add(row)
    return _describe(job, row)


def _settles_at(session: Session, job: JobRow) -> datetime:
    """When any upload for the job that was never seen to end must be over."""
    interrupted = select(func.max(AttemptRow.finished_at)).where(
        AttemptRow.job_id == job.job_id,
        col(AttemptRow.step).in_(["render", "sign"]),
        col(AttemptRow.outcome).in_([attempts.ABANDONED, Unavailable.__name__]),
    )
    bundled = select(func.max(BlobUseRow.since)).filter_by(holder=job.job_id, role="bundle")
    moments = filter(None, [session.scalar(interrupted), session.scalar(bundled)])
    return max((moment + LONGEST_UPLOAD for moment in moments), default=now())


def _erase(session: Session, job: JobRow, actor: str) -> None:
    job.sqlmodel_update(dict.fromkeys([*PERSONAL_DIGESTS, "error_code", "error_message"]))
    job.status, job.finished_at = "erased", job.finished_at or now()
    session.exec(delete(EventRow).filter_by(job_id=job.job_id))
    entries = delete(EntryRow).filter_by(job_id=job.job_id).returning(col(EntryRow.sequence))
    audit.append_for(
        session, job, "erased", actor=actor, erases=sorted(session.connection().scalars(entries))
    )


def _describe(job: JobRow, row: ErasureRow) -> PendingErasure:
    return PendingErasure(job.school, job.key, job.job_id, is_settled=row.settles_at <= now())
