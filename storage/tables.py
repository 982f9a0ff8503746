"""The tables. The migrations create them, and add the triggers that keep history append-only."""

from datetime import datetime
from typing import Any

from sqlalchemy import JSON, BigInteger, ForeignKeyConstraint, Index, text
from sqlmodel import AutoString, Field, SQLModel

from engross.schemas.base import now
from engross.schemas.batches import BatchState
from engross.schemas.jobs import Completion, PartyState, Status
from engross.schemas.parties import Delivery, MessageKind
from engross.schemas.signatures import Method

_HOLDS_ITS_KEY = text("replaced_by IS NULL")
_HAS_ERROR = text("error_code IS NOT NULL")
_WAS_INVITED = text("completion IS NOT NULL")
_WAS_REPLACED = text("replaced_by IS NOT NULL")


class SchoolRow(SQLModel, table=True):
    __tablename__ = "schools"

    slug: str = Field(primary_key=True)
    secret: bytes
    """Keys the hashes that stand for personal data in public names."""
    settings: dict[str, Any] = Field(sa_type=JSON)
    created_at: datetime = Field(default_factory=now)


class FileRow(SQLModel, table=True):
    """Reached only through a school's version. Shared, so that 200 schools store a font once."""

    __tablename__ = "template_files"

    digest: str = Field(primary_key=True)
    content: bytes


class VersionRow(SQLModel, table=True):
    __tablename__ = "template_versions"
    __table_args__ = (Index("versions_by_name", "school", "name", "committed_at"),)

    school: str = Field(primary_key=True, foreign_key="schools.slug")
    version: str = Field(primary_key=True)
    name: str
    manifest: dict[str, str] = Field(sa_type=JSON)
    """Each file's path and digest."""
    author: str
    note: str
    committed_at: datetime = Field(default_factory=now)


def _names_a_version(column: str = "version") -> ForeignKeyConstraint:
    return ForeignKeyConstraint(["school", column], ["template_versions.school", "template_versions.version"])


class ApprovalRow(SQLModel, table=True):
    __tablename__ = "approvals"
    __table_args__ = (_names_a_version(),)

    school: str = Field(primary_key=True)
    version: str = Field(primary_key=True)
    approver: str
    approved_at: datetime = Field(default_factory=now)


class PublicationRow(SQLModel, table=True):
    """A name means the version of its highest-numbered publication."""

    __tablename__ = "publications"
    __table_args__ = (_names_a_version(),)

    school: str = Field(primary_key=True)
    name: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    version: str
    rolls_back_to: int | None
    published_at: datetime = Field(default_factory=now)


