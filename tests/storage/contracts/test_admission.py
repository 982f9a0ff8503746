import asyncio
import random
import shutil
from contextlib import suppress
from datetime import timedelta

import pytest

from engross.schemas.base import now
from engross.schemas.contracts import ContractRequest
from engross.schemas.digests import digest_of
from engross.schemas.errors import (
    Cancelled,
    ContentLost,
    InvalidRequest,
    KeyConflict,
    NotAllowed,
    NotFound,
    Unavailable,
)
from engross.schemas.jobs import JobError
from engross.schemas.runs import Ending, Run, workflow_id
from engross.storage.contracts.admission import Origin
from support.site import AGREEMENT, SCHOOL, sample


async def test_publishing_changes_new_jobs_and_turns_no_repeat_into_a_conflict(site, tmp_path):
    first = await site.contracts.admit("agreement", sample(), key="k")
    folder = shutil.copytree(AGREEMENT, tmp_path / "reworded")
    (folder / "body.md").write_text((folder / "body.md").read_text().replace("Summer", "Winter"))
    reworded = await site.publish(folder)

    assert await site.contracts.admit("agreement", sample(), key="k") == first
    assert (await site.contracts.admit("agreement", sample(), key="new")).template_version == reworded.version
    with pytest.raises(KeyConflict):
        await site.contracts.admit(reworded.reference, sample(), key="k")


async def test_keys_belong_to_a_school_and_a_derived_one_tells_nothing_of_the_data(site):
    other = site.engross.acting("southfield")
    await other.schools.create()
    mine, theirs = [await each.contracts.admit(AGREEMENT, sample()) for each in (site.engross, other)]

    assert mine.input_digest == theirs.input_digest
    assert mine.key != theirs.key
    assert await site.contracts.admit(AGREEMENT, sample()) == mine
    assert (await other.contracts.admit(AGREEMENT, sample(grade=3), key=mine.key)).job_id != mine.job_id
    with pytest.raises(NotFound):
        await other.contracts.status(mine.job_id)


async def test_of_many_corrections_at_once_exactly_one_takes_the_key(site):
    await site.contracts.admit("agreement", sample(), key="k")
    cancelled = await site.contracts.cancel("k")
    corrections = (site.contracts.admit("agreement", sample(grade=grade), key="k") for grade in range(1, 9))
    results = await asyncio.gather(*corrections, return_exceptions=True)

    [winner] = [result for result in results if not isinstance(result, KeyConflict)]
    assert (await site.contracts.status(cancelled.job_id)).replaced_by == winner.job_id
    assert len(site.entries("contract.replaced")) == 1


@pytest.mark.postgresql_only
async def test_production_needs_the_school_created_and_a_built_in_template_published(site):
    with pytest.raises(NotFound, match="engross school create stranger"):
        await site.engross.acting("stranger").contracts.admit("enrolment", {})
    with pytest.raises(InvalidRequest, match="has not published"):
        await site.contracts.admit("enrolment", {})


@pytest.mark.parametrize("seed", range(3))
async def test_no_order_of_claims_failures_replays_and_corrections_releases_a_key_twice(site, seed):
    """Stale tickets are kept and used, as runs that were reset or given up for dead would use them."""
    chance, stores, caller = random.Random(seed), site.stores, site.caller
    progress = stores.progress

    for key in map(str, range(8)):
        jobs, tickets, released = [await site.contracts.admit("agreement", sample(), key=key)], [], []
        for move in range(25):
            job, ticket = chance.choice(jobs), chance.choice(tickets or [None])
            with suppress(Cancelled, KeyConflict, NotAllowed):
                match chance.choice(["claim", "claim", "fail", "cancel", "replay", "correct", "release"]):
                    case "claim":
                        run, owner = (
                            Run(workflow_id="w", first_run_id=str(move)),
                            stores.jobs.owner(SCHOOL, job.job_id),
                        )
                        tickets += progress.claim(SCHOOL, [job.job_id], run, now(), owner)
                    case "fail" if ticket:
                        progress.end(Ending(ticket=ticket, error=JobError(code="LayoutFault", message="")))
                    case "cancel":
                        stores.amendments.cancel(caller, job.job_id)
                    case "replay":
                        stores.amendments.requeue(caller, job.job_id)
                    case "correct":
                        jobs.append(
                            await site.contracts.admit("agreement", sample(student=f"S{move}"), key=key)
                        )
                    case "release" if ticket:
                        for attempt in progress.begin([ticket], "sign"):
                            progress.record_candidates({attempt: b"%d" % move}, "i", [])
                        released += [job.job_id for job in progress.release({ticket: None}).values()]
        assert released in ([], [(await site.contracts.status(key)).job_id])

    assert site.entries("contract.signed")
    assert site.entries("contract.replayed")


