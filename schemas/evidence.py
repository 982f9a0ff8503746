"""Signed statements, and what verifying a PDF or an evidence bundle finds."""

from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, computed_field

from engross.schemas.digests import Digest

Level = Literal["B-B", "B-T", "B-LT", "B-LTA"]
"""The PAdES baseline levels. Each adds to the last: a timestamp, revocation data, a timestamp over both."""


class Statement(BaseModel):
    """Something that a school's signing identity says. The signature covers every other field."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    school: str
    at: AwareDatetime
    certificates: list[str] = Field(min_length=1)
    """DER in base64, the signer's own first."""
    signature: str


class Checkpoint(Statement):
    """At this time, the school's audit chain had this many entries and ended in this link."""

    format: Literal["engross-checkpoint/1"] = "engross-checkpoint/1"
    length: int = Field(ge=0)
    head: Digest


class Manifest(Statement):
    """At this time, these files were the whole evidence for this contract."""

    format: Literal["engross-bundle/1"] = "engross-bundle/1"
    key: str
    job_id: str
    files: dict[str, Digest]


class VerificationStep(BaseModel):
    number: int
    name: str
    outcome: Literal["passed", "failed", "not reached"]
    detail: str


class Signatory(BaseModel):
    """Someone whose signature in the PDF matches the bytes that it covers."""

    field: str
    name: str
    identity: str
    signed_at: AwareDatetime
    time_is_proved: bool
    """A trusted timestamp gives the time. Otherwise it is the signer's own word."""
    trusted: bool


class ContractStanding(BaseModel):
    """Which contract a bundle is about, and what had become of it when the bundle was made."""

    school: str
    key: str
    job_id: str
    as_of: AwareDatetime
    voided: bool
    superseded_by: str | None


class Verification(BaseModel):
    """Steps run in order and stop at the first failure. The last is always `trust`."""

    steps: list[VerificationStep] = []
    signers: list[Signatory] = []
    level: Level | None = None
    output_digest: Digest | None = None
    """Of the PDF as it was before the school signed: the job's `output_digest`."""
    revision_digests: list[Digest] = []
    """Of the file as signed, and after each addition. One of them is the job's `signed_digest`."""
    contract: ContractStanding | None = None
    """Only a bundle tells this."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def intact(self) -> bool:
        """Nothing was changed, whoever the signer may be."""
        return bool(self.steps) and all(step.outcome == "passed" for step in self.steps[:-1])

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        """Intact and trusted."""
        return self.intact and self.steps[-1].outcome == "passed"

    @property
    def failure(self) -> VerificationStep | None:
        return next((step for step in self.steps if step.outcome == "failed"), None)
