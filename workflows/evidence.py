"""`WriteEvidence` and `SignCheckpoint`: how a client that holds no key has a worker sign for a school."""

from temporalio import workflow

from engross.schemas.contracts import JobReference
from engross.workflows.steps import failing_with_its_code, step


@workflow.defn(name="WriteEvidence", failure_exception_types=[TypeError, ValueError])
class WriteEvidence:
    @workflow.run
    async def run(self, contract: JobReference) -> str:
        """The digest under which the bundle waits in the blob store."""
        with failing_with_its_code():
            return await write_bundle(contract)


@workflow.defn(name="SignCheckpoint", failure_exception_types=[TypeError, ValueError])
class SignCheckpoint:
    @workflow.run
    async def run(self, school: str) -> int:
        """The length at which a checkpoint is now stored."""
        with failing_with_its_code():
            return await sign_checkpoint(school)


# Few attempts, since someone is waiting and can ask again.
@step("write_bundle", timeout=240, attempts=3)
async def write_bundle(contract: JobReference) -> str:
    """Gather and sign a contract's evidence"""


@step("sign_checkpoint", timeout=30, attempts=3)
async def sign_checkpoint(school: str) -> int:
    """Sign the head of the audit chain"""
