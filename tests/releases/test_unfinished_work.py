"""Work that a release left unfinished is finished by every later one. The archives are never rewritten.

Replaying a history runs no activity. Here today's activities get the names and arguments that an earlier
release gave Temporal, so this fails when one of those changes.
"""

import asyncio
import csv
import json
import shutil
from collections import Counter
from contextlib import ExitStack, closing

import pymupdf
import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from temporalio.client import Client, WorkflowFailureError

from engross import worker
from engross.starter import EngrossError, Settings
from support import keys, releases
from support.programs import fetched
from support.servers import Temporal
from support.site import Site, eventually

RELEASES = releases.releases_with("unfinished-*")
PATIENCE_SECONDS = 120


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def archive(request, storage, tmp_path):
    return releases.unpack(request.param, f"unfinished-{storage}", tmp_path / "archive")


@pytest.fixture
def expected(archive):
    return json.loads((archive / "expected.json").read_bytes())


@pytest.fixture
def settings(request, store_settings, archive):
    """An embedded home starts its own Temporal. For PostgreSQL, a server is started on the recorded file."""
    chosen = store_settings | {"webhooks_allow_private": True}
    with ExitStack() as stack:
        if url := chosen.get("database_url"):
            releases.restore_postgresql(request.getfixturevalue("postgres"), url, archive / "records.sql")
            temporal = Temporal(schedules=True)
            shutil.copy(archive / "temporal.db", temporal.folder)
            chosen["temporal_address"] = stack.enter_context(temporal).address
            chosen |= {"signing_key": str(archive / "signing-key.p12"), "signing_password": keys.PASSWORD}
        else:
            fetched("temporalio-cli", "temporal")
            shutil.copytree(archive / "home", chosen["home"])
            chosen["home"].chmod(0o700)
        yield Settings(**chosen)


@pytest.fixture
async def site(settings, archive, renderer, minio_client):
    """No worker runs yet, and `bare` is not connected."""
    with closing(Site(settings, None, renderer, minio_client)) as restored:
        releases.restore_blobs(restored, archive / "blobs")
        yield restored
        await restored.engross.connection.close()


@pytest.fixture
async def received(site):
    """The ids of the jobs that the school's webhook has been told of."""
    job_ids = []

    async def receive(request):
        job_ids.append((await request.json())["data"]["job_id"])
        return web.Response(status=204)

    application = web.Application()
    application.router.add_post("/", receive)
    async with Server(application) as server:
        await site.engross.schools.set(webhook_url=str(server.make_url("/")))
        yield job_ids


def test_there_is_work_to_finish():
    assert RELEASES


async def test_the_work_that_a_release_left_unfinished_is_finished_once(site, archive, expected, received):
    async with worker.serve(site.settings, renderer=site.renderer) as connection:
        site.bare = await Client.connect(connection.address)
        await runs_end_as_they_should(site, expected["runs"])
        await the_schedule_starts_the_queued_job(site)
        await the_batch_does_what_is_left(site, archive / "batch", expected["batch"])
        await requests_without_a_key_get_their_first_contract(site, expected["keyless"])
        await each_job_has_ended_once(site, expected)
        await versions_are_committed_and_previewed(site, expected["versions"])
        await drafts_open_and_commit(site, expected["drafts"])
    await events_have_ended(site, expected["events"], received)
    await keys_authenticate(site, expected["access"])
    verified = await site.cli("audit", "verify")
    assert verified.code == 0, verified


async def runs_end_as_they_should(site, runs):
    async def error_of(run):
        handle = site.bare.get_workflow_handle(run["id"], run_id=run["run_id"])
        try:
            await asyncio.wait_for(handle.result(follow_runs=False), PATIENCE_SECONDS)
        except WorkflowFailureError as failure:
            return getattr(failure.cause, "type", repr(failure.cause))
        except TimeoutError:
            pending = (await handle.describe()).raw_description.pending_activities
            return f"stuck at {[(each.activity_type.name, each.last_failure.message) for each in pending]}"
        return None

    if not site.settings.temporal_address:  # Here these are done only while the home's owner waits for them.
        runs = [
            run | {"error": "Forbidden"} if run["id"] in ("evidence", "checkpoint") else run for run in runs
        ]
    errors = await asyncio.gather(*map(error_of, runs))
    assert {run["id"]: error for run, error in zip(runs, errors, strict=True) if error != run["error"]} == {}


