"""Signed statements, and what verifying a file or rendering a contract again finds."""

from datetime import UTC
from typing import Literal

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, computed_field

from engross.schemas.base import Result
from engross.schemas.digests import Digest
from engross.schemas.jobs import Job
from engross.schemas.signatures import Method, WitnessedMethod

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


class SignatureBox(BaseModel):
    """Where a signature shows, in points from the lower left corner of its page."""

    page: int
    left: float
    bottom: float
    right: float
    top: float

    def __str__(self) -> str:
        corners = f"{self.left:.0f}, {self.bottom:.0f} to {self.right:.0f}, {self.top:.0f}"
        return f"page {self.page}, from {corners} pt"


class Tick(BaseModel):
    """One of a party's choices, as it stood when they signed."""

    name: str
    wording: str
    ticked: bool
    box: SignatureBox


class Attestation(BaseModel):
    """What a signature says of the party whom it witnesses."""

    method: WitnessedMethod
    name: str | None
    answered_at: AwareDatetime


class Signatory(BaseModel):
    """Someone whose signature in the PDF matches the bytes that it covers."""

    field: str
    name: str
    identity: str
    signed_at: AwareDatetime
    stated_at: AwareDatetime | None = None
    """By the signer's own clock, whatever a timestamp says."""
    time_is_proved: bool
    """A trusted timestamp gives the time. Otherwise it is the signer's own word."""
    trusted: bool
    box: SignatureBox | None = None
    """Of a visible signature that came after the school's. What it shows there is its signer's word alone."""
    level: Level | None = None
    choices: list[Tick] = []
    attestation: Attestation | None = None
    """Anyone can write one. It counts only if `witnessed`."""
    witnessed: bool = False
    """The school's key made this signature, as the witness of a party who used no certificate."""

    @property
    def method(self) -> Method:
        return self.attestation.method if self.attestation else "certificate"


class BundledContract(BaseModel):
    """Which contract a bundle is about, and what had become of it when the bundle was made."""

    school: str
    key: str
    job_id: str
    as_of: AwareDatetime
    voided: bool
    superseded_by: str | None


class Withdrawal(BaseModel):
    """How a contract came to be no longer in force."""

    voided: bool
    voided_at: AwareDatetime | None = None
    reason: str | None = None
    """As given when it was voided. Erasure removes it."""
    superseded_by: str | None
    is_certain: bool = True
    """False if the records cannot tell the file from another contract, which is still in force."""

    def __str__(self) -> str:
        told = []
        if self.voided:
            day = f" since {self.voided_at.astimezone(UTC):%Y-%m-%d}" if self.voided_at else ""
            reason = f' ("{" ".join(self.reason.split())}")' if self.reason else ""
            told.append(f"void{day}{reason}")
        if self.superseded_by:
            told.append(f"superseded by job {self.superseded_by}")
        if self.is_certain:
            return f"The contract is {' and '.join(told)}."
        return (
            f"The contract may be {' and '.join(told)}. The records cannot tell that contract from another "
            "that was signed in the same second. Ask the school."
        )


class Verification(BaseModel):
    """Steps run in order and stop at the first failure.

    The last is `trust`. A failed step `standing` follows it if the contract is known to be withdrawn.
    """

    steps: list[VerificationStep] = []
    signers: list[Signatory] = []
    level: Level | None = None
    output_digest: Digest | None = None
    """Of the PDF as it was before the school signed: the job's `output_digest`."""
    revision_digests: list[Digest] = []
    """Of the file as signed, and after each addition. One of them is the job's `signed_digest`."""
    contract: BundledContract | None = None
    """Only a bundle tells this."""
    withdrawal: Withdrawal | None = None
    """Set if the file is intact, and a bundle's history or the records show it void or superseded."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def intact(self) -> bool:
        """Nothing was changed, whoever the signer may be."""
        integrity = [step for step in self.steps if step.name not in ("trust", "standing")]
        return bool(integrity) and all(step.outcome == "passed" for step in integrity)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def trusted(self) -> bool:
        """Intact, and signed by someone whom the verifier trusts."""
        return any((step.name, step.outcome) == ("trust", "passed") for step in self.steps)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        """Intact, trusted, and not known to be void or superseded."""
        return self.trusted and self.withdrawal is None

    @property
    def failure(self) -> VerificationStep | None:
        return next((step for step in self.steps if step.outcome == "failed"), None)

    def withdraw(self, withdrawal: Withdrawal) -> None:
        """Fail the step `standing`. The records' word replaces a bundle's, which is older."""
        steps = [step for step in self.steps if step.name != "standing"]
        detail = printable(str(withdrawal))
        standing = VerificationStep(number=len(steps) + 1, name="standing", outcome="failed", detail=detail)
        self.steps, self.withdrawal = [*steps, standing], withdrawal


def printable(text: str) -> str:
    """Names come from the file, and must not be able to forge a line of the report."""
    return "".join(each if each.isprintable() or each in "\u200c\u200d" else "\ufffd" for each in text)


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
