"""The embedded stack, when its parts are killed and its files are not as it would leave them."""

import json
import random
import shutil
import signal
import socket
import sqlite3
import stat
import time
from contextlib import closing

import httpx
import pytest

from engross.embedded import temporal_file
from engross.embedded.keeper import Backoff, free_port
from engross.embedded.stack import Stack
from support import keys
from support.homes import ISSUE, PARTS, finish, until
from support.site import ENGROSS

JOB = "job_658149a7c1e2d4be07c91a35f"


def start_serving(home, **variables):
    """The process, and a function that gives the status of /healthz."""
    serve = home.start(*ENGROSS, "serve", "--port", "0", **variables)
    url = serve.stdout.readline().split()[-1]
    http = httpx.Client(base_url=url, trust_env=False, timeout=60, headers={"Connection": "close"})
    return serve, lambda: http.get("/healthz").status_code


@pytest.mark.slow
def test_each_part_that_is_killed_comes_back_at_the_same_address_and_health_says_so(home):
    serve, health = start_serving(home)
    address = Stack.read(home.path).address
    for part in PARTS:
        assert health() == 200
        assert home.kill(part)
        until(lambda: health() == 503)
        until(lambda: health() == 200)

    assert json.loads(home.run(*ISSUE)[0])["status"] == "signed"
    assert Stack.read(home.path).address == address
    serve.terminate()
    finish(serve)


@pytest.mark.slow
def test_a_stack_that_cannot_come_back_says_why_and_admits_no_other_key(home):
    key = keys.issue("Ours").pkcs12(home.folder)
    serve, health = start_serving(home, ENGROSS_SIGNING_KEY=str(key), ENGROSS_SIGNING_PASSWORD=keys.PASSWORD)
    away = key.rename(key.with_name("away"))
    home.kill("keeper")

    assert key.name in next(line for line in serve.stderr if "is down" in line)
    assert health() == 503
    assert "running with another key" in home.run(*ISSUE, code=2)[1]

    away.rename(key)
    until(lambda: health() == 200)
    serve.terminate()
    finish(serve)


@pytest.mark.slow
def test_a_waiting_issue_outlasts_its_keeper(home):
    issue = home.start(*ISSUE)
    log = home.path / "stack.log"
    until(lambda: log.exists() and "worker ready" in log.read_text())
    assert home.kill("keeper")
    assert json.loads(finish(issue)[0])["status"] == "signed"


@pytest.mark.slow
def test_a_home_starts_after_kills_at_each_stage_of_its_first_start(home):
    moments = random.Random(14)
    for appearing in ("records.db", "stack.json", "temporal.db", "development-key.lock"):
        issue = home.start(*ISSUE)
        until((home.path / appearing).exists)
        time.sleep(moments.uniform(0, 0.02))
        until(lambda: not home.kill())
        finish(issue, -signal.SIGKILL)

    assert json.loads(home.run(*ISSUE)[0])["status"] == "signed"
    assert [path.name for path in home.folder.iterdir()] == [home.path.name]


def test_the_pause_doubles_up_to_half_a_minute_while_restarts_do_not_last():
    backoff = Backoff()
    assert [backoff.pause() for _ in range(9)] == [0.25, 0.5, 1, 2, 4, 8, 16, 30, 30]


def test_a_free_port_is_given_to_nobody_who_asks_for_any():
    ours = {free_port() for _ in range(50)}
    assert len(ours) == 50
    for _ in range(3000):
        with socket.create_server(("127.0.0.1", 0)) as other:
            assert other.getsockname()[1] not in ours
    socket.create_server(("127.0.0.1", ours.pop())).close()


def database(file, script):
    file.parent.mkdir(parents=True, exist_ok=True)
    with closing(sqlite3.connect(file)) as connection:
        connection.executescript(script)
    return file


def histories(file):
    return database(
        file,
        "CREATE TABLE namespaces (name); INSERT INTO namespaces VALUES ('default');"
        f"CREATE TABLE history_node (data); INSERT INTO history_node VALUES (CAST('{JOB}' AS BLOB))",
    )


def home_with_job(path, job_id):
    return database(
        path / "records.db", f"CREATE TABLE jobs (job_id); INSERT INTO jobs VALUES ('{job_id}')"
    ).parent


@pytest.mark.parametrize("script", ["", "CREATE TABLE shards (id)", "CREATE TABLE namespaces (name)"])
def test_a_database_that_the_server_never_finished_making_is_removed(tmp_path, script):
    file = database(tmp_path / "temporal.db", script)
    temporal_file.prepare(tmp_path)
    assert not file.exists()


@pytest.mark.parametrize("mark", "#?")
def test_a_database_that_landed_outside_is_made_private_and_goes_to_the_home_whose_jobs_it_names(
    tmp_path, mark
):
    stray = histories(tmp_path / "Batch ")
    stray.chmod(0o644)
    sibling = home_with_job(tmp_path / f"Batch {mark}2" / ".engross", "job_other")
    owner = home_with_job(tmp_path / f"Batch {mark}1" / ".engross", JOB)

    temporal_file.prepare(sibling)
    assert stat.S_IMODE(stray.stat().st_mode) == 0o600
    assert not (sibling / "temporal.db").exists()

    temporal_file.prepare(owner)
    assert not stray.exists()
    assert JOB.encode() in (owner / "temporal.db").read_bytes()


def test_a_users_own_file_in_the_place_of_a_stray_database_is_left_alone(tmp_path):
    owner = home_with_job(tmp_path / "Batch #1" / ".engross", JOB)
    theirs = shutil.copy(owner / "records.db", tmp_path / "Batch ")
    theirs.chmod(0o644)
    temporal_file.prepare(owner)
    assert stat.S_IMODE(theirs.stat().st_mode) == 0o644
