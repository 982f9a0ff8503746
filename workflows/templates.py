"""`CommitTemplate`: record a version, and start its preview, which cannot hurt it."""

from contextlib import suppress

from temporalio import workflow
from temporalio.common import RawValue
from temporalio.exceptions import WorkflowAlreadyStartedError

from engross.schemas.runs import PREVIEWS_QUEUE
from engross.schemas.templates import Version, VersionId
from engross.workflows.previews import PreviewVersion
from engross.workflows.steps import NOTHING, failing_with_its_code, step


@workflow.defn(name="CommitTemplate")
class CommitTemplate:
    @workflow.run
    async def run(self, request: RawValue = NOTHING) -> Version:
        with failing_with_its_code():
            version = await commit_version(request)
        ids = VersionId(school=version.school, version=version.version)
        with suppress(WorkflowAlreadyStartedError):
            await workflow.start_child_workflow(
                PreviewVersion.run,
                RawValue(workflow.payload_converter().to_payload(ids)),
                id=ids.preview_workflow_id,
                task_queue=PREVIEWS_QUEUE,
                parent_close_policy=workflow.ParentClosePolicy.ABANDON,
            )
        return version


@step("commit_version", timeout=30, attempts=10)
async def commit_version(request: RawValue) -> Version:
    """Record the version"""
