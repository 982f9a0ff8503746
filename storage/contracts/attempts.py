"""Attempts: one row for each time that a worker took up a step of a job."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, bindparam, insert, update
from sqlmodel import select

from engross.schemas.base import now
from engross.schemas.jobs import StepName
from engross.schemas.runs import Ticket
from engross.storage.tables import AttemptRow, JobRow

OK = "ok"
ABANDONED = "abandoned"

_INSERT = insert(AttemptRow)
_EARLIER = select(AttemptRow.step, AttemptRow.outcome).filter_by(job_id=bindparam("job"))
_CLOSE_OPEN = update(AttemptRow).filter_by(job_id=bindparam("job"), outcome=None)
_CLOSE_ONE = _CLOSE_OPEN.filter_by(step=bindparam("of_step"), number=bindparam("nth"))


@dataclass
class OpenAttempt:
    """An attempt under way. The step fills in what it measures."""

    ticket: Ticket
    job: JobRow
    """As it was when the attempt began."""
    step: StepName
    number: int
    started_at: datetime
    peak_memory: int | None = None
    output_bytes: int | None = None


def add(
    connection: Connection, job: JobRow, step: StepName, started_at: datetime, outcome: str | None = None
) -> int:
    """Return the number of a new attempt, which is open unless it has an outcome.

    A job does one step at a time, so any attempt still open was given up.
    """
    earlier = connection.execute(_EARLIER, {"job": job.job_id}).all()
    if any(ending is None for _, ending in earlier):
        abandon_open(connection, job)
    number = 1 + sum(other == step for other, _ in earlier)
    row = {
        "job_id": job.job_id,
        "school": job.school,
        "step": step,
        "number": number,
        "started_at": started_at,
        "finished_at": now() if outcome else None,
        "outcome": outcome,
    }
    connection.execute(_INSERT, row)
    return number


def finish(connection: Connection, attempt: OpenAttempt, outcome: str) -> None:
    """An attempt that was abandoned meanwhile stays abandoned."""
    which = {"job": attempt.ticket.job_id, "of_step": attempt.step, "nth": attempt.number}
    measured = {"peak_memory": attempt.peak_memory, "output_bytes": attempt.output_bytes}
    connection.execute(_CLOSE_ONE, {**which, **measured, "finished_at": now(), "outcome": outcome})


def abandon_open(connection: Connection, job: JobRow) -> None:
    connection.execute(_CLOSE_OPEN, {"job": job.job_id, "finished_at": now(), "outcome": ABANDONED})
