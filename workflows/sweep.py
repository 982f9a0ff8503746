"""`Sweep`: the housekeeping that a Temporal schedule starts every minute."""

from temporalio import workflow
from temporalio.exceptions import ActivityError

from engross.workflows.steps import Step, reason_for


def _chore(name: str, summary: str) -> Step[[], int]:
    """It has one attempt, since the next sweep is the retry."""
    return Step(name, summary, int, timeout=600, attempts=1, first_pause=1, longest_pause=15)


resume_jobs = _chore("resume_jobs", "Start a run for each job that has lost its own")
resume_events = _chore("resume_events", "Send again each event whose delivery was lost")
start_previews = _chore("start_previews", "Start each preview that never ran")
finish_erasures = _chore("finish_erasures", "Finish erasures that were cut short")
apply_retention = _chore("apply_retention", "Delete what is past its retention period")
sign_due_checkpoints = _chore("sign_due_checkpoints", "Sign a checkpoint of each chain that has grown")
delete_unused_blobs = _chore("delete_unused_blobs", "Delete blobs that nothing uses")


@workflow.defn(name="Sweep")
class Sweep:
    @workflow.run
    async def run(self) -> dict[str, int | str]:
        """How many things each chore dealt with, or why it could not. No chore holds up the next."""
        results: dict[str, int | str] = {}
        for chore in (
            resume_jobs,
            resume_events,
            start_previews,
            finish_erasures,
            apply_retention,
            sign_due_checkpoints,
            delete_unused_blobs,
        ):
            try:
                results[chore.name] = await chore()
            except ActivityError as failure:
                results[chore.name] = reason_for(failure).code
        return results
