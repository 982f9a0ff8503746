"""What `IssueContract` and its activities pass to each other: ids and digests, never data."""

from engross.schemas.base import Result
from engross.schemas.digests import digest_of
from engross.schemas.jobs import Job, JobError

CONTRACTS_QUEUE = "contracts"
PREVIEWS_QUEUE = "previews"


def workflow_id(school: str, key: str) -> str:
    """Temporal's SQL stores hold 255 characters, so the longest keys are named by their digest."""
    usual = f"contract/{school}/{key}"
    return usual if len(usual) <= 255 else f"contract/{school}/{digest_of(key.encode())}"


class Run(Result):
    """A workflow run, named so that it stays the same run when it is reset."""

    workflow_id: str
    first_run_id: str


class Ticket(Result):
    """The right to change a job, which ends when its generation does."""

    school: str
    job_id: str
    generation: int


class Claim(Result):
    """What a run gets when it asks to own a job."""

    job: Job
    ticket: Ticket | None = None
    """Given to the run that owns an unfinished job."""
    searchable: bool = False
    """Whether the search attributes exist. Setting one that does not would hang the workflow."""


class Following(Result):
    school: str
    job_id: str
    run: Run


class Candidate(Result):
    """A signed PDF that is stored, and is no contract until it is released."""

    ticket: Ticket
    signed_digest: str
    signing_identity: str


class Ending(Result):
    ticket: Ticket
    error: JobError
