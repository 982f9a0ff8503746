"""A batch: how its sheet is to be read, and what became of each contract in it."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import Field

from engross.schemas.base import OneLine, Request, Result
from engross.schemas.errors import BadInput, Failure, KeyConflict
from engross.schemas.jobs import JobError
from engross.schemas.runs import Ticket

State = Literal["pending", "signed", "refused", "conflict", "failed", "cancelled", "void", "erased"]
BatchState = Literal["reading", "checked", "running", "stopped", "done"]
"""It is `reading` while its items are being recorded, and `checked` until it is started."""

KEY_COLUMN = "Contract key"
"""The key column of a blank sheet."""

GROUPS_QUEUE = "groups"
GROUP_PREFIX = "group/"


class BatchOptions(Request):
    key_column: Annotated[OneLine, Field(min_length=1)] = KEY_COLUMN
    """Rows that have the same value here make one contract."""
    term: Annotated[OneLine, Field(max_length=60)] = ""
    """Under another term, the same keys stand for new contracts, unless their data is the same too."""
    again: bool = False
    """Sign a row whose key is new even if a contract with the same data exists."""
    common: dict[str, Any] = Field(default_factory=dict)
    """Values for every contract, by field. A row's own cell comes first."""
    columns: dict[OneLine, OneLine] = Field(default_factory=dict)
    """The field for each header that does not name one by itself."""
    ignore: list[OneLine] = Field(default_factory=list)
    """Headers of columns to leave out."""
    dates: Literal["dmy", "mdy"] | None = None
    decimal: Literal["point", "comma"] | None = None
    sheet: OneLine | None = None
    encoding: OneLine = "utf-8-sig"


class RowFinding(Result):
    """What is wrong with a row. It never holds a cell's value."""

    row: int
    column: str | None = None
    message: str

    @property
    def place(self) -> str:
        return f"row {self.row}, column {self.column}" if self.column else f"row {self.row}"


class Outcome(Result):
    """One contract of a batch, and one line of its result sheet."""

    rows: list[int]
    name: str
    """What the key column says. It may be personal data."""
    key: str | None
    """The job's key, which is a keyed hash of the template's name, the term and `name`."""
    state: State
    job_id: str | None = None
    template_version: str | None = None
    signing_identity: str | None = None
    file: str | None = None
    """The PDF's name in the output folder."""
    error: str | None = None
    """The error's code."""
    findings: list[RowFinding] = Field(default_factory=list)


class Tally(Result):
    """How many contracts are in each state."""

    total: int
    pending: int = 0
    signed: int = 0
    refused: int = 0
    conflict: int = 0
    failed: int = 0
    cancelled: int = 0
    void: int = 0
    erased: int = 0
    signed_earlier: int = 0
    """Those of `signed` that an earlier run had issued."""

    @property
    def exit_code(self) -> int:
        """A conflict comes first, since a signed contract then differs from the sheet."""
        if self.conflict:
            return KeyConflict.exit_code
        if self.refused:
            return BadInput.exit_code
        return Failure.exit_code if self.failed or self.cancelled else 0


class BatchRecord(Result):
    batch_id: str
    school: str
    actor: str
    template: str
    template_version: str
    """The version that new contracts get."""
    sheet: str | None
    """The file's name. A batch that a program sent has neither sheet nor options."""
    options: BatchOptions | None
    columns: dict[str, str]
    """The field that each column fills."""
    invite: bool
    state: BatchState
    error: JobError | None
    """Why it stopped by itself."""
    created_at: datetime
    progress: Tally | None = None
    """A list of batches leaves it out."""


class BatchReference(Result):
    """The input of `IssueBatch`."""

    school: str
    batch_id: str
    after: int = -1
    """The number of the last group that earlier runs of the workflow have dealt with."""

    @property
    def workflow_id(self) -> str:
        return f"batch/{self.school}/{self.batch_id}"


class Group(Result):
    """The input of `IssueGroup`: some dozens of a batch's contracts, which take each step together."""

    school: str
    batch_id: str
    number: int

    @property
    def workflow_id(self) -> str:
        return f"{GROUP_PREFIX}{self.school}/{self.batch_id}/{self.number}"


class GroupClaim(Result):
    tickets: list[Ticket]
    unfinished: int
    """How many of the group's jobs are, with those that other runs own."""
