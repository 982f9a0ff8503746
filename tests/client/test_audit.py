"""`audit show`, `audit verify` and checkpoints. Each defect is made alone, and then undone."""

import json
from contextlib import contextmanager
from datetime import timedelta

import pytest

from engross.activities.evidence import EvidenceActivities
from engross.embedded.request_files import RequestFiles
from engross.schemas.errors import Unavailable
from engross.signers import Signers
from engross.storage.audit.chains import Chains
from engross.storage.audit.inspection import Inspection
from engross.workflows.contracts import measure
from engross.workflows.sweep import sign_due_checkpoints
from support.records import drop_triggers, execute, rows
from support.site import SCHOOL, sample
from support.stand_ins import HookedRenderer
from support.troubles import blob_name, fail, raising


@contextmanager
def undone_afterwards(site):
    touched = ("audit_links", "audit_entries", "checkpoints", "blob_uses", "jobs")
    before = {table: found for table, found in rows(site).items() if table.name in touched}
    yield
    with site.stores.database.write() as connection:
        run = connection.execute
        for table, found in before.items():
            if table.name == "jobs":
                for row in found:
                    run(table.update().filter_by(job_id=row["job_id"]).values(**row))
            else:
                run(table.delete())
                run(table.insert(), list(map(dict, found)))


def report_in_small_pages(site):
    database, blobs, versions = site.stores.database, site.stores.blobs, site.stores.versions
    return Inspection(database, blobs, Chains(database, page_size=3), versions, SCHOOL, page_size=2).report(
        []
    )


def number_of(site, event):
    return [body["event"] for body in site.entries()].index(event) + 1


@pytest.mark.sqlite_only
async def test_a_story_has_every_attempt_and_the_jobs_that_held_the_key_before(site):
    site.alter(measure, pause=0.01)
    async with site.worker(renderer=HookedRenderer(site, before_measure=raising(Unavailable("Away.")))):
        failed = await fail(site, "k")
        await site.issue("other", sample(student="Someone Else"))
        job = await site.issue("k")

    timeline = (await site.cli("audit", "show", "k", "--json")).json
    told = [(each["event"], each["details"].get("outcome")) for each in timeline["moments"]]

    assert {each["job_id"] for each in timeline["moments"]} == {failed.job_id, job.job_id}
    assert told[:6] == [
        ("contract.admitted", None),
        ("attempt.admit", "ok"),
        ("attempt.render", "MissingGlyph"),
        ("contract.failed", None),
        ("contract.replaced", None),
        ("contract.admitted", None),
    ]
    assert told[-2:] == [("attempt.audit", "ok"), ("contract.signed", None)]
    assert "outcome=Unavailable" in (await site.cli("audit", "show", "other")).out


async def test_each_change_to_the_records_is_found_and_its_entry_named(working):
    job = await working.issue("k")
    await working.contracts.void("k", "A mistake")
    await fail(working, "replaced")
    await working.issue("replaced")
    await working.contracts.admit("agreement", sample(), key="cancelled")
    await working.contracts.cancel("cancelled")
    length = (await working.engross.audit.checkpoint()).length
    signed, voided = number_of(working, "contract.signed"), number_of(working, "contract.voided")
    drop_triggers(working)

    sound = (await working.cli("audit", "verify", "--json")).json
    counts = {"entries": length, "checkpoints": 1, "jobs": 4, "blobs": 8}
    assert sound == {"school": SCHOOL, "ok": True, "fault": None, **counts}
    assert report_in_small_pages(working) == await working.engross.audit.verify()

    entry, unvoid = f"WHERE sequence = {voided}", "UPDATE jobs SET voided_at = NULL"
    defects = {
        f"entry {voided} was changed": [f"UPDATE audit_entries SET body = salt {entry}"],
        f"entry {voided} has lost its content": [f"DELETE FROM audit_entries {entry}", unvoid],
        f"entry {voided} is missing": [f"DELETE FROM audit_links {entry}"],
        f"entry {voided} does not follow": [f"UPDATE audit_links SET link = seal {entry}"],
        f"entry {voided} is filed under": [f"UPDATE audit_entries SET job_id = NULL {entry}", unvoid],
        f"entry {length} is missing: a checkpoint": [f"DELETE FROM audit_links WHERE sequence = {length}"],
        "entry 999 has no link": [
            f"INSERT INTO audit_entries SELECT school, 999, job_id, salt, body FROM audit_entries {entry}"
        ],
        f"entry {voided} and the record of job {job.job_id} disagree on `voided`": [unvoid],
        f"entry {signed} and the record of job {job.job_id} disagree on `signed_digest`": [
            "UPDATE jobs SET signed_digest = output_digest WHERE key = 'k'"
        ],
        "disagree on `status`": ["UPDATE jobs SET status = 'signed' WHERE key = 'cancelled'"],
        f"entry {signed} records the signed blob": ["DELETE FROM blob_uses WHERE role = 'signed'"],
        f"checkpoint at audit entry {length} is damaged": [
            f"UPDATE checkpoints SET content = (SELECT body FROM audit_entries {entry})"
        ],
    }
    for expected, statements in defects.items():
        with undone_afterwards(working):
            execute(working, *statements)
            assert expected in (report_in_small_pages(working).fault or "nothing")

    for digest in (job.input_digest, job.output_digest, job.signed_digest):
        content = working.stores.blobs.get(SCHOOL, digest)
        working.stores.blobs.bucket.put_all({blob_name(digest): content + b" "})
        found = await working.cli("audit", "verify")
        assert (found.code, f"entry {signed} " in found.out, "altered" in found.out) == (1, True, True)
        working.stores.blobs.bucket.put_all({blob_name(digest): content})

    execute(working, f"UPDATE template_files SET content = (SELECT body FROM audit_entries {entry})")
    assert "Template version" in (await working.engross.audit.verify()).fault