async def test_a_job_that_is_queued_when_approval_becomes_required_waits_for_it(site):
    job = await site.contracts.admit("agreement", sample(), key="k")
    await site.engross.schools.set(require_approval=True)
    async with site.worker():
        assert (await site.contracts.wait("k")).error.code == "NotAllowed"
        await site.engross.acting(SCHOOL, "ravi").templates.approve(f"agreement@{job.template_version}")
        await site.engross.operations.replay(["k"])
        signed = await site.contracts.wait("k")

    assert signed.status == "signed"
    assert [each.outcome for each in signed.attempts if each.step == "audit"] == ["NotAllowed", "ok"]


@pytest.mark.sqlite_only
async def test_no_key_can_pass_for_a_job_id_and_the_longest_fits_a_workflow_id(site):
    job = await site.contracts.admit("agreement", sample(), key="k")
    with pytest.raises(InvalidRequest, match="must not be a job id"):
        await site.contracts.admit("agreement", sample(), key=job.job_id)

    ids = {workflow_id("s" * 63, "k" * 199 + last) for last in "ab"}
    assert [len(each) <= 255 for each in ids] == [True, True]


async def test_a_referenced_blob_whose_request_is_refused_is_swept(site):
    raw = b'{"student": "Private"}'
    name = site.stores.blobs.locate(SCHOOL, digest_of(raw)).partition(f"/{SCHOOL}/")[2]
    site.stores.blobs.bucket.put_all({f"{SCHOOL}/{name}": raw})
    with pytest.raises(InvalidRequest, match="guardian"):
        site.stores.admission.admit(
            ContractRequest(school=SCHOOL, template="agreement", data_ref=digest_of(raw)), Origin("a")
        )

    assert site.stores.blobs.sweep(grace=timedelta()) == 1
    assert site.blobs() == {}


async def test_an_erasure_between_upload_and_binding_cannot_leave_a_job_without_its_data(site, monkeypatch):
    twin, store = await site.contracts.admit("agreement", sample(), key="twin"), site.stores.blobs
    real = store.put_all

    def put_then_erase_the_twin(school, contents):
        real(school, contents)
        site.stores.erasures.record(site.caller, "twin")
        store.purge(twin.job_id, upload_may_land=True)

    with monkeypatch.context() as patched:
        patched.setattr(store, "put_all", put_then_erase_the_twin)
        with pytest.raises(Unavailable):
            await site.contracts.admit("agreement", sample(), key="k")

    assert store.get(SCHOOL, (await site.contracts.admit("agreement", sample(), key="k")).input_digest)


async def test_only_a_recorded_candidate_is_released_and_the_others_are_swept(site):
    job, stores = await site.contracts.admit("agreement", sample(), key="k"), site.stores
    progress = stores.progress
    [ticket] = progress.claim(SCHOOL, [job.job_id], Run(workflow_id="w", first_run_id="r"), now())
    loser, winner = (
        progress.record_candidates({progress.begin([ticket], "sign")[0]: pdf}, "i", [])[ticket]
        for pdf in (b"lost", b"won")
    )

    forged = winner.model_copy(update={"signed_digest": job.input_digest})
    assert "not a candidate" in str(progress.release({ticket: forged})[ticket])
    assert progress.release({ticket: winner})[ticket].status == "signed"
    assert stores.blobs.sweep(timedelta()) == 1
    assert await site.contracts.download("k") == b"won"
    with pytest.raises(ContentLost):
        stores.blobs.get(SCHOOL, loser.signed_digest)
