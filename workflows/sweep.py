"""`Sweep`: the housekeeping that a Temporal schedule starts every minute."""

from temporalio import workflow
from temporalio.exceptions import ActivityError

from engross.workflows.steps import Step, reason_for

# One attempt each, since the next sweep is the retry.
CHORES = [
    Step("resume_jobs", "Start a run for each job that has lost its own", timeout=600, attempts=1),
    Step("resume_events", "Send again each event whose delivery was lost", timeout=600, attempts=1),
    Step("start_previews", "Start each preview that never ran", timeout=600, attempts=1),
    Step("finish_erasures", "Finish erasures that were cut short", timeout=600, attempts=1),
    Step("apply_retention", "Delete what is past its retention period", timeout=600, attempts=1),
    Step("sign_due_checkpoints", "Sign a checkpoint of each chain that has grown", timeout=600, attempts=1),
    Step("delete_unused_blobs", "Delete blobs that nothing uses", timeout=600, attempts=1),
]


@workflow.defn
class Sweep:
    @workflow.run
    async def run(self) -> dict[str, int | str]:
        """How many things each chore dealt with, or why it could not. No chore holds up the next."""
        results: dict[str, int | str] = {}
        for chore in CHORES:
            try:
                results[chore.name] = await chore(int)
            except ActivityError as failure:
                results[chore.name] = reason_for(failure).code
        return results
