"""The yardstick: `IssueContract` with activities that do nothing, on a stock worker."""

import asyncio
import sys

from temporalio import activity
from temporalio.common import RawValue
from temporalio.worker import Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from engross.schemas.jobs import Job
from engross.schemas.runs import Candidate, Claim, Run, Ticket
from engross.settings import Settings
from engross.temporal.client import connect
from engross.workflows.contracts import IssueContract

QUEUE = "empty"


def empty_activities(signed):
    ticket = Ticket(school=signed.school, job_id=signed.job_id, generation=1)
    running = signed.model_copy(update={"status": "running", "attempts": signed.attempts[:1]})

    @activity.defn
    async def admit(_: RawValue, __: Run) -> Claim:
        return Claim(job=running, ticket=ticket, searchable=True)

    @activity.defn
    async def render(_: Ticket) -> str:
        return signed.output_digest

    @activity.defn
    async def measure(_: Ticket) -> int:
        return signed.page_count

    @activity.defn
    async def sign(_: Ticket) -> Candidate:
        return Candidate(
            ticket=ticket, signed_digest=signed.signed_digest, signing_identity=signed.signing_identity
        )

    @activity.defn
    async def audit(_: Candidate) -> Job:
        return signed

    return [admit, render, measure, sign, audit]


async def main(record):
    sandbox = SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules("engross"))
    activities = empty_activities(Job.model_validate_json(record))
    settings = Settings()
    client = await connect(settings, settings.temporal_address)
    async with Worker(
        client, task_queue=QUEUE, workflows=[IssueContract], activities=activities, workflow_runner=sandbox
    ):
        print("{}", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
