"""Which key signs on the embedded stack, and for whom, through real commands."""

import json
import signal

import pytest
from temporalio.client import Client, WorkflowFailureError

from support import keys
from support.homes import ISSUE
from support.site import ENGROSS, sample


@pytest.fixture
def real(home):
    return {"ENGROSS_SIGNING_KEY": str(keys.issue().pkcs12(home.folder, None))}


async def start_dev(home, **variables):
    dev = home.start(*ENGROSS, "dev", "--json", "--port", "0", **variables)
    assert dev.stdout.readline()
    return dev, await Client.connect(json.loads((home.path / "stack.json").read_text())["address"])


def stop(dev):
    dev.send_signal(signal.SIGTERM)
    dev.communicate(timeout=100)


async def outcome(client, workflow, argument, name):
    """The result, or the error's code."""
    try:
        return await client.execute_workflow(workflow, argument, id=name, task_queue="contracts")
    except WorkflowFailureError as failure:
        return failure.cause.type


@pytest.mark.slow
def test_a_job_left_under_a_real_key_waits_for_it_and_a_refusal_binds_nothing(home, real):
    home.run(*ISSUE, "--key", "k", "--no-wait", **real)
    if json.loads(home.run(*ENGROSS, "status", "k", "--json")[0])["status"] != "signed":
        assert "waits for the real key" in home.run(*ENGROSS, "download", "k", "--out", "k.pdf", code=2)[1]

    serving = home.start(*ENGROSS, "dev", "--json", "--port", "0")
    assert serving.stdout.readline()
    assert "running with another key" in home.run(*ISSUE, "--key", "refused", code=2, **real)[1]
    stop(serving)

    assert "no job" in home.run(*ENGROSS, "status", "refused", code=2)[1]
    job = json.loads(home.run(*ENGROSS, "download", "k", "--out", "k.pdf", "--json", **real)[0])
    assert job["signing_identity"].startswith("CN=Northfield School")


async def test_a_real_key_signs_and_evidence_is_written_only_for_the_homes_owner(home, real):
    owners = json.loads(home.run(*ISSUE, "--key", "k", **real)[0])
    request = {"key": "bare", "template": f"agreement@{owners['template_version']}", "data": sample()}
    dev, client = await start_dev(home, **real)
    try:
        by_reference = {**request, "data": None, "data_ref": owners["input_digest"]}
        contract = {"school": "default", "job_id": owners["job_id"]}
        for workflow, argument in [
            ("IssueContract", request),
            ("IssueContract", by_reference),
            ("WriteEvidence", contract),
            ("SignCheckpoint", "default"),
        ]:
            assert await outcome(client, workflow, argument, "stranger") == "Forbidden"
        for inline in (request, request | {"key": "k", "data": sample("long")}):
            with pytest.raises(WorkflowFailureError) as raised:
                await client.execute_workflow(
                    "IssueContract", inline | {"invite": True}, id="stranger", task_queue="contracts"
                )
            refusal = raised.value.cause
            assert (refusal.type, "invites nobody" in refusal.message) == ("Forbidden", True)
        (home.folder / "outside.json").write_text(json.dumps(request))
        for name in ("absent.json", "../../outside.json", str(home.folder / "outside.json"), ".."):
            assert (
                await outcome(client, "IssueContract", {"request_file": name}, "stranger") == "InvalidRequest"
            )

        (home.path / "requests" / "bare.json").write_text(json.dumps(request))
        job = await outcome(client, "IssueContract", {"request_file": "bare.json"}, "contract/default/bare")
        assert job["signing_identity"] == owners["signing_identity"]
        history = await client.get_workflow_handle("contract/default/bare").fetch_history()
        assert sample()["student"] not in str(history.events)
        home.run(*ENGROSS, "evidence", "bare", "--out", "bare.zip", **real)
    finally:
        stop(dev)
    jobs = json.loads(home.run(*ENGROSS, "list", "--json")[0])
    assert [job["completion"] for job in jobs] == [None, None]
