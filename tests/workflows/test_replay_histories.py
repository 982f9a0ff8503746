"""Today's workflows must carry on the runs that an earlier release began. See record_histories.py."""

import inspect
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, UnsandboxedWorkflowRunner
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner
from temporalio.workflow import NondeterminismError

from engross import workflows
from engross.temporal.interceptors import WorkerInterceptor

FILES = sorted((Path(__file__).parent / "histories").glob("*/*.json"))


def history_in(file):
    return WorkflowHistory.from_json(file.stem, file.read_text())


def every_workflow():
    modules = map(
        import_module, (each.name for each in pkgutil.walk_packages(workflows.__path__, "engross.workflows."))
    )
    return [
        found
        for module in modules
        for _, found in inspect.getmembers(module, inspect.isclass)
        if found.__module__ == module.__name__ and inspect.iscoroutinefunction(getattr(found, "run", None))
    ]


@pytest.fixture
async def served(empty_site):
    """The arguments of a `Replayer` that runs workflows as a worker does."""
    return {
        "workflows": every_workflow(),
        "data_converter": (await empty_site.engross.connection.client()).data_converter,
        "interceptors": [WorkerInterceptor()],
        "workflow_runner": UnsandboxedWorkflowRunner(),
    }


@pytest.mark.sqlite_only
async def test_every_workflow_has_recorded_histories_and_all_of_them_replay(served):
    recorded = set()
    for file in FILES:
        history = history_in(file)
        recorded.add(history.events[0].workflow_execution_started_event_attributes.workflow_type.name)
        result = await Replayer(**served).replay_workflow(history, raise_on_replay_failure=False)
        assert result.replay_failure is None, f"{file.name} would be stranded. Use workflow.patched()."
    assert recorded == {workflow.__name__ for workflow in served["workflows"]}


@pytest.mark.sqlite_only
@pytest.mark.slow
async def test_no_workflow_reads_a_clock_or_anything_else_that_the_sandbox_forbids(served):
    strict = Replayer(**served | {"workflow_runner": SandboxedWorkflowRunner()})
    for file in FILES:
        result = await strict.replay_workflow(history_in(file), raise_on_replay_failure=False)
        assert result.replay_failure is None, file.name


@pytest.mark.sqlite_only
async def test_a_change_to_the_order_of_steps_fails_the_replay(served):
    signed = next(file for file in FILES if file.stem == "IssueContract-signed")
    reordered = WorkflowHistory.from_json(signed.stem, signed.read_text().replace('"measure"', '"sign"'))
    with pytest.raises(NondeterminismError):
        await Replayer(**served).replay_workflow(reordered)


def test_no_history_names_the_machine_that_recorded_it():
    for file in FILES:
        for event in history_in(file).events:
            assert not re.search(rb"\d@\w|file:/|site-packages|/tmp/", event.SerializeToString()), file.name