@pytest.mark.sqlite_only
async def test_only_a_checkpoint_kept_elsewhere_exposes_a_chain_that_was_cut_or_rewritten(working, tmp_path):
    await working.engross.schools.set(legal_hold=True)
    kept = tmp_path / "checkpoint.json"
    length = (await working.cli("audit", "checkpoint", "--out", kept, "--json")).json["length"]
    kept.write_bytes(b"\xef\xbb\xbf" + kept.read_bytes().replace(b"\n", b"\r\n"))

    async def faults():
        against = await working.cli("audit", "verify", "--checkpoint", kept, "--all-schools", "--json")
        return (await working.engross.audit.verify()).fault, against.json[0]["fault"]

    assert await faults() == (None, None)
    assert (await working.cli("audit", "verify", "--checkpoint", kept, "--school", "other")).code == 2
    drop_triggers(working)
    cut = (f"DELETE FROM {table} WHERE sequence = {length}" for table in ("audit_links", "audit_entries"))
    execute(working, "DELETE FROM checkpoints", *cut)
    assert await faults() == (None, f"Audit entry {length} is missing: a checkpoint counts {length} entries.")
    await working.engross.schools.set(legal_hold=False)
    own, against = await faults()
    assert (own, "the chain was rewritten" in against) == (None, True)

    head = working.stores.chains.head(SCHOOL)
    kept.write_text(json.dumps(json.loads(kept.read_bytes()) | {"head": head.link}))
    assert "changed after it was signed" in (await faults())[1]


@pytest.mark.sqlite_only
async def test_the_sweep_signs_a_grown_chain_hourly_whatever_another_schools_key(working):
    async def signed():
        return (await working.sweep())["sign_due_checkpoints"]

    await working.engross.acting("broken").schools.create(signing_key="/no/such/key.p12")
    assert await signed() == 1
    await working.engross.schools.set(legal_hold=True)
    assert await signed() == 0
    parts = working.stores, Signers(working.settings), RequestFiles(working.settings.home)
    eager = EvidenceActivities(*parts, checkpoint_interval=timedelta())
    working.alter(sign_due_checkpoints, instead=eager.sign_due_checkpoints)
    assert [await signed(), await signed()] == [1, 0]
    assert (await working.engross.audit.verify()).checkpoints == 2


@pytest.mark.sqlite_only
async def test_a_job_that_changes_while_it_is_read_is_no_fault(site, monkeypatch):
    await site.contracts.admit("agreement", sample(), key="k")
    real, pending = site.stores.blobs.get, ["k"]

    def erase_first(school, digest):
        for erasure in site.stores.erasures.record(site.caller, pending.pop()) if pending else []:
            site.stores.blobs.purge(erasure.job_id, upload_may_land=False)
        return real(school, digest)

    monkeypatch.setattr(site.stores.blobs, "get", erase_first)

    assert (await site.engross.audit.verify()).ok
    assert site.blobs() == {}
