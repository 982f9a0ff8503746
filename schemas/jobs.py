"""The job record, and ways to select jobs."""

from datetime import datetime
from typing import Literal

from pydantic import AwareDatetime, Field

from engross.schemas.base import OneLine, Request, Result
from engross.schemas.errors import EngrossError

Status = Literal["queued", "running", "signed", "failed", "cancelled", "erased"]
Completion = Literal["awaiting", "completed", "declined", "expired", "withdrawn"]
PartyState = Literal["waiting", "invited", "answered", "signed", "declined", "expired", "withdrawn"]
StepName = Literal["admit", "render", "measure", "sign", "audit"]

UNFINISHED: tuple[Status, ...] = ("queued", "running")
REPLACEABLE: tuple[Status, ...] = ("failed", "cancelled")


def is_development(identity: str | None) -> bool:
    """Whether a signing identity is that of a key which engross generated."""
    return "CN=engross development key" in (identity or "")


class Attempt(Result):
    step: StepName
    number: int
    started_at: datetime
    finished_at: datetime | None
    outcome: str | None
    """`ok`, an error code, or `abandoned` when its worker never reported back."""
    peak_memory: int | None
    """Bytes resident in the child process that did the work."""
    output_bytes: int | None


class JobError(Result):
    code: str
    message: str

    @classmethod
    def of(cls, error: EngrossError) -> JobError:
        return cls(code=error.code, message=str(error))

    def exception(self) -> EngrossError:
        return EngrossError.from_code(self.code, self.message)


class PartyRecord(Result):
    field: str
    state: PartyState
    """`waiting` is for an earlier party. `answered` is stored, and not in the file yet."""
    invited_at: datetime | None
    answered_at: datetime | None
    signed_at: datetime | None


class Job(Result):
    job_id: str
    school: str
    key: str
    status: Status
    template: str
    template_version: str
    input_digest: str | None
    renderer_build: str | None
    render_started_at: datetime | None
    render_finished_at: datetime | None
    output_digest: str | None
    page_count: int | None
    signing_identity: str | None
    signed_digest: str | None
    signed_blob: str | None
    attempts: list[Attempt]
    error: JobError | None
    admitted_at: datetime
    finished_at: datetime | None
    replaced_by: str | None
    """The job whose corrected request took this one's key."""
    supersedes: str | None
    superseded_by: str | None
    voided_at: datetime | None
    workflow_id: str | None = None
    """Of the run that owns the job, or last did. That of a group is shared by its jobs."""
    needs_real_key: bool = False
    """It was asked for or begun under a real key, so the development key never signs it."""
    completion: Completion | None = None
    """None until its other parties are invited."""
    parties: list[PartyRecord] = Field(default_factory=list)
    final_digest: str | None = None
    """Of the file that everyone has signed."""

    @property
    def finished(self) -> bool:
        return self.status not in UNFINISHED


class JobFilter(Request):
    status: Status | None = None
    completion: Completion | None = None
    error: OneLine | None = None
    template: OneLine | None = None
    """A name, or `name@version`."""
    since: AwareDatetime | None = None
    """Admitted since then. Where the filter asks for failed or cancelled jobs: ended since then."""
    search: OneLine | None = None
    """Part of a key, in any letter case, or a job id."""
    all_schools: bool = False


class Cause(Result):
    """How many jobs failed in one way."""

    code: str
    school: str
    template: str
    template_version: str
    count: int
    example: str
    """The id of one of them."""


class Replayed(Result):
    """What a replay did, or in a dry run would do, with one job."""

    job_id: str
    school: str
    key: str
    status: Status
    error: JobError | None = None
    refusal: JobError | None = None
    """Why the job was not replayed."""
