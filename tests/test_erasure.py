"""Erasure. Each test looks in the stores themselves for what should be gone."""

import asyncio
import os
import pty
import threading
from contextlib import suppress
from types import SimpleNamespace
from unittest import mock

import pytest
from minio.versioningconfig import ENABLED, VersioningConfig
from temporalio.client import Client, WorkflowFailureError

from engross.client import Engross
from engross.embedded.keeper import free_port
from engross.settings import Settings
from engross.storage.erasure import LONGEST_UPLOAD
from engross.storage.tables import ErasureRow, JobRow
from engross.workflows.contracts import sign
from support.outages import lose_reply_to_first_signed_upload
from support.records import backdate, files_holding, rows
from support.runs import reset_to_start
from support.site import AGREEMENT, SCHOOL, eventually, sample
from support.troubles import RARE, blob_name

MARKER = "Zephyrine Quillfeather"
KEY = """o'b "1" \\n/é"""


def digests_of(site, key):
    jobs = rows(site)[JobRow.__table__]
    names = ("request_digest", "input_digest", "output_digest", "signed_digest")
    return {
        job[name].removeprefix("sha256:") for job in jobs for name in names if job["key"] == key and job[name]
    }


async def runs_of(site):
    return sorted([run.id async for run in site.bare.list_workflows("WorkflowType = 'IssueContract'")])


async def ended(handle):
    with suppress(WorkflowFailureError):
        await handle.result()


async def test_erasing_takes_all_of_one_key_and_nothing_of_another(site, monkeypatch):
    if site.minio:
        name = site.settings.blob_url.get_secret_value().rpartition("/")[2]
        site.minio.make_bucket(name)
        site.minio.set_bucket_versioning(name, VersioningConfig(ENABLED))
    lose_reply_to_first_signed_upload(site, monkeypatch)
    site.alter(sign, pause=0.01)
    # Workers refuse a private address, so the events stay in the outbox.
    site.stores.schools.change(site.caller, {"webhook_url": f"http://127.0.0.1:{free_port()}/"})
    data = sample(student=MARKER)

    async with site.worker():
        await ended(await site.start_bare(KEY, {"student": MARKER}))  # Refused.
        await ended(await site.start_bare(KEY, sample(student=f"{MARKER} {RARE}")))  # Failed, then replaced.
        await ended(await site.start_bare(KEY, data, workflow_id="nightly"))
        await reset_to_start(site, "nightly")
        await ended(site.bare.get_workflow_handle("nightly"))
        await ended(await site.start_bare(KEY, sample(student=f"{MARKER} II"), workflow_id="conflicting"))
        await ended(await site.start_bare("kept", workflow_id="nightly"))
        job = await site.contracts.void(KEY, f"{MARKER} has left")
        kept = await site.contracts.status("kept")
        site.stores.blobs.put(SCHOOL, site.stores.blobs.get(SCHOOL, job.input_digest))  # A second version.
        await site.engross.audit.checkpoint()
        secrets = {MARKER, *digests_of(site, KEY)}
        assert all(secret in repr(rows(site)) for secret in secrets)

        erased = await site.cli("erase", KEY, "--yes", "--json")
        # An upload went unanswered, so its digest is remembered for as long as it might yet land.
        backdate(site, LONGEST_UPLOAD, ErasureRow.settles_at, ErasureRow.due_at)
        assert (await site.sweep())["finish_erasures"] == 1

        assert (erased.code, erased.json["status"], erased.json["signed_blob"]) == (0, "erased", None)
        assert [secret for secret in secrets if secret in repr(rows(site))] == []
        left = {blob_name(digest) for digest in (kept.input_digest, kept.output_digest, kept.signed_digest)}
        assert set(site.blobs()) == left
        if site.minio:
            versions = site.minio.list_objects(name, recursive=True, include_version=True)
            assert {version.object_name for version in versions} == left
        else:
            assert files_holding(site.settings.home, *secrets) == []
        assert await runs_of(site) == ["nightly"]
        assert (await site.bare.get_workflow_handle("nightly").result())["key"] == "kept"

        assert (await site.issue(KEY, sample(student="Anyone"))).status == "erased"
        assert [body["actor"] != "engross" for body in site.entries("contract.erased")] == [True, True]
        assert [each.event for each in (await site.engross.audit.timeline(KEY)).moments if each.sequence] == [
            "contract.erased"
        ] * 2
        assert (await site.engross.audit.verify()).ok
        assert (await site.engross.evidence.verify(await site.engross.evidence.bundle("kept"))).ok


