"""`IssueContract`: from a request to exactly one signed PDF."""

from temporalio import workflow
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue, SearchAttributeKey
from temporalio.exceptions import ActivityError

from engross.schemas.jobs import Job
from engross.schemas.steps import SEARCH_ATTRIBUTES, Candidate, Ending, Following, Run, Standing, Ticket
from engross.workflows.steps import FOR_EVER, Step, failure_of, reason_for

# Ten attempts outlast an outage of two minutes. No limit depends on the size of the document.
admit = Step("admit", "Record the job and pin its template version", timeout=60, attempts=10)
render = Step("render", "Draw the PDF and commit its digest", timeout=300, attempts=10)
measure = Step("measure", "Read the PDF back and check its layout", timeout=270, attempts=10)
sign = Step("sign", "Sign the recorded bytes", timeout=90, attempts=15)
audit = Step("audit", "Append the audit entry and release the contract", timeout=30, attempts=20)
end = Step("end", "Record why there is no contract", timeout=30, attempts=FOR_EVER)
follow = Step("follow", "Wait for the run that owns the job", 30, FOR_EVER, first_pause=0.25, longest_pause=5)

_NOTHING = RawValue(Payload(metadata={"encoding": b"binary/null"}))


@workflow.defn
class IssueContract:
    @workflow.run
    async def run(self, request: RawValue = _NOTHING) -> Job:
        """The request stays raw until `admit` reads it, so its numbers are exact and no shape can hang us."""
        me = Run(workflow_id=workflow.info().workflow_id, first_run_id=workflow.info().first_execution_run_id)
        try:
            standing = await admit(Standing, request, me)
            job, ticket = standing.job, standing.ticket
            while not job.finished:
                _show(job, standing.searchable)
                if ticket:
                    job, ticket = await _issue(ticket), None
                else:
                    standing = await follow(Standing, Following(school=job.school, job_id=job.job_id, run=me))
                    job, ticket = standing.job, standing.ticket
        except ActivityError as refusal:
            raise failure_of(reason_for(refusal)) from None
        _show(job, standing.searchable)
        if job.error:
            raise failure_of(job.error, job)
        return job


async def _issue(ticket: Ticket) -> Job:
    try:
        await render(str, ticket)
        await measure(int, ticket)
        candidate = await sign(Candidate, ticket)
        return await audit(Job, candidate)
    except ActivityError as failure:
        return await end(Job, Ending(ticket=ticket, error=reason_for(failure)))


def _show(job: Job, searchable: bool) -> None:
    """Let operators find the job in the Temporal UI."""
    if searchable:
        workflow.upsert_search_attributes(
            [
                SearchAttributeKey.for_keyword(attribute).value_set(getattr(job, field))
                for field, attribute in SEARCH_ATTRIBUTES.items()
            ]
        )
