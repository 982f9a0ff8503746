"""The yardsticks: workflows whose activities do nothing.

stock   `IssueContract` itself, on a worker that passes engross's modules through its sandbox
tuned   the same, on uvloop and without the sandbox, as engross's worker is
plain   `plain_workflow`, with the SDK's defaults
"""

import asyncio
import sys

import plain_workflow
import uvloop
from temporalio import activity
from temporalio.common import RawValue
from temporalio.worker import UnsandboxedWorkflowRunner, Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner, SandboxRestrictions

from engross.schemas.jobs import Job
from engross.schemas.runs import Candidate, Claim, Run, Ticket
from engross.settings import Settings
from engross.temporal.client import connect
from engross.workflows.contracts import IssueContract

QUEUE = "empty"
YARDSTICKS = ("stock", "tuned", "plain")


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


async def main(yardstick, record):
    sandbox = SandboxedWorkflowRunner(SandboxRestrictions.default.with_passthrough_modules("engross"))
    ours = {"workflows": [IssueContract], "activities": empty_activities(Job.model_validate_json(record))}
    parts = {
        "stock": ours | {"workflow_runner": sandbox},
        "tuned": ours | {"workflow_runner": UnsandboxedWorkflowRunner()},
        "plain": {"workflows": [plain_workflow.Plain], "activities": [plain_workflow.nothing]},
    }
    settings = Settings()
    async with Worker(
        await connect(settings, settings.temporal_address), task_queue=QUEUE, **parts[yardstick]
    ):
        print("{}", flush=True)
        await asyncio.Event().wait()


if __name__ == "__main__":
    (uvloop if sys.argv[1] == "tuned" else asyncio).run(main(*sys.argv[1:]))
