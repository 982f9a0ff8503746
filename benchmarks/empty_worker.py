"""The yardstick: `IssueContract` itself on a stock worker, with activities that do nothing.

With TUNED set, it runs as engross's worker does: on uvloop, and without the sandbox.
"""

import asyncio
import os
import sys

import uvloop
from temporalio import activity
from temporalio.common import RawValue
from temporalio.worker import UnsandboxedWorkflowRunner, Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from engross.runtime.temporal import connect
from engross.schemas.jobs import Job
from engross.schemas.steps import Candidate, Run, Standing, Ticket
from engross.settings import Settings
from engross.workflows.contracts import IssueContract

QUEUE = "empty"


def empty_activities(signed):
    ticket = Ticket(school=signed.school, job_id=signed.job_id, generation=1)
    running = signed.model_copy(update={"status": "running", "attempts": signed.attempts[:1]})

    @activity.defn
    async def admit(_: RawValue, __: Run) -> Standing:
        return Standing(job=running, ticket=ticket, searchable=True)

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


async def main(runner):
    settings = Settings()
    async with Worker(
        await connect(settings, settings.temporal_address),
        task_queue=QUEUE,
        workflows=[IssueContract],
        activities=empty_activities(Job.model_validate_json(sys.argv[1])),
        workflow_runner=runner,
    ):
        print("{}", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    if os.environ.get("TUNED"):
        uvloop.run(main(UnsandboxedWorkflowRunner()))
    else:
        sandbox = SandboxRestrictions.default.with_passthrough_modules("engross")
        asyncio.run(main(SandboxedWorkflowRunner(sandbox)))
