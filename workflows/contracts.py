"""`IssueContract`: from a request to exactly one signed PDF."""

from temporalio import workflow
from temporalio.common import RawValue

from engross.schemas.jobs import Job
from engross.schemas.runs import Candidate, Ticket
from engross.workflows.ownership import Ownership
from engross.workflows.steps import NOTHING, step


@workflow.defn(name="IssueContract")
class IssueContract:
    @workflow.run
    async def run(self, request: RawValue = NOTHING) -> Job:
        """The request stays raw until `admit` reads it, so its numbers are exact and no shape can hang us."""
        with Ownership() as ownership:
            await ownership.admit(request)
            while ticket := await ownership.turn():
                async with ownership.ending_the_job_on_failure(ticket):
                    await render(ticket)
                    await measure(ticket)
                    candidate = await sign(ticket)
                    ownership.job = await audit(candidate)
        return ownership.outcome()


# Twelve attempts outlast an outage of two minutes. No limit depends on the size of the document.
@step("render", timeout=300, attempts=12)
async def render(ticket: Ticket) -> str:
    """Draw the PDF and commit its digest"""


@step("measure", timeout=270, attempts=12)
async def measure(ticket: Ticket) -> int:
    """Read the PDF back and check its layout"""


@step("sign", timeout=90, attempts=18)
async def sign(ticket: Ticket) -> Candidate:
    """Sign the recorded bytes"""


@step("audit", timeout=30, attempts=24)
async def audit(candidate: Candidate) -> Job:
    """Append the audit entry and release the contract"""
