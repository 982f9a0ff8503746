"""A batch is a record, and its contracts take each step in groups. Each keeps its own job and promises."""

import asyncio
import shutil
import subprocess
from datetime import timedelta

import pytest
from temporalio import activity
from temporalio.api.enums.v1 import EventType

from engross.schemas.base import now
from engross.schemas.batches import BatchOptions
from engross.schemas.errors import Cancelled, NotFound, Unavailable
from engross.storage.batches.items import GROUP_SIZE
from engross.workflows import batches as steps
from support.runs import reset_to_start
from support.sheets import HEADER, pupil, read_results, write_csv
from support.site import AGREEMENT, SCHOOL, eventually, sample
from support.templates import courses
from support.troubles import RARE, Gate, outcomes, raising

BY_ROLL = BatchOptions(key_column="Roll")


def many(count, prefix="k"):
    return {f"{prefix}{number}": sample(reference=f"{prefix}{number}") for number in range(count)}


async def issued(site, contracts):
    batch = await site.contracts.submit_many("agreement", contracts)
    return await site.engross.batches.wait(batch.batch_id)


async def assert_each_is_signed_once(site, count):
    releases = [entry["job_id"] for entry in site.entries("contract.signed")]
    assert len(releases) == len(set(releases)) == count
    assert (await site.engross.audit.verify()).fault is None


async def test_a_batch_takes_few_activities_and_each_contract_has_its_own_record(working):
    contracts = many(GROUP_SIZE + 10)
    batch = await issued(working, contracts)

    assert (batch.state, batch.progress.signed) == ("done", len(contracts))
    jobs = await working.contracts.list(limit=100)
    assert {tuple((each.step, each.outcome) for each in job.attempts) for job in jobs} == {
        tuple((step, "ok") for step in ("admit", "render", "measure", "sign", "audit"))
    }
    runs = {job.workflow_id for job in jobs}
    histories = [await working.bare.get_workflow_handle(run).fetch_history() for run in runs]
    events = [event for history in histories for event in history.events]
    assert sum(event.event_type == EventType.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED for event in events) == 10
    assert ("sha256" in str(events), sample()["student"] in str(events)) == (False, False)

    assert await working.issue("k7", contracts["k7"]) == await working.contracts.status("k7")
    assert (await working.engross.evidence.verify(await working.engross.evidence.bundle("k7"))).ok
    assert (await issued(working, contracts)).progress.signed == len(contracts)
    await assert_each_is_signed_once(working, len(contracts))


@pytest.mark.sqlite_only
async def test_keys_are_bound_on_return_and_a_refusal_holds_up_no_other(site):
    await site.contracts.admit("agreement", sample(), key="taken")
    contracts = many(3) | {
        "taken": sample("long"),
        "unfit": sample(grade=99),
        " spaced": sample(),
        "broken": b"{",
    }
    batch = await site.contracts.submit_many("agreement", contracts)

    found = await site.engross.batches.outcomes(batch.batch_id)
    assert [each.state for each in found] == ["pending"] * 3 + ["conflict", "refused", "refused", "refused"]
    assert "grade" in found[4].findings[0].message
    assert (await site.contracts.status("k2")).status == "queued"
    async with site.worker():
        job = await site.contracts.wait("k2")
    assert (job.status, job.workflow_id.startswith("group/")) == ("signed", True)


@pytest.mark.slow
async def test_a_job_that_fails_or_drags_leaves_its_group_and_is_found_by_its_key(site):
    class Dragging:
        measure = site.renderer.measure
        has_dragged = False

        async def render(self, source, data):
            if b"slow" in data and not self.has_dragged:
                self.has_dragged = True
                await asyncio.Event().wait()
            return await site.renderer.render(source, data)

    odd = {
        "poison": sample(student=RARE),
        "slow": sample(student="slow"),
        "long": sample(courses=courses(2000)),
    }
    async with site.worker(renderer=Dragging()):
        batch = await issued(site, many(3) | odd | many(2, "z"))
        poison, slow, usual = [await site.contracts.status(key) for key in ("poison", "slow", "z1")]

        async def is_found():
            query = "EngrossStatus = 'failed' AND EngrossTemplate = 'agreement'"
            return [run.id async for run in site.bare.list_workflows(query)]

        assert await eventually(is_found) == [poison.workflow_id] == [f"contract/{SCHOOL}/poison"]

    assert (batch.progress.signed, batch.progress.failed, poison.error.code) == (7, 1, "MissingGlyph")
    assert (outcomes(slow, "render"), slow.workflow_id) == (["TimedOut", "ok"], f"contract/{SCHOOL}/slow")
    assert usual.workflow_id.startswith("group/")
    await assert_each_is_signed_once(site, 7)


