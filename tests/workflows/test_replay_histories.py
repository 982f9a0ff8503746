"""Today's workflows must carry on the runs that an earlier release began. See record_histories.py."""

import re
from pathlib import Path

import pytest
from temporalio.client import WorkflowHistory
from temporalio.worker import Replayer, Worker
from temporalio.worker.workflow_sandbox import SandboxedWorkflowRunner
from temporalio.workflow import NondeterminismError

from engross import worker
from engross.workflows import contracts

FILES = sorted((Path(__file__).parent / "histories").glob("*/*.json"))


def history_in(file):
    return WorkflowHistory.from_json(file.stem, file.read_text())


@pytest.fixture
async def served(site, monkeypatch):
    """What a real worker registers, over all its queues, as the arguments of a `Replayer`."""
    configurations = []

    def noted(*arguments, **options):
        made = Worker(*arguments, **options)
        configurations.append(made.config())
        return made

    monkeypatch.setattr(worker, "Worker", noted)
    async with site.worker(worker.QUEUES):
        first = configurations[0]
    return {
        "workflows": [workflow for each in configurations for workflow in each["workflows"]],
        "data_converter": first["client"].data_converter,
        **{name: first[name] for name in ("interceptors", "workflow_runner")},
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
async def test_no_workflow_reads_a_clock_or_anything_else_that_the_sandbox_forbids(served):
    strict = Replayer(**served | {"workflow_runner": SandboxedWorkflowRunner()})
    for file in FILES:
        result = await strict.replay_workflow(history_in(file), raise_on_replay_failure=False)
        assert result.replay_failure is None, file.name


@pytest.mark.sqlite_only
async def test_a_change_to_the_order_of_steps_fails_the_replay(served, monkeypatch):
    monkeypatch.setattr(contracts.measure, "name", "sign")
    signed = next(file for file in FILES if file.stem == "IssueContract-signed")
    with pytest.raises(NondeterminismError):
        await Replayer(**served).replay_workflow(history_in(signed))


def test_no_history_names_the_machine_that_recorded_it():
    for file in FILES:
        for event in history_in(file).events:
            assert not re.search(rb"\d@\w|file:/|site-packages|/tmp/", event.SerializeToString()), file.name
