"""Committing many templates at once, beside contracts."""

import asyncio
import time

import pytest

from engross.workflows.contracts import render
from engross.workflows.templates import commit_version
from support.site import sample
from support.templates import write_files
from support.troubles import Gate
from support.versions import reworded

pytestmark = pytest.mark.sqlite_only


async def test_bulk_commits_leave_the_worker_to_a_contract_half_the_time_and_never_wait_for_its_end(
    working, tmp_path
):
    stuck, spans = Gate(), []

    async def slowly(work):
        began = time.monotonic()
        version = await work()
        await asyncio.sleep(0 if spans else 0.9)
        spans.append((began, time.monotonic()))
        return version

    working.alter(render, before=stuck)
    working.alter(commit_version, around=slowly)
    pinned = (await working.contracts.submit("agreement", sample(), key="k")).template_version
    await stuck.reached.wait()

    folders = [write_files(tmp_path / day, reworded(day)) for day in ("second", "third")]
    assert (await working.cli("template", "commit", *folders)).code == 0

    (first_began, first_ended), (second_began, _) = spans
    assert second_began - first_ended >= min(first_ended - first_began, 1)  # A slow machine only widens it.
    assert len(await working.engross.templates.list("agreement")) == 3
    stuck.open()
    job = await working.contracts.wait("k")
    assert (job.status, job.template_version) == ("signed", pinned)
