"""Figures about recent jobs. The work is bounded by a number of jobs, however many the school has."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import Connection
from sqlmodel import col, select

from engross.schemas.statistics import Figures, Spread, VersionFigures
from engross.storage.contracts.attempts import OK
from engross.storage.database import Database
from engross.storage.queries import fetch
from engross.storage.tables import AttemptRow, JobRow

MAX_JOBS = 10_000


@dataclass
class _Timings:
    first_render: datetime | None = None
    seconds: dict[str, float] = field(default_factory=dict)
    """Of each step's last good attempt."""


class Statistics:
    def __init__(self, database: Database) -> None:
        self._database = database

    def figures(self, school: str, since: datetime, limit: int = MAX_JOBS) -> Figures:
        # Ids sort by time, so the index ends the scan. A condition on the time would read every old job.
        newest = select(JobRow).where(JobRow.school == school).order_by(col(JobRow.job_id).desc())
        with self._database.read() as connection:
            recent = [job for job in fetch(connection, newest.limit(limit + 1)) if job.admitted_at >= since]
            jobs = recent[:limit]
            timings = _timings(connection, school, jobs[-1].job_id) if jobs else {}
        groups = defaultdict(list)
        for job in jobs:
            groups[job.template_version].append((job, timings.get(job.job_id, _Timings())))
        versions = [_of_version(group) for group in sorted(groups.values(), key=len, reverse=True)]
        return Figures(since=since, complete=len(recent) <= limit, versions=versions)


def spread(values: Iterable[float | None]) -> Spread | None:
    ranked = sorted(value for value in values if value is not None)
    if not ranked:
        return None
    median, p95 = (ranked[math.ceil(len(ranked) * percent / 100) - 1] for percent in (50, 95))
    return Spread(count=len(ranked), least=ranked[0], median=median, p95=p95, most=ranked[-1])


def _timings(connection: Connection, school: str, oldest: str) -> dict[str, _Timings]:
    query = (
        select(AttemptRow.job_id, AttemptRow.step, AttemptRow.started_at, AttemptRow.finished_at)
        .add_columns(col(AttemptRow.outcome))
        .join(JobRow)
        .where(col(JobRow.school) == school, col(JobRow.job_id) >= oldest)
        .where(col(AttemptRow.step).in_(("render", "sign")))
        .order_by(col(AttemptRow.number))
    )
    timings: dict[str, _Timings] = defaultdict(_Timings)
    for job_id, step, started_at, finished_at, outcome in connection.execute(query):
        job = timings[job_id]
        if step == "render":
            job.first_render = job.first_render or started_at
        if outcome == OK:
            job.seconds[step] = (finished_at - started_at).total_seconds()
    return timings


def _of_version(group: list[tuple[JobRow, _Timings]]) -> VersionFigures:
    jobs = [job for job, _ in group]
    signed = [job for job in jobs if job.status == "signed"]
    failures = Counter(job.error_code or "" for job in jobs if job.status == "failed")
    return VersionFigures(
        template=jobs[0].template,
        template_version=jobs[0].template_version,
        jobs=len(jobs),
        signed=len(signed),
        failures=dict(failures.most_common()),
        queue_seconds=spread(_waited(job, timing.first_render) for job, timing in group),
        render_seconds=spread(timing.seconds.get("render") for _, timing in group),
        sign_seconds=spread(timing.seconds.get("sign") for _, timing in group),
        total_seconds=spread(_waited(job, job.finished_at) for job in signed),
        pages=spread(job.page_count for job in jobs),
    )


def _waited(job: JobRow, until: datetime | None) -> float | None:
    """Never below zero, which the clocks of two machines could make it."""
    return max(0, (until - job.admitted_at).total_seconds()) if until else None