async def the_schedule_starts_the_queued_job(site):
    async def is_signed():
        return (await site.contracts.status("no-run")).status == "signed"

    assert (await site.contracts.status("no-run")).status == "queued"
    await site.bare.get_schedule_handle("engross-sweep").trigger()  # It was recorded paused.
    await eventually(is_signed)


async def the_batch_does_what_is_left(site, folder, batch):
    out = folder / "out"
    delivered = {path: path.read_bytes() for path in out.glob("*.pdf")}
    ran = await site.cli("batch", "agreement", folder / "rows.csv", *batch["options"], "--out", out)
    assert ran.code == 0, ran

    [results] = out.glob("*.csv")
    rows = {row["key"]: row for row in csv.DictReader(results.read_text("utf-8-sig").splitlines())}
    assert rows.keys() == batch["job_ids"].keys()
    for name, job_id in batch["job_ids"].items():
        assert job_id in (None, rows[name]["job_id"])
        assert (out / rows[name]["file"]).read_bytes() == await site.contracts.download(rows[name]["job_id"])
    assert len(list(out.glob("*.pdf"))) == len(rows)
    assert delivered
    assert {path: path.read_bytes() for path in delivered} == delivered


async def requests_without_a_key_get_their_first_contract(site, requests):
    for request in requests:
        job = await site.contracts.admit("agreement", request["data"])
        assert job.status == "signed"
        assert request["job_id"] in (None, job.job_id)


async def each_job_has_ended_once(site, expected):
    jobs = {job.key: job for job in await site.contracts.list(limit=1000)}
    assert len(jobs) == len(expected["jobs"]) + len(expected["keyless"]) + len(expected["batch"]["job_ids"])
    assert {key: jobs[key].job_id for key in expected["recorded_jobs"]} == expected["recorded_jobs"]
    for key, error in expected["jobs"].items():
        if error:
            assert (jobs[key].status, jobs[key].error.code) == ("failed", error)
        else:
            with pymupdf.open(stream=await site.contracts.download(key)) as pdf:
                assert key in pdf[0].get_text()

    for job in jobs.values():
        steps = Counter(attempt.step for attempt in job.attempts if attempt.outcome == "ok")
        assert steps["admit"] == 1, f"another run took over {job.key}"
        assert all(attempt.outcome for attempt in job.attempts), job.key
    signed = [job for job in jobs.values() if not expected["jobs"].get(job.key)]
    releases_of = Counter(entry["job_id"] for entry in site.entries("contract.signed"))
    assert releases_of == {job.job_id: 1 for job in signed}
    assert len({job.signing_identity for job in signed}) == 1

    for key in ("typed-sign", "typed-audit"):  # Rendered then and signed now; signed then and released now.
        verdict = await site.engross.evidence.verify(await site.contracts.download(key))
        assert (verdict.ok, verdict.job) == (True, jobs[key])


async def versions_are_committed_and_previewed(site, versions):
    templates = site.engross.templates
    assert (await templates.previews.status(versions["drawn"])).state == "ready"
    assert (await templates.previews.status(versions["blank"])).state == "failed"
    assert [each.note for each in await templates.list("agreement")].count(versions["note"]) == 1


async def drafts_open_and_commit(site, recorded):
    drafts = site.engross.drafts
    for was in recorded.values():
        draft, files = await drafts.read(was["draft_id"])
        assert was.items() <= (draft.model_dump(mode="json") | {"body": files["body.md"].decode()}).items()

    version = await drafts.commit(recorded["sound"]["draft_id"])
    files = await site.engross.templates.files(version.reference)
    assert files["body.md"].decode() == recorded["sound"]["body"]
    assert [draft.draft_id for draft in await drafts.list()] == [recorded["mistaken"]["draft_id"]]


async def events_have_ended(site, statuses, received):
    found = {event.job_id: event.status for event in await site.engross.events.list(limit=1000)}
    for job_id, status in statuses.items():
        assert (found[job_id], job_id in received) == (status, status == "delivered")


async def keys_authenticate(site, access):
    keys = site.engross.keys
    for holder, secret in access["keys"].items():
        assert (await keys.authenticate(secret)).holder == holder
    assert (await keys.signed_in(access["sign_in"])).holder == "ops"
    with pytest.raises(EngrossError, match="revoked"):
        await keys.authenticate(access["revoked_key"])
    for token in access["ended_sign_ins"]:
        with pytest.raises(EngrossError, match="Sign in"):
            await keys.signed_in(token)