class JobRow(SQLModel, table=True):
    __tablename__ = "jobs"
    __table_args__ = (
        _names_a_version("template_version"),
        Index(
            "one_job_per_key",
            "school",
            "key",
            unique=True,
            sqlite_where=_HOLDS_ITS_KEY,
            postgresql_where=_HOLDS_ITS_KEY,
        ),
        Index("replaced_jobs", "school", "key", sqlite_where=_WAS_REPLACED, postgresql_where=_WAS_REPLACED),
        Index("jobs_by_school", "school", "job_id"),
        Index("jobs_by_status", "status", "job_id"),
        Index("jobs_by_school_and_status", "school", "status", "job_id"),
        Index("jobs_by_template", "school", "template", "job_id"),
        Index(
            "jobs_by_error",
            "error_code",
            "school",
            "job_id",
            sqlite_where=_HAS_ERROR,
            postgresql_where=_HAS_ERROR,
        ),
        Index(
            "jobs_by_completion",
            "school",
            "completion",
            "job_id",
            sqlite_where=_WAS_INVITED,
            postgresql_where=_WAS_INVITED,
        ),
        Index("jobs_by_input", "school", "template", "input_digest"),
        Index("jobs_by_output", "output_digest"),
        Index("jobs_by_admitting_run", "admitting_run_id"),
    )

    job_id: str = Field(primary_key=True)
    """Sorts by time of admission."""
    school: str
    key: str
    request_digest: str | None
    template: str
    template_version: str
    input_digest: str | None
    supersedes: str | None = None
    admitting_run_id: str | None = None
    admitted_at: datetime = Field(default_factory=now)
    needs_real_key: bool = False
    anonymous: bool = False
    """Any user of the machine could have asked for it, so no real key may sign it."""
    occurrence: int | None = None
    """Set when its caller gave no key. It is 0, unless equal rows of a sheet need telling apart."""

    status: Status = Field(default="queued", sa_type=AutoString)
    generation: int = 0
    owner_workflow_id: str | None = None
    owner_run_id: str | None = None

    renderer_build: str | None = None
    render_started_at: datetime | None = None
    render_finished_at: datetime | None = None
    output_digest: str | None = None
    page_count: int | None = None
    candidate_digest: str | None = None
    """Of the latest signed PDF that is stored and not yet released. A group's history may not hold it."""
    candidate_identity: str | None = None
    signing_identity: str | None = None
    signed_digest: str | None = None
    error_code: str | None = None
    error_message: str | None = None
    finished_at: datetime | None = None

    replaced_by: str | None = None
    superseded_by: str | None = None
    voided_at: datetime | None = None

    completion: Completion | None = Field(default=None, sa_type=AutoString)
    revision_digest: str | None = None
    """Of the newest revision, once a party has signed."""


class CompletionRow(SQLModel, table=True):
    """The terms on which a job's parties are invited, and when its workflow next has something to do."""

    __tablename__ = "completions"

    job_id: str = Field(primary_key=True, foreign_key="jobs.job_id")
    school: str
    requested_by: str | None = None
    """Set while the parties are still to be invited, once the job is signed."""
    language: str | None = None
    timezone: str | None = None
    title: str | None = None
    school_name: str | None = None
    contact: str | None = None
    public_url: str | None = None
    """Where links lead, if whoever invited had it set."""

    mail: bool = True
    in_order: bool = False
    require_code: bool = False
    remind_seconds: float | None = None
    expires_at: datetime | None = None
    completed_at: datetime | None = None

    problem: str | None = None
    failures: int = 0
    retry_at: datetime | None = None
    wake_at: datetime | None = Field(default=None, index=True)
    """From then on the workflow is late, or lost."""


class PartyRow(SQLModel, table=True):
    __tablename__ = "parties"

    job_id: str = Field(primary_key=True, foreign_key="jobs.job_id")
    field: str = Field(primary_key=True)
    school: str
    position: int
    name: str | None = None
    email: str | None = None
    choices: list[dict[str, str]] = Field(sa_type=JSON)

    state: PartyState = Field(default="waiting", sa_type=AutoString)
    invitation: int = 0
    """Counts up, and only links of the latest invitation work."""
    invited_at: datetime | None = None
    remind_at: datetime | None = None
    delivery: Delivery = Field(default="none", sa_type=AutoString)
    problem: str | None = None
    link_shown: bool = False
    mailed: bool = False
    address_changed: bool = False

    codes: int = 0
    code_digest: str | None = None
    code_tries: int = 0
    code_expires_at: datetime | None = None

    answered_at: datetime | None = None
    method: Method | None = Field(default=None, sa_type=AutoString)
    answer: dict[str, Any] | None = Field(default=None, sa_type=JSON)
    """Until it is sealed: the mark, what the audit entry will say, and the latest seal."""
    reason: str | None = None
    signed_at: datetime | None = None
    revision_digest: str | None = None
    revision_size: int | None = None


class SigningLinkRow(SQLModel, table=True):
    __tablename__ = "signing_links"

    token_digest: str = Field(primary_key=True)
    job_id: str = Field(foreign_key="jobs.job_id")
    school: str
    field: str
    invitation: int


