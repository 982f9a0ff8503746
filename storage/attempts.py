"""Attempts: one row for each time that a worker took up a step of a job."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import update
from sqlmodel import Session, col, select

from engross.schemas.base import now
from engross.schemas.jobs import Step
from engross.schemas.steps import Ticket
from engross.storage.tables import AttemptRow, JobRow

OK = "ok"
ABANDONED = "abandoned"


@dataclass
class OpenAttempt:
    """An attempt under way. The step fills in what it measures."""

    ticket: Ticket
    job: JobRow
    """As it was when the attempt began."""
    step: Step
    number: int
    started_at: datetime
    peak_memory: int | None = None
    output_bytes: int | None = None


def begin(session: Session, job: JobRow, step: Step) -> AttemptRow:
    """The job's row is locked. A job does one step at a time, so any attempt still open was given up."""
    mine = select(AttemptRow.step, AttemptRow.outcome).where(AttemptRow.job_id == job.job_id)
    earlier = session.exec(mine).all()
    if any(outcome is None for _, outcome in earlier):
        abandon_open(session, job)
    number = 1 + sum(other == step for other, _ in earlier)
    row = AttemptRow(job_id=job.job_id, school=job.school, step=step, number=number)
    session.add(row)
    return row


def finish(session: Session, attempt: OpenAttempt, outcome: str) -> None:
    """An attempt that was abandoned meanwhile stays abandoned."""
    session.connection().execute(
        update(AttemptRow)
        .filter_by(job_id=attempt.ticket.job_id, step=attempt.step, number=attempt.number, outcome=None)
        .values(
            finished_at=now(),
            outcome=outcome,
            peak_memory=attempt.peak_memory,
            output_bytes=attempt.output_bytes,
        )
    )


def abandon_open(session: Session, job: JobRow) -> None:
    still_open = update(AttemptRow).where(
        col(AttemptRow.job_id) == job.job_id, col(AttemptRow.outcome).is_(None)
    )
    session.connection().execute(still_open.values(finished_at=now(), outcome=ABANDONED))