async def test_a_race_a_cancel_an_erasure_and_a_reset_in_mid_group_lose_and_double_nothing(working):
    contracts, gate = many(6), Gate()
    working.alter(steps.audit_group, before=gate)
    batch = await working.contracts.submit_many("agreement", contracts)
    await gate.reached.wait()

    racer = await working.start_bare("k0", contracts["k0"])
    await working.contracts.cancel("k1")
    erased = await working.engross.erasure.erase("k2")
    await reset_to_start(working, (await working.contracts.status("k3")).workflow_id)
    gate.open()

    progress = (await working.engross.batches.wait(batch.batch_id)).progress
    assert (progress.signed, progress.cancelled, progress.erased) == (4, 1, 1)
    assert (await racer.result())["signed_digest"] == (await working.contracts.status("k0")).signed_digest
    assert not any(b'"k2"' in blob for blob in working.blobs().values())
    assert await working.contracts.status("k2") == erased
    await assert_each_is_signed_once(working, 4)


@pytest.mark.sqlite_only
async def test_a_group_waits_out_an_outage_together_and_is_disbanded_if_it_lasts(working):
    working.alter(steps.sign_group, pause=0.01, before=raising(Unavailable("The key's service is away.")))
    await issued(working, many(2))
    working.alter(steps.sign_group, attempts=1, before=raising(Unavailable("The key's service is away.")))
    await issued(working, many(2, "z"))

    runs = [(await working.contracts.status(key)).workflow_id.partition("/")[0] for key in ("k1", "z1")]
    assert runs == ["group", "contract"]
    await assert_each_is_signed_once(working, 4)


@pytest.mark.sqlite_only
@pytest.mark.slow
async def test_ctrl_c_stops_a_batch_and_the_same_sheet_then_does_what_is_left_under_a_new_version(
    site, tmp_path
):
    count, begun, full, out = 3 * GROUP_SIZE + 3, 3 * GROUP_SIZE, asyncio.Event(), tmp_path / "out"
    sheet = write_csv(tmp_path, HEADER, *(pupil(number, 100 + number) for number in range(count)))

    async def held(work):
        claim = await work()
        if len(await site.contracts.list(limit=1000)) == begun:
            full.set()
        await opened.wait()
        return claim

    async def has_finished():
        return (await site.engross.batches.status(first.record.batch_id)).progress.signed == begun

    opened = asyncio.Event()
    site.alter(steps.admit_group, around=held)
    async with site.worker():
        with await site.engross.batches.check("agreement", sheet, BY_ROLL) as first:
            run = asyncio.create_task(first.run(out))
            await full.wait()
            run.cancel()
            await asyncio.wait([run])
        started = read_results(out / "results-agreement.csv")
        opened.set()
        await eventually(has_finished)
        await site.sweep()
        assert (await site.engross.batches.status(first.record.batch_id)).state == "stopped"
        assert [bool(line["job_id"]) for line in started] == [number < begun for number in range(count)]

        folder = shutil.copytree(AGREEMENT, tmp_path / "edited")  # It reads the same cells as other data.
        schema = folder / "schema.json"
        schema.write_text(schema.read_text().replace('"type": "number", "minimum": 0', '"type": "string"'))
        newer = await site.publish(folder)
        with await site.engross.batches.check("agreement", sheet, BY_ROLL) as second:
            assert (await second.run(out)).signed == count
    ended = read_results(out / "results-agreement.csv")
    assert [line["job_id"] for line in ended[:begun]] == [line["job_id"] for line in started[:begun]]
    assert [line["template_version"] == newer.version for line in ended] == [
        number >= begun for number in range(count)
    ]
    await assert_each_is_signed_once(site, count)


