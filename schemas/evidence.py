"""What verifying a signed PDF or an evidence bundle finds."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel, computed_field

from engross.schemas.digests import Digest

Level = Literal["B-B", "B-T", "B-LT", "B-LTA"]
"""The PAdES baseline levels. Each adds to the last: a timestamp, revocation data, a timestamp over both."""


class Step(BaseModel):
    number: int
    name: str
    outcome: Literal["passed", "failed", "not reached"]
    detail: str


class Signatory(BaseModel):
    """Someone whose signature in the PDF matches the bytes that it covers."""

    field: str
    name: str
    identity: str
    signed_at: datetime
    time_is_proved: bool
    """A trusted timestamp gives the time. Otherwise it is the signer's own word."""
    trusted: bool


class Verification(BaseModel):
    """Steps run in order and stop at the first failure. The last is always `trust`."""

    steps: list[Step] = []
    signers: list[Signatory] = []
    level: Level | None = None
    output_digest: Digest | None = None
    """Of the PDF as it was before the school signed: the job's `output_digest`."""
    revision_digests: list[Digest] = []
    """Of the file as the school's signature left it, and after each addition. One is the job's `signed_digest`."""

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
    def failure(self) -> Step | None:
        return next((step for step in self.steps if step.outcome == "failed"), None)
