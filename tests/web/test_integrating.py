"""The examples of docs/integrating.md, run as they are printed."""

import asyncio
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from engross.documents.content import builtin_folder
from engross.embedded.keeper import free_port
from engross.schemas.digests import digest_of
from support.programs import installed, missing
from support.site import eventually

pytestmark = pytest.mark.sqlite_only

GUIDE = (Path(__file__).parents[2] / "docs" / "integrating.md").read_text()
EXAMPLES = {name: code for code, name in re.findall(r"```\w+\n((?:#|//) (\S+)\n.*?)```", GUIDE, re.DOTALL)}


@pytest.fixture
def start(front, working, tmp_path):
    for name, code in EXAMPLES.items():
        (tmp_path / name).write_text(code)
    (working.settings.home / "requests").mkdir()  # The embedded stack would have made it.
    shutil.copy(builtin_folder("enrolment") / "samples" / "standard.json", tmp_path / "data.json")
    environment = working.environment | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
        "TEMPORAL_ADDRESS": working.settings.temporal_address,
        "TEMPORAL_NAMESPACE": working.settings.temporal_namespace,
        "URL": front.url,
        "PORT": str(free_port()),
    }

    async def start(name):
        program = ["sh", "-e"] if name.endswith(".sh") else [sys.executable]
        return await asyncio.create_subprocess_exec(
            *program, name, cwd=tmp_path, env=environment, stdout=asyncio.subprocess.PIPE
        )

    return start


async def output_of(starting):
    process = await starting
    printed, _ = await process.communicate()
    assert process.returncode == 0
    return printed.decode()


async def test_the_typed_client_and_the_bare_clients_issue_a_contract(start, site, tmp_path):
    version = subprocess.check_output([installed("node", "nodejs"), "--version"], text=True)
    if int(version[1:].partition(".")[0]) < 26:
        missing("The TypeScript example needs Node.js 26: install it from nodejs.org or conda-forge.")
    _, *printed = await asyncio.gather(
        *(output_of(start(name)) for name in ("issue.py", "bare.py", "bare.sh", "bare_owner.py"))
    )

    typed, *bare = [
        await site.contracts.status(key) for key in ("enr-1042", "enr-1043", "enr-1044", "enr-1046")
    ]
    assert digest_of((tmp_path / "enr-1042.pdf").read_bytes()) == typed.signed_digest
    for job, lines in zip(bare, printed, strict=True):
        assert lines.endswith(f"signed {job.signed_blob}\n")
        assert job.input_digest == typed.input_digest


async def test_curl_issues_a_contract_and_the_receiver_hears_of_it_once(start, front, site, tmp_path):
    installed("curl", "curl")
    operator = await front.api()

    async def has_webhook():
        return (await site.engross.schools.get()).settings.webhook_url

    async def delivered():
        return (await operator.get("/v1/events?status=delivered")).json()["items"]

    receiver = await start("receive.sh")
    try:
        await eventually(has_webhook)
        await output_of(start("issue.sh"))
        [event] = await eventually(delivered)
        assert (await operator.post(f"/v1/events/{event['event_id']}/resend")).json()["status"] == "pending"
        await eventually(delivered)
    finally:
        receiver.terminate()
        heard, _ = await receiver.communicate()

    assert heard == b"contract.signed enr-1045\n"
    job = await site.contracts.status(event["job_id"])
    assert digest_of((tmp_path / "enr-1045.pdf").read_bytes()) == job.signed_digest


async def test_the_guide_has_no_example_that_is_not_run_and_states_the_limits_in_force(front):
    run = {
        "issue.py",
        "bare.py",
        "bare.mts",
        "bare.sh",
        "bare_owner.py",
        "issue.sh",
        "receiver.py",
        "receive.sh",
    }
    assert EXAMPLES.keys() == run
    assert len(re.findall(r"```(python|typescript|sh)", GUIDE)) == len(run)
    [limits] = re.findall(r"(?:^\|.*\n)+", front.app.openapi()["info"]["description"], re.MULTILINE)
    assert limits in GUIDE
