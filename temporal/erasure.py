"""Deleting workflow runs from Temporal's history."""

import re
from collections.abc import Sequence

from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest
from temporalio.client import Client

from engross.schemas.runs import Run
from engross.temporal.client import PATIENCE, reachable, unless_gone


async def delete_runs(client: Client, usual_id: str, others: Sequence[Run]) -> bool:
    """Ask for every run under `usual_id`, and `others` with their resets, to go. True when none was left.

    Temporal deletes in the background, so call this until it is true. A run that is open is terminated.
    """
    with reachable():
        families = await _families(client, usual_id, [])
        for name in {run.workflow_id for run in others}:
            known = [run.first_run_id for run in others if run.workflow_id == name]
            found = await _families(client, name, known)
            families |= {first: run_ids for first, run_ids in found.items() if first in others}
        # A reset run shares events with the run that it came from. Deleted together, each could leave
        # them for the other, so they go one at a time.
        for first, run_ids in families.items():
            execution = WorkflowExecution(workflow_id=first.workflow_id, run_id=min(run_ids))
            request = DeleteWorkflowExecutionRequest(namespace=client.namespace, workflow_execution=execution)
            with unless_gone():
                await client.workflow_service.delete_workflow_execution(request, timeout=PATIENCE)
    return not families


async def _families(client: Client, name: str, known: Sequence[str]) -> dict[Run, set[str]]:
    """The ids of a workflow's runs, by the run that each began as."""
    # The server's search finds nothing for text with a double quote or a backslash, however it is escaped.
    plain = re.split(r'["\\]', name)[0]
    query = f'WorkflowId {"=" if plain == name else "STARTS_WITH"} "{plain}"'
    listed = [
        run.run_id async for run in client.list_workflows(query, rpc_timeout=PATIENCE) if run.id == name
    ]
    families: dict[Run, set[str]] = {}
    for run_id in {None, *known, *listed}:  # The list may lag behind. None is the latest run.
        with unless_gone():
            run = await client.get_workflow_handle(name, run_id=run_id).describe(rpc_timeout=PATIENCE)
            first = Run(workflow_id=name, first_run_id=run.raw_info.first_run_id)
            families.setdefault(first, set()).add(run.run_id)
    return families