class MessageRow(SQLModel, table=True):
    """A mail that is still to be sent. It is put into words, with a new link or code, as it leaves."""

    __tablename__ = "messages"

    message_id: str = Field(primary_key=True)
    job_id: str = Field(foreign_key="jobs.job_id", index=True)
    school: str
    field: str
    kind: MessageKind = Field(sa_type=AutoString)
    attempts: int = 0
    created_at: datetime = Field(default_factory=now)
    due_at: datetime = Field(default_factory=now)


class AttemptRow(SQLModel, table=True):
    """Written when the attempt starts, completed once, and never changed after that."""

    __tablename__ = "attempts"

    job_id: str = Field(primary_key=True, foreign_key="jobs.job_id")
    step: str = Field(primary_key=True)
    number: int = Field(primary_key=True)
    school: str
    started_at: datetime = Field(default_factory=now)
    finished_at: datetime | None = None
    outcome: str | None = None
    peak_memory: int | None = Field(default=None, sa_type=BigInteger)
    output_bytes: int | None = Field(default=None, sa_type=BigInteger)


class BlobRow(SQLModel, table=True):
    __tablename__ = "blobs"

    school: str = Field(primary_key=True, foreign_key="schools.slug")
    digest: str = Field(primary_key=True)
    loose_since: datetime | None = Field(default=None, index=True)
    """When it was last announced or lost a use. The sweep looks only at these."""
    released_by: str | None = None
    """The holder that let it go last, so that erasure can still find it."""
    deleting_since: datetime | None = None


class BlobUseRow(SQLModel, table=True):
    __tablename__ = "blob_uses"
    __table_args__ = (
        ForeignKeyConstraint(["school", "digest"], ["blobs.school", "blobs.digest"]),
        Index("uses_by_blob", "school", "digest"),
        Index("uses_by_age", "school", "role", "since"),
    )

    holder: str = Field(primary_key=True)
    """A job id, or the template version that a preview shows."""
    school: str = Field(primary_key=True)
    role: str = Field(primary_key=True)
    digest: str = Field(primary_key=True)
    since: datetime = Field(default_factory=now)


class IdentityRow(SQLModel, table=True):
    """A certificate chain that has signed for a school, kept after the key is rotated."""

    __tablename__ = "identities"

    school: str = Field(primary_key=True, foreign_key="schools.slug")
    identity: str = Field(primary_key=True)
    certificates: list[str] = Field(sa_type=JSON)
    """DER in base64, the signer's own first."""


class LinkRow(SQLModel, table=True):
    __tablename__ = "audit_links"

    school: str = Field(primary_key=True, foreign_key="schools.slug")
    sequence: int = Field(primary_key=True, sa_type=BigInteger)
    seal: str
    link: str


class EntryRow(SQLModel, table=True):
    """What a link seals. It is apart from the link because erasure deletes it."""

    __tablename__ = "audit_entries"

    school: str = Field(primary_key=True, foreign_key="schools.slug")
    sequence: int = Field(primary_key=True, sa_type=BigInteger)
    job_id: str | None = Field(index=True)
    salt: bytes
    body: bytes


class CheckpointRow(SQLModel, table=True):
    """A signed statement of a chain's length and last link."""

    __tablename__ = "checkpoints"

    school: str = Field(primary_key=True, foreign_key="schools.slug")
    length: int = Field(primary_key=True, sa_type=BigInteger)
    content: bytes


class PreviewRow(SQLModel, table=True):
    """How a version's latest preview ended. Without a row it has not run yet."""

    __tablename__ = "previews"
    __table_args__ = (_names_a_version(),)

    school: str = Field(primary_key=True)
    version: str = Field(primary_key=True)
    tile: str | None = None
    pages: list[str] = Field(default_factory=list, sa_type=JSON)
    error_code: str | None = None
    error_message: str | None = None
    finished_at: datetime = Field(default_factory=now)


class AccessKeyRow(SQLModel, table=True):
    __tablename__ = "access_keys"

    key_id: str = Field(primary_key=True)
    school: str | None = Field(foreign_key="schools.slug")
    """None for a key of the platform's."""
    role: str
    holder: str
    secret_digest: str = Field(unique=True)
    created_at: datetime = Field(default_factory=now)
    revoked_at: datetime | None = None