@pytest.mark.sqlite_only
async def test_a_hold_or_no_consent_erases_nothing_and_a_shared_blob_stays(site):
    job, _ = [await site.contracts.admit("agreement", sample(), key=key) for key in ("k", "twin")]

    async def answer(reply):
        typist, terminal = pty.openpty()
        with os.fdopen(typist, "wb", 0) as keys, os.fdopen(terminal) as typed, mock.patch("sys.stdin", typed):
            keys.write(reply)
            return (await site.cli("erase", "k")).code

    await site.engross.schools.set(legal_hold=True)
    held = await site.cli("erase", "k", "--yes")
    await site.engross.schools.set(legal_hold=False)
    unasked = await site.cli("erase", "k")

    assert (held.code, "legal hold" in held.err) == (2, True)
    assert (unasked.code, "--yes" in unasked.err) == (2, True)
    assert [await answer(b"\n"), await answer(b"no\n")] == [2, 2]
    assert await site.contracts.status("k") == job
    assert await answer(b"y\n") == 0
    assert (await site.engross.erasure.erase("k")).status == "erased"
    assert len(site.entries("contract.erased")) == 1
    assert set(site.blobs()) == {blob_name(job.input_digest)}
    await site.engross.erasure.erase("twin")
    assert site.blobs() == {}


@pytest.mark.postgresql_only
async def test_the_sweep_finishes_an_erasure_that_an_outage_or_a_crash_cut_short(working):
    for key in ("blobs", "temporal", "crash"):
        await working.issue(key, sample(student=key))
    away, usual = f"127.0.0.1:{free_port()}", working.environment
    outages = {
        "blobs": {"ENGROSS_BLOB_URL": f"http://key:secret@{away}/bucket"},
        "temporal": {"ENGROSS_TEMPORAL_ADDRESS": away, "ENGROSS_CONNECT_SECONDS": "0.1"},
    }
    for key, variables in outages.items():
        working.environment = usual | variables
        outcome = await working.cli("erase", key, "--yes")
        assert (outcome.code, "sweep will finish" in outcome.err) == (4, True)
    working.stores.erasures.record(working.caller, "crash")
    assert len(working.blobs()) == 6

    async def is_finished():
        await working.sweep()
        return not rows(working)[ErasureRow.__table__]

    await eventually(is_finished)
    assert (working.blobs(), await runs_of(working)) == ({}, [])


@pytest.mark.sqlite_only
async def test_an_upload_that_lands_after_its_job_was_erased_is_erased_too(working, monkeypatch):
    bucket = type(working.stores.blobs.bucket)
    real, (uploading, go_on, landed) = bucket.put_all, (threading.Event() for _ in range(3))

    def put_late(self, contents):
        uploading.set()
        go_on.wait()
        real(self, contents)
        landed.set()

    job = await working.contracts.admit("agreement", sample(), key="k")
    monkeypatch.setattr(bucket, "put_all", put_late)
    await working.contracts.start(job)
    await asyncio.to_thread(uploading.wait)
    try:
        erased = await working.engross.erasure.erase("k")
    finally:
        go_on.set()
    await asyncio.to_thread(landed.wait)

    assert [attempt.outcome for attempt in erased.attempts] == ["ok", "abandoned"]
    assert (len(working.blobs()), await runs_of(working)) == (1, [])
    backdate(working, LONGEST_UPLOAD, ErasureRow.settles_at, ErasureRow.due_at)
    assert (await working.sweep())["finish_erasures"] == 1
    assert working.blobs() == {}
    assert job.input_digest not in repr(rows(working))
    assert await working.contracts.status("k") == erased


@pytest.mark.slow
async def test_no_file_of_a_running_embedded_stack_keeps_a_trace(tmp_path):
    home = tmp_path / "home"
    async with Engross(Settings(home=home)) as engross:
        template = (await engross.templates.store(AGREEMENT)).reference
        bare = await Client.connect((await engross.connection.client()).service_client.config.target_host)
        request = {"key": "k", "template": template, "data": sample(student=MARKER)}
        job = await bare.execute_workflow("IssueContract", request, id="mine", task_queue="contracts")
        await reset_to_start(SimpleNamespace(bare=bare), "mine")
        await bare.get_workflow_handle("mine").result()
        await engross.contracts.void("k", f"{MARKER} has left")
        secrets = [MARKER, job["input_digest"][7:], job["output_digest"][7:]]
        held_in = {name.partition(".")[0] for _, name in files_holding(home, MARKER)}
        assert held_in >= {"temporal", "records"}

        await engross.erasure.erase("k")

        assert files_holding(home, *secrets) == []
        other = await engross.contracts.submit(template, sample(), key="other")
        assert (await engross.contracts.wait(other.job_id)).status == "signed"
    assert files_holding(home, *secrets) == []


async def test_erasing_with_the_wrong_blob_store_says_so_and_leaves_the_rest_to_the_workers(
    working, tmp_path
):
    await working.issue("k")
    working.environment["ENGROSS_BLOB_URL"] = str(tmp_path / "elsewhere")
    outcome = await working.cli("erase", "k", "--yes")
    assert (outcome.code, "ENGROSS_BLOB_URL" in outcome.err) == (4, True)

    assert (await working.sweep())["finish_erasures"] == 1
    assert working.blobs() == {}
