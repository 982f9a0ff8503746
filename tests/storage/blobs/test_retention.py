"""Retention. Time passes by making the records of use older."""

from datetime import timedelta

import pytest
from sqlalchemy import update

from engross.schemas.base import now
from engross.schemas.templates import VersionId
from engross.storage.tables import BlobUseRow
from support.site import SCHOOL, sample
from support.troubles import blob_name


def age(site, days, **which):
    with site.stores.database.write() as connection:
        connection.execute(update(BlobUseRow).filter_by(**which).values(since=now() - timedelta(days)))


async def expired(site):
    return (await site.sweep())["apply_retention"]


@pytest.mark.sqlite_only
async def test_each_kind_goes_after_its_own_period_and_commands_say_what_is_gone(working, tmp_path):
    job, schools, out = await working.issue("k"), working.engross.schools, tmp_path / "out"
    version = VersionId(school=SCHOOL, version=job.template_version)
    working.stores.previews.record(version, b"a tile", [b"a page"])
    age(working, 20_000)
    assert await expired(working) == 0

    await schools.set(keep_unsigned_days=10, keep_previews_days=10, keep_input_days=30)
    age(working, 29)
    assert await expired(working) == 2
    assert set(working.blobs()) == {blob_name(job.input_digest), blob_name(job.signed_digest)}
    assert working.stores.previews.status(version).state == "expired"
    assert (await working.engross.evidence.reproduce("k")).outcome == "identical"

    age(working, 20_000)
    assert await expired(working) == 1
    assert set(working.blobs()) == {blob_name(job.signed_digest)}
    assert "retention period" in (await working.cli("reproduce", "k")).err
    assert "holds only its digest" in (await working.cli("evidence", "k", "--out", out)).err
    assert (await working.engross.evidence.verify(out.read_bytes())).ok

    await schools.set(keep_signed_days=3650)
    assert await expired(working) == 1
    assert working.blobs() == {}
    for command in ("download", "evidence"):
        refusal = await working.cli(command, "k", "--out", out)
        assert (refusal.code, "retention period" in refusal.err) == (2, True)
    assert [body["role"] for body in working.entries("contract.expired")] == ["unsigned", "input", "signed"]
    assert len(working.entries("preview.expired")) == 1
    assert (await working.engross.audit.verify()).ok


async def test_a_hold_a_job_at_work_a_shared_blob_and_the_limit_each_spare_what_they_should(site):
    retention, schools = site.stores.retention, site.engross.schools
    jobs = [
        await site.contracts.admit("agreement", sample(student=name[0]), key=name)
        for name in ("a", "b", "b2")
    ]
    for key in ("a", "b"):
        await site.contracts.cancel(key)
    age(site, 2)
    unheld = await schools.set(keep_input_days=1, keep_signed_days=10**12)

    # The first list of schools was read just before the change.
    for change in ({"legal_hold": True}, {"legal_hold": False, "keep_input_days": 3}):
        changed = await schools.set(**change)
        assert retention.apply([unheld, changed], limit=10) == 0
    await schools.set(keep_input_days=1)

    assert [retention.apply([unheld], limit=1) for _ in range(3)] == [1, 1, 0]
    assert set(site.blobs()) == {blob_name(jobs[2].input_digest)}


@pytest.mark.sqlite_only
async def test_a_bundle_that_nobody_collects_is_deleted(working):
    job = await working.issue("k")
    stored = working.blobs()
    working.stores.evidence.hold_bundle(job, b"PK, for a client that has gone")

    await expired(working)
    assert working.blobs() != stored
    age(working, 1, role="bundle")
    await expired(working)
    assert working.blobs() == stored
