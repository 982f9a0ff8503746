"""`WriteEvidence` and `SignCheckpoint`: how a client that holds no key has a worker sign for a school."""

from typing import Any

from temporalio import workflow
from temporalio.exceptions import ActivityError

from engross.schemas.requests import JobReference
from engross.workflows.steps import Step, failure_of, reason_for

# Few attempts, since someone is waiting and can ask again.
write_bundle = Step("write_bundle", "Gather and sign a contract's evidence", timeout=240, attempts=3)
sign_checkpoint = Step("sign_checkpoint", "Sign the head of the audit chain", timeout=30, attempts=3)


@workflow.defn(failure_exception_types=[TypeError, ValueError])
class WriteEvidence:
    @workflow.run
    async def run(self, contract: JobReference) -> str:
        """The digest under which the bundle waits in the blob store."""
        return await _take(write_bundle, str, contract)


@workflow.defn(failure_exception_types=[TypeError, ValueError])
class SignCheckpoint:
    @workflow.run
    async def run(self, school: str) -> int:
        """The length at which a checkpoint is now stored."""
        return await _take(sign_checkpoint, int, school)


async def _take[T](step: Step, result_type: type[T], argument: Any) -> T:
    try:
        return await step(result_type, argument)
    except ActivityError as failure:
        raise failure_of(reason_for(failure)) from None
