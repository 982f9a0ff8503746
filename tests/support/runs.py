"""What an operator can do to a workflow run in Temporal."""

import uuid

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest, ResetWorkflowExecutionRequest
from temporalio.service import RPCError, RPCStatusCode

from support.site import SCHOOL, eventually


def handle_of(site, key):
    return site.bare.get_workflow_handle(f"contract/{SCHOOL}/{key}")


async def reset_to_start(site, workflow_id):
    async def first_task():
        history = await site.bare.get_workflow_handle(workflow_id).fetch_history()
        return [e.event_id for e in history.events if e.HasField("workflow_task_completed_event_attributes")]

    request = ResetWorkflowExecutionRequest(
        namespace=site.bare.namespace,
        workflow_execution=WorkflowExecution(workflow_id=workflow_id),
        workflow_task_finish_event_id=(await eventually(first_task))[0],
        reason="a test",
        request_id=str(uuid.uuid4()),
    )
    await site.bare.workflow_service.reset_workflow_execution(request)


async def forget(site, handle):
    """Delete a run's history, as the end of the namespace's retention does."""
    await site.bare.workflow_service.delete_workflow_execution(
        DeleteWorkflowExecutionRequest(
            namespace=site.bare.namespace, workflow_execution=WorkflowExecution(workflow_id=handle.id)
        )
    )

    async def is_forgotten():
        try:
            await handle.describe()
        except RPCError as error:
            return error.status == RPCStatusCode.NOT_FOUND

    await eventually(is_forgotten)