async def test_a_batch_goes_on_without_its_caller_or_its_run_and_is_fetched_later(site, tmp_path):
    batches, sheet = (
        site.engross.batches,
        write_csv(tmp_path, HEADER, pupil("007"), pupil(2, "lots"), pupil(3, 1)),
    )
    with await batches.check("agreement", sheet, BatchOptions(key_column="Roll", term="2027")) as checked:
        batch_id = (await checked.save()).batch_id
    assert await site.contracts.list() == []
    await batches.resume(batch_id)
    await site.bare.get_workflow_handle(f"batch/{SCHOOL}/{batch_id}").terminate()

    async def is_done():
        return (await batches.status(batch_id)).state == "done"

    async with site.worker():
        await site.sweep()
        await eventually(is_done)
    [record] = await batches.list()
    assert (record.sheet, record.options.term, len(record.columns)) == ("rows.csv", "2027", 7)
    with await batches.open(batch_id) as batch:
        progress = await batch.collect(tmp_path / "out")
    assert progress == (await batches.status(batch_id)).progress
    results = read_results(tmp_path / "out" / "results-agreement-2027.csv")
    assert [(line["key"], line["status"]) for line in results] == [
        ("007", "signed"),
        ("2", "refused"),
        ("3", "signed"),
    ]
    assert (tmp_path / "out" / results[0]["file"]).read_bytes() == await site.contracts.download(
        results[0]["job_id"]
    )
    with pytest.raises(NotFound):
        await site.engross.acting("southbank").batches.open(batch_id)


@pytest.mark.sqlite_only
async def test_stopping_a_batch_elsewhere_tells_its_caller_and_resuming_finishes_it(working, tmp_path):
    batches, gate = working.engross.batches, Gate()
    working.alter(steps.admit_group, before=gate)
    with await batches.check("agreement", write_csv(tmp_path, HEADER, pupil(1)), BY_ROLL) as batch:
        run = asyncio.create_task(batch.run())
        await gate.reached.wait()
        await working.bare.get_workflow_handle(f"batch/{SCHOOL}/{batch.record.batch_id}").cancel()
        with pytest.raises(Cancelled):
            await run
    gate.open()

    await batches.resume(batch.record.batch_id)
    assert (await batches.wait(batch.record.batch_id)).progress.signed == 1


@pytest.mark.sqlite_only
async def test_erasure_and_retention_reach_a_batchs_rows(working, tmp_path):
    batches, sheet = (
        working.engross.batches,
        write_csv(tmp_path, HEADER, pupil("MARKED-1", student="MARKED-2")),
    )
    with (
        await batches.check("agreement", sheet, BY_ROLL) as never_started,
        await batches.check("agreement", sheet, BY_ROLL) as batch,
    ):
        await never_started.save()
        await batch.run()
        [outcome] = batch.outcomes()

    def is_in_the_files():  # Read by another process, since closing the file here would drop SQLite's locks.
        return subprocess.run(["grep", "-rq", "MARKED", working.settings.home]).returncode == 0

    assert is_in_the_files()
    await working.engross.erasure.erase(outcome.job_id)
    assert not is_in_the_files()
    assert [(await batches.status(each.batch_id)).progress.erased for each in await batches.list()] == [1, 1]

    def expire(days, **settings):
        school = working.stores.schools.change(working.caller, settings)
        return working.stores.batch_deletion.expire([school], 10, now() + timedelta(days))

    assert [expire(0), expire(2, legal_hold=True), expire(2, legal_hold=False)] == [0, 0, 1]
    assert [expire(40), expire(40, keep_input_days=30)] == [0, 1]
    assert await batches.list() == []


@pytest.mark.sqlite_only
@pytest.mark.slow
async def test_a_single_contract_waits_for_no_batch_and_schools_take_turns(site):
    gate, order, other = Gate(), [], site.engross.acting("southbank")

    async def take_a_turn(work):
        order.append(activity.info().workflow_id.split("/")[1])
        await gate()
        return await work()

    async def all_wait():
        return (await site.bare.count_workflows("WorkflowType = 'IssueBatch'")).count == 13

    batches = [await site.contracts.submit_many("agreement", many(1, f"{number}-")) for number in range(12)]
    late = await other.contracts.submit_many(AGREEMENT, many(1))
    await eventually(all_wait)
    site.alter(steps.render_group, around=take_a_turn)
    async with site.worker():
        await gate.reached.wait()
        assert (await site.issue("single")).status == "signed"
        gate.open()
        await other.batches.wait(late.batch_id)
        for batch in batches:
            await site.engross.batches.wait(batch.batch_id)

    assert order.index("southbank") < 8
