"""A batch: how its sheet is to be read, and what became of each contract in it."""

from typing import Annotated, Any, Literal

from pydantic import Field

from engross.schemas.base import OneLine, Request, Result
from engross.schemas.errors import BadInput, Failure, KeyConflict

State = Literal["pending", "signed", "refused", "conflict", "failed", "cancelled", "void", "erased"]


class BatchOptions(Request):
    key_column: Annotated[OneLine, Field(min_length=1)]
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
