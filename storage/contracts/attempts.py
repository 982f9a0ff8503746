"""Attempts: one row for each time that a worker took up a step of a job."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Connection, bindparam, insert, update
from sqlmodel import col, select

from engross.schemas.base import now
from engross.schemas.jobs import StepName
from engross.schemas.runs import Ticket
from engross.storage.tables import AttemptRow, JobRow

OK = "ok"
ABANDONED = "abandoned"

_INSERT = insert(AttemptRow)
_EARLIER = select(AttemptRow.job_id, AttemptRow.step, AttemptRow.outcome).where(
    col(AttemptRow.job_id).in_(bindparam("job_ids"))
)
_CLOSE_OPEN = update(AttemptRow).filter_by(job_id=bindparam("job"), outcome=None)
_CLOSE_ONE = _CLOSE_OPEN.filter_by(step=bindparam("of_step"), number=bindparam("nth"))


@dataclass(eq=False)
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
    connection: Connection,
    jobs: Sequence[JobRow],
    step: StepName,
    started_at: datetime,
    outcome: str | None = None,
) -> list[int]:
    """Return the number of each job's new attempt, which is open unless it has an outcome.

    A job does one step at a time, so any attempt still open was given up.
    """
    if not jobs:
        return []
    earlier = connection.execute(_EARLIER, {"job_ids": [job.job_id for job in jobs]}).all()
    abandon_open(connection, *{job_id for job_id, _, ending in earlier if ending is None})
    counts = Counter(job_id for job_id, other, _ in earlier if other == step)
    shared = {
        "step": step,
        "started_at": started_at,
        "finished_at": now() if outcome else None,
        "outcome": outcome,
    }
    rows = [
        {"job_id": job.job_id, "school": job.school, "number": counts[job.job_id] + 1, **shared}
        for job in jobs
    ]
    connection.execute(_INSERT, rows)
    return [counts[job.job_id] + 1 for job in jobs]


def finish(connection: Connection, outcomes: Iterable[tuple[OpenAttempt, str]]) -> None:
    """An attempt that was abandoned meanwhile stays abandoned."""
    changes = [
        {"job": attempt.ticket.job_id, "of_step": attempt.step, "nth": attempt.number}
        | {"peak_memory": attempt.peak_memory, "output_bytes": attempt.output_bytes}
        | {"finished_at": now(), "outcome": outcome}
        for attempt, outcome in outcomes
    ]
    if changes:
        connection.execute(_CLOSE_ONE, changes)


def abandon_open(connection: Connection, *job_ids: str) -> None:
    if job_ids:
        ending = {"finished_at": now(), "outcome": ABANDONED}
        connection.execute(_CLOSE_OPEN, [{"job": job_id, **ending} for job_id in job_ids])
