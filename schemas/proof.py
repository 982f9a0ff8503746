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
    reproduced_digest: str | None = None
    page_count: int | None
    reproduced_page_count: int | None = None
    same_text: bool | None = None
    """None when the first PDF is no longer kept, or there is no second."""
    refusal: str | None = None
    """Why this build makes no PDF of the version and data that another one did."""
    renderer_build: str
    reproduced_build: str

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return self.outcome != "different"

    @computed_field  # type: ignore[prop-decorator]
    @property
    def release(self) -> str:
        """The release that gives the recorded bytes, such as `engross-0.1.0`."""
        return self.renderer_build.partition("+")[0]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def conclusion(self) -> str:
        if self.outcome == "identical":
            return "Rendering it again gives the very bytes that were signed."
        if self.reproduced_build == self.renderer_build:
            return "The same renderer build gives OTHER BYTES than were signed. Run `engross audit verify`."
        if self.refusal:
            finding = f"it REFUSES the recorded template version or data. {self.refusal}"
        elif self.same_text is None:
            finding = (
                "the bytes differ. The first PDF was deleted when its retention period ended, so the text "
                "cannot be compared."
            )
        elif self.same_text:
            finding = "the bytes differ. The text and the page count are the same."
        else:
            finding = "the bytes differ. The text of the pages DIFFERS from what was signed."
        return (
            f"This is another renderer build, and {finding}\n"
            f"To get the bytes that were signed, install the release {self.release} with the libraries that "
            "it pins, on the Python version that issued the contract: its Unicode data is part of the build."
        )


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
