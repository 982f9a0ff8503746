"""Running checks as numbered steps."""

from collections.abc import Callable, Mapping

from engross.schemas.errors import LimitExceeded, VerificationFailed
from engross.schemas.evidence import VerificationStep, printable

Check = Callable[[], str]
"""Says in a sentence what it found to hold, or raises `VerificationFailed`."""


def run_steps(checks: Mapping[str, Check]) -> list[VerificationStep]:
    steps: list[VerificationStep] = []
    for number, (name, check) in enumerate(checks.items(), 1):
        step = VerificationStep(
            number=number, name=name, outcome="not reached", detail="An earlier step failed."
        )
        if not steps or steps[-1].outcome == "passed":
            try:
                step.outcome, step.detail = "passed", check()
            except VerificationFailed as failure:
                step.outcome, step.detail = "failed", str(failure)
            except LimitExceeded:
                raise
            except Exception:
                # Parsers meet damaged PDF, ASN.1 and ZIP with every kind of exception there is.
                step.outcome, step.detail = "failed", "What this step checks is too damaged to read."
        step.detail = printable(step.detail)
        steps.append(step)
    return steps
