"""`PreviewVersion`: store the pictures of a version's samples, or the reason why there are none."""

from contextlib import suppress

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ActivityError

from engross.schemas.jobs import JobError
from engross.workflows.steps import FOR_EVER, NOTHING, failure_of, reason_for, step

_INTERRUPTED = "WorkerShutdown"
"""The failure that Temporal's SDK reports for a step that was under way when its worker stopped."""


@workflow.defn(name="PreviewVersion")
class PreviewVersion:
    @workflow.run
    async def run(self, request: RawValue = NOTHING) -> None:
        try:
            await draw_preview(request)
        except ActivityError as failure:
            reason = reason_for(failure)
            if reason.code == _INTERRUPTED:  # No fault of the preview's: the embedded stack stops often.
                workflow.continue_as_new(request)
            with suppress(ActivityError):  # A request that names no version has nowhere to be recorded.
                await leave_blank(request, reason)
            raise failure_of(reason) from None


@step("draw_preview", timeout=400, attempts=3)
async def draw_preview(request: RawValue) -> None:
    """Store page pictures and a tile"""


@step("leave_blank", timeout=30, attempts=FOR_EVER)
async def leave_blank(request: RawValue, error: JobError) -> None:
    """Record why there is no preview"""
