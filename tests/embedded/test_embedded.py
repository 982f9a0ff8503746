"""The embedded stack, through real commands in processes of their own."""

import json
import signal
import stat
import sys
import time
from pathlib import Path

import pytest

from support import keys
from support.homes import ISSUE, finish
from support.site import ENGROSS

ROOT = Path(__file__).parents[2]


def test_two_first_commands_at_the_same_moment_share_one_stack_and_one_contract(home):
    started = [home.start(*ISSUE, "--key", "k") for _ in range(2)]
    one, other = (json.loads(finish(process)[0]) for process in started)

    assert one == other
    assert one["status"] == "signed"
    assert stat.S_IMODE(home.path.stat().st_mode) == 0o700


@pytest.mark.slow
def test_a_job_left_by_no_wait_is_finished_by_the_next_start(home):
    out, err = home.run(*ISSUE, "--key", "k", "--no-wait")
    assert json.loads(out)["status"] == "queued"
    assert "Nothing stays running" in err
    assert home.processes() == []

    # A worker starts no workflows, so the job can only come from the server's own file.
    worker = home.start(sys.executable, ROOT / "worker.py", "--json")
    assert "contracts" in json.loads(worker.stdout.readline())["queues"]
    while json.loads(home.run(*ENGROSS, "status", "k", "--json")[0])["status"] != "signed":
        assert worker.poll() is None
    worker.send_signal(signal.SIGTERM)
    finish(worker)


@pytest.mark.slow
def test_the_stack_stops_when_its_last_user_is_killed_and_refuses_other_settings_meanwhile(home):
    dev = home.start(*ENGROSS, "dev", "--json", "--port", "0")
    assert dev.stdout.readline()

    other_key = {"ENGROSS_SIGNING_KEY": str(keys.issue("Other").pkcs12(home.folder))}
    assert "running with another key" in home.run(*ISSUE, code=2, **other_key)[1]
    assert "signed" in home.run(sys.executable, ROOT / "starter.py")[0]
    assert any("start-dev" in command for command in home.processes())

    dev.kill()
    finish(dev, -signal.SIGKILL)
    deadline = time.monotonic() + 60
    while home.processes() and time.monotonic() < deadline:
        time.sleep(0.2)


@pytest.mark.parametrize(
    ("identity", "password", "told"),
    [(keys.issue, "wrong", "password"), (keys.expired, keys.PASSWORD, "expired")],
    ids=["wrong-password", "expired"],
)
def test_a_key_that_cannot_sign_is_explained(home, identity, password, told):
    key = identity().pkcs12(home.folder)
    out, err = home.run(*ISSUE, code=2, ENGROSS_SIGNING_KEY=str(key), ENGROSS_SIGNING_PASSWORD=password)

    assert json.loads(out)["error"]["code"] == "InvalidSigningKey"
    assert told in err
    assert key.name in err
