"""`CommitTemplate` and its child `PreviewVersion`, which cannot hurt it."""

from contextlib import suppress
from types import NoneType

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import ActivityError, WorkflowAlreadyStartedError

from engross.schemas.steps import PREVIEWS_QUEUE
from engross.schemas.templates import Version, VersionId
from engross.workflows.steps import FOR_EVER, NOTHING, Step, failure_of, reason_for

commit = Step("commit_version", "Record the version", timeout=30, attempts=10)
draw = Step("draw_preview", "Store page pictures and a tile", timeout=400, attempts=3)
leave_blank = Step("leave_blank", "Record why there is no preview", timeout=30, attempts=FOR_EVER)

_INTERRUPTED = "WorkerShutdown"
"""The failure that Temporal's SDK reports for a step that was under way when its worker stopped."""


@workflow.defn
class CommitTemplate:
    @workflow.run
    async def run(self, request: RawValue = NOTHING) -> Version:
        try:
            version = await commit(Version, request)
        except ActivityError as refusal:
            raise failure_of(reason_for(refusal)) from None
        ids = VersionId(school=version.school, version=version.version)
        with suppress(WorkflowAlreadyStartedError):
            await workflow.start_child_workflow(
                "PreviewVersion",
                ids,
                id=ids.preview_workflow_id,
                task_queue=PREVIEWS_QUEUE,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
            )
        return version


@workflow.defn
class PreviewVersion:
    @workflow.run
    async def run(self, request: RawValue = NOTHING) -> None:
        try:
            await draw(NoneType, request)
        except ActivityError as failure:
            reason = reason_for(failure)
            if reason.code == _INTERRUPTED:  # No fault of the preview's: the embedded stack stops often.
                workflow.continue_as_new(request)
            with suppress(ActivityError):  # A request that names no version has nowhere to be recorded.
                await leave_blank(NoneType, request, reason)
            raise failure_of(reason) from None
