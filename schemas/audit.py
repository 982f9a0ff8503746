"""A contract's timeline, and the report on a school's audit chain."""

from datetime import datetime
from typing import Any

from pydantic import computed_field

from engross.schemas.base import Result
from engross.schemas.jobs import Job


class TimelineEntry(Result):
    """An audit entry, such as `contract.signed`, or an attempt, such as `attempt.render`."""

    at: datetime
    event: str
    job_id: str
    sequence: int | None = None
    actor: str | None = None
    details: dict[str, Any]


class Timeline(Result):
    job: Job
    moments: list[TimelineEntry]
    """Oldest first, with those of the jobs that held the key before."""

    def has_lost(self, role: str) -> bool:
        """Whether retention has deleted the job's `input`, `unsigned` or `signed` blob."""
        expiry = self.job.job_id, "contract.expired", role
        return any((each.job_id, each.event, each.details.get("role")) == expiry for each in self.moments)


class AuditReport(Result):
    """How much of a school's records was found sound, up to the first fault."""

    school: str
    entries: int = 0
    checkpoints: int = 0
    jobs: int = 0
    blobs: int = 0
    fault: str | None = None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return self.fault is None