class EventRow(SQLModel, table=True):
    """A webhook to send, written in the transaction of the change that it tells of."""

    __tablename__ = "events"
    __table_args__ = (Index("events_by_school", "school", "event_id"),)

    event_id: str = Field(primary_key=True)
    school: str = Field(foreign_key="schools.slug")
    job_id: str = Field(foreign_key="jobs.job_id", index=True)
    type: str
    body: bytes
    created_at: datetime = Field(default_factory=now)
    status: str = Field(default="pending", index=True)
    last_error: str | None = None


class RunRow(SQLModel, table=True):
    """A run that asked for a key under an id of its caller's choosing. Erasure deletes its history."""

    __tablename__ = "runs"

    school: str = Field(primary_key=True)
    """No foreign key, since a refused request may name no school of ours."""
    key: str = Field(primary_key=True)
    first_run_id: str = Field(primary_key=True)
    workflow_id: str


class ErasureRow(SQLModel, table=True):
    """An erasure that is in the records, and has yet to be finished in the blob store and in Temporal."""

    __tablename__ = "erasures"

    job_id: str = Field(primary_key=True, foreign_key="jobs.job_id")
    school: str
    due_at: datetime = Field(default_factory=now, index=True)
    settles_at: datetime


class SignInRow(SQLModel, table=True):
    """A browser that was shown an access key."""

    __tablename__ = "sign_ins"

    token_digest: str = Field(primary_key=True)
    key_id: str = Field(foreign_key="access_keys.key_id")
    expires_at: datetime


class DraftRow(SQLModel, table=True):
    """A template that someone is editing in the console. It may have mistakes."""

    __tablename__ = "drafts"

    draft_id: str = Field(primary_key=True)
    school: str = Field(foreign_key="schools.slug", index=True)
    author: str
    name: str
    manifest: dict[str, str] = Field(sa_type=JSON)
    """The files that it began with."""
    edits: dict[str, str] = Field(sa_type=JSON)
    """The text of each file that was changed."""
    remarks: list[str] = Field(sa_type=JSON)
    """What a Word import could not carry over."""
    revision: int = 0
    saved_at: datetime = Field(default_factory=now)


class BatchRow(SQLModel, table=True):
    __tablename__ = "batches"
    __table_args__ = (_names_a_version("template_version"), Index("batches_by_school", "school", "batch_id"))

    batch_id: str = Field(primary_key=True)
    """Sorts by time of creation."""
    school: str
    actor: str
    template: str
    template_version: str
    is_pinned: bool
    """Whether its requests name the version, or only the template."""
    needs_real_key: bool
    invite: bool
    sheet: str | None
    options: dict[str, Any] | None = Field(sa_type=JSON(none_as_null=True))
    columns: dict[str, str] = Field(sa_type=JSON)
    state: BatchState = Field(sa_type=AutoString, index=True)
    error_code: str | None = None
    error_message: str | None = None
    created_at: datetime = Field(default_factory=now)


class BatchItemRow(SQLModel, table=True):
    """One contract of a batch. Unless it has a `verdict`, its job says how it stands."""

    __tablename__ = "batch_items"
    __table_args__ = (
        Index("items_by_group", "batch_id", "group_number", "position"),
        Index("items_by_key", "school", "key"),
    )

    batch_id: str = Field(primary_key=True, foreign_key="batches.batch_id")
    position: int = Field(primary_key=True)
    school: str
    group_number: int | None
    """None if there was nothing to issue."""
    name: str
    rows: list[int] = Field(sa_type=JSON)
    key: str | None
    data: bytes | None
    """Kept only until the item is admitted or refused."""
    occurrence: int | None
    job_id: str | None
    was_signed: bool
    verdict: str | None
    error: str | None
    findings: list[dict[str, Any]] = Field(sa_type=JSON)
