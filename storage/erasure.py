"""Erasing a contract from the records, and remembering what is left to erase elsewhere."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from pathlib import Path
from typing import NamedTuple, get_args

from sqlalchemy import Connection, delete, func, update
from sqlmodel import col, select

from engross.evidence.ledger import PERSONAL_DIGESTS
from engross.schemas.base import now
from engross.schemas.contracts import Caller
from engross.schemas.errors import NotAllowed, Unavailable
from engross.schemas.runs import Run, workflow_id
from engross.storage import audit, blobs
from engross.storage.audit.timelines import predecessors
from engross.storage.batches.items import erase_items
from engross.storage.blobs import Role
from engross.storage.blobs.retention import is_held
from engross.storage.contracts import attempts, jobs
from engross.storage.database import Database
from engross.storage.parties import completions
from engross.storage.queries import add, add_if_absent, fetch_first
from engross.storage.scrubbing import scrub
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
        with self._database.write() as connection:
            named = jobs.find(connection, caller.school, key, lock=True)
            family = [*predecessors(connection, named), named]
            erasures = [_schedule(connection, job) for job in family]
            for job in family:  # Blobs are locked before the school, as everywhere.
                blobs.end_uses(connection, job.school, job.job_id, get_args(Role))
            if is_held(connection, caller.school):
                raise NotAllowed(
                    f"School {caller.school} is under a legal hold, so nothing was erased. "
                    f"When it ends, lift it with `engross school set {caller.school} --no-legal-hold`."
                )
            for job in family:
                if job.status != "erased":  # Erasing again only looks once more in the other stores.
                    _erase(connection, job, caller.actor)
            return erasures

    def due(self, limit: int) -> list[PendingErasure]:
        settled = col(ErasureRow.settles_at) <= now()
        query = select(JobRow.school, JobRow.key, JobRow.job_id, settled).join(ErasureRow)
        query = query.where(ErasureRow.due_at <= now()).order_by(col(ErasureRow.due_at))
        with self._database.read() as connection:
            return [PendingErasure(*row) for row in connection.execute(query.limit(limit))]

    def scrub(self) -> None:
        """PostgreSQL offers nothing like it: its dead rows go when it vacuums."""
        if self._database.is_sqlite:
            scrub(Path(str(self._database.url.database)))

    def note_run(self, school: str, key: str, run: Run) -> None:
        """Remember a run that erasure could not find by the key's usual workflow id."""
        if run.workflow_id != workflow_id(school, key):
            with self._database.write() as connection:
                add_if_absent(connection, RunRow, school=school, key=key, **run.model_dump())

    def runs(self, erasure: PendingErasure) -> list[Run]:
        query = select(RunRow).where(RunRow.school == erasure.school, RunRow.key == erasure.key)
        with self._database.read() as connection:
            return [Run.model_validate(row) for row in connection.execute(query)]

    def close(self, erasure: PendingErasure, deleted: Sequence[Run]) -> None:
        """Note that all is gone. An erasure that had not settled falls due once more when it has."""
        runs = delete(RunRow).filter_by(school=erasure.school, key=erasure.key)
        again = update(ErasureRow).values(due_at=ErasureRow.settles_at)
        with self._database.write() as connection:
            connection.execute(
                runs.where(col(RunRow.first_run_id).in_([run.first_run_id for run in deleted]))
            )
            connection.execute(
                (delete(ErasureRow) if erasure.is_settled else again).filter_by(job_id=erasure.job_id)
            )


def _schedule(connection: Connection, job: JobRow) -> PendingErasure:
    attempts.abandon_open(connection, job.job_id)
    again = update(ErasureRow).filter_by(job_id=job.job_id).values(due_at=now()).returning(ErasureRow)
    row = fetch_first(connection, again) or add(
        connection, ErasureRow, job_id=job.job_id, school=job.school, settles_at=_settles_at(connection, job)
    )
    return PendingErasure(job.school, job.key, job.job_id, is_settled=row.settles_at <= now())


def _settles_at(connection: Connection, job: JobRow) -> datetime:
    """When any upload for the job that was never seen to end must be over."""
    interrupted = select(func.max(AttemptRow.finished_at)).where(
        AttemptRow.job_id == job.job_id,
        col(AttemptRow.step).in_(["render", "sign"]),
        col(AttemptRow.outcome).in_([attempts.ABANDONED, Unavailable.__name__]),
    )
    bundled = select(func.max(BlobUseRow.since)).where(
        BlobUseRow.holder == job.job_id, col(BlobUseRow.role).in_(["bundle", "unreleased"])
    )
    moments = filter(None, [connection.scalar(interrupted), connection.scalar(bundled)])
    return max((moment + LONGEST_UPLOAD for moment in moments), default=now())


def _erase(connection: Connection, job: JobRow, actor: str) -> None:
    completions.erase(connection, job)
    cleared = dict.fromkeys(
        [*PERSONAL_DIGESTS, *jobs.NO_CANDIDATE, "completion", "error_code", "error_message"]
    )
    jobs.change(connection, job, status="erased", finished_at=job.finished_at or now(), **cleared)
    erase_items(connection, job)
    connection.execute(delete(EventRow).filter_by(job_id=job.job_id))
    entries = delete(EntryRow).filter_by(job_id=job.job_id).returning(col(EntryRow.sequence))
    audit.append_for(connection, job, "erased", actor=actor, erases=sorted(connection.scalars(entries)))
