"""What an installation can say about its own contracts and audit chains."""

from datetime import datetime
from typing import Any, Literal

from pydantic import computed_field

from engross.schemas.base import Result
from engross.schemas.evidence import Verification
from engross.schemas.jobs import Job


class Verdict(Verification):
    """The offline verdict on a file, and what this installation's records add to it."""

    job: Job | None = None
    """The job that released an intact file, as it stands now."""
    records: Literal["consulted", "absent", "unreachable"] = "absent"


class Reproduction(Result):
    job_id: str
    outcome: Literal["identical", "equivalent", "different"]
    """`equivalent`: another renderer build drew other bytes, with the same text on the same pages."""
    output_digest: str
    reproduced_digest: str
    page_count: int | None
    reproduced_page_count: int
    same_text: bool | None
    """None when the first PDF is no longer kept."""
    renderer_build: str
    reproduced_build: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return self.outcome != "different"


class Moment(Result):
    """An audit entry, such as `contract.signed`, or an attempt, such as `attempt.render`."""

    at: datetime
    event: str
    job_id: str
    sequence: int | None = None
    actor: str | None = None
    details: dict[str, Any]


class Story(Result):
    job: Job
    moments: list[Moment]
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
