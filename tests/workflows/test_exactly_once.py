"""Promises 1 and 2. Each test counts what is really in the blob store and the audit chain."""

import asyncio
import json
import threading
from datetime import timedelta

import pytest
from temporalio.api.common.v1 import WorkflowExecution
from temporalio.api.enums.v1 import EventType
from temporalio.api.workflowservice.v1 import DeleteWorkflowExecutionRequest, ResetWorkflowExecutionRequest
from temporalio.client import WorkflowFailureError
from temporalio.service import RPCError

from engross.schemas.digests import digest_of
from engross.schemas.errors import Cancelled, KeyConflict, LayoutFault, Unavailable
from engross.workflows.contracts import audit, sign
from support.outages import lose_reply_to_first_signed_upload
from support.site import SCHOOL, eventually, sample
from support.stand_ins import HookedRenderer, HookedSigner
from support.troubles import raising


def assert_one_contract(site, job):
    [pdf] = site.signed_pdfs()
    [entry] = site.entries("contract.signed")
    assert digest_of(pdf) == entry["signed_digest"] == job.signed_digest
    assert entry["job_id"] == job.job_id


async def failure_type(handle):
    with pytest.raises(WorkflowFailureError) as raised:
        await handle.result()
    return raised.value.cause.type


async def reset(site, handle, task_number):
    """Reset a run to its nth completed workflow task, counting from 0."""
    history = await handle.fetch_history()
    tasks = [
        e.event_id for e in history.events if e.event_type == EventType.EVENT_TYPE_WORKFLOW_TASK_COMPLETED
    ]
    request = ResetWorkflowExecutionRequest(
        namespace=site.bare.namespace,
        workflow_execution=WorkflowExecution(workflow_id=handle.id, run_id=handle.first_execution_run_id),
        workflow_task_finish_event_id=tasks[task_number],
        reason="a test",
        request_id=f"reset-{task_number}",
    )
    run_id = (await site.bare.workflow_service.reset_workflow_execution(request)).run_id
    return site.bare.get_workflow_handle(handle.id, run_id=run_id)


async def test_fifty_concurrent_submissions_of_one_key_give_one_pdf_to_all(working):
    async def typed():
        return (await working.issue("k")).signed_digest

    async def bare(number):
        handle = await working.start_bare("k", workflow_id=f"other-{number}")
        return (await handle.result())["signed_digest"]

    digests = await asyncio.gather(*(bare(number) if number % 2 else typed() for number in range(50)))

    job = await working.contracts.status("k")
    assert digests == [job.signed_digest] * 50
    assert_one_contract(working, job)
    assert len(working.entries("contract.admitted")) == 1


async def test_a_key_gives_the_first_result_after_temporal_has_forgotten_it(working):
    handle = await working.start_bare("k")
    first = await handle.result()
    await working.bare.workflow_service.delete_workflow_execution(
        DeleteWorkflowExecutionRequest(
            namespace=working.bare.namespace, workflow_execution=WorkflowExecution(workflow_id=handle.id)
        )
    )

    async def is_forgotten():
        try:
            return not await handle.describe()
        except RPCError:
            return True

    await eventually(is_forgotten)
    assert await (await working.start_bare("k")).result() == first
    assert_one_contract(working, await working.issue("k"))


async def test_other_data_under_a_key_is_a_conflict_while_running_and_afterwards(site):
    started, go_on = asyncio.Event(), asyncio.Event()

    async def hold():
        started.set()
        await go_on.wait()

    async def assert_conflict():
        other = sample(student="Someone Else")
        with pytest.raises(KeyConflict):
            await site.contracts.submit("agreement", other, key="k")
        assert await failure_type(await site.start_bare("k", other, workflow_id="other")) == "KeyConflict"

    async with site.worker(renderer=HookedRenderer(site, before_render=hold)):
        await site.contracts.submit("agreement", sample(), key="k")
        await started.wait()
        await assert_conflict()
        go_on.set()
        job = await site.contracts.wait("k")
        await assert_conflict()

    assert await site.contracts.status("k") == job
    assert_one_contract(site, job)
    assert not any(b"Someone Else" in blob for blob in site.blobs().values())


async def test_the_same_data_spelt_differently_is_no_conflict(working):
    data = sample(student="Zoë Li")
    job = await working.issue("k", data)
    respelt = json.dumps(dict(reversed(data.items())) | {"student": "Zoe\u0308 Li"}, indent=7)

    assert await working.issue("k", respelt.replace("12500", "1.2500e4").encode()) == job
    assert (await (await working.start_bare("k", json.loads(respelt))).result())["job_id"] == job.job_id
    assert_one_contract(working, job)


async def test_a_sign_attempt_that_finishes_after_its_retry_stores_nothing(site):
    released, attempts = threading.Event(), []
    signer = HookedSigner(site, lambda number: number > 1 or released.wait())

    async def outlive_the_timeout(work):
        attempts.append(asyncio.create_task(work()))
        return await asyncio.shield(attempts[-1])

    site.alter(sign, timeout=3, pause=0.01, around=outlive_the_timeout)
    async with site.worker(signer=signer):
        job = await site.issue("k")
        released.set()
        with pytest.raises(Cancelled):
            await attempts[0]

    assert len(set(signer.signed)) == 2
    assert [a.outcome for a in job.attempts if a.step == "sign"] == ["abandoned", "ok"]
    assert await site.contracts.status("k") == job
    assert_one_contract(site, job)


async def test_a_signed_pdf_whose_upload_is_not_acknowledged_is_never_served_and_is_swept(site, monkeypatch):
    lost = lose_reply_to_first_signed_upload(site, monkeypatch)
    async with site.worker():
        job = await site.issue("fees-0042")

    assert await site.contracts.download("fees-0042") != lost[0]
    assert site.stores.blobs.sweep(grace=timedelta()) == 1
    assert_one_contract(site, job)


async def test_a_release_whose_reply_is_lost_still_ends_signed_once(site):
    site.alter(audit, pause=0.01, after=raising(Unavailable("The reply was lost.")))
    async with site.worker():
        record = await (await site.start_bare("k")).result()

    assert record["status"] == "signed"
    assert_one_contract(site, await site.contracts.status("k"))


@pytest.mark.parametrize("task_number", [0, 1, 2], ids=["before-admit", "before-render", "before-measure"])
async def test_only_the_correction_is_signed_when_the_failed_run_is_reset(site, task_number):
    faults = [LayoutFault("A fault of the first request.")]

    async def fail_once():
        if faults:
            raise faults.pop()

    async with site.worker(renderer=HookedRenderer(site, before_measure=fail_once)):
        old = await site.start_bare("k", workflow_id="old")
        assert await failure_type(old) == "LayoutFault"
        failed = await site.contracts.status("k")
        revived, correction = await asyncio.gather(
            reset(site, old, task_number), site.issue("k", sample(student="Corrected"))
        )
        assert await failure_type(revived) == "LayoutFault"

    assert (await site.contracts.status(failed.job_id)).replaced_by == correction.job_id
    assert_one_contract(site, correction)


async def test_a_reset_run_cannot_take_the_key_back_from_a_correction_that_failed_too(site):
    async def fail():
        raise LayoutFault("A fault.")

    async with site.worker(renderer=HookedRenderer(site, before_render=fail)):
        old = await site.start_bare("k", workflow_id="old")
        await failure_type(old)
        correction = await site.issue("k", sample(student="Corrected"))
    async with site.worker():
        await failure_type(await reset(site, old, 0))

    assert await site.contracts.status("k") == correction
    assert site.signed_pdfs() == []


@pytest.mark.parametrize("task_number", [0, 3])
async def test_resetting_a_finished_run_signs_nothing_more(working, task_number):
    handle = await working.start_bare("k")
    first = await handle.result()

    assert await (await reset(working, handle, task_number)).result() == first
    assert_one_contract(working, await working.contracts.status("k"))


async def test_an_unsigned_pdf_that_is_altered_before_signing_is_not_signed(site):
    async def alter():
        [(name, pdf)] = [(name, blob) for name, blob in site.blobs().items() if blob.startswith(b"%PDF")]
        site.stores.blobs.bucket.put_all({name: pdf + b"% altered\n"})

    async with site.worker(renderer=HookedRenderer(site, before_measure=alter)):
        job = await site.issue("k")

    assert (job.status, job.error.code) == ("failed", "ContentLost")
    assert [(a.step, a.outcome) for a in job.attempts][-2:] == [("measure", "ok"), ("sign", "ContentLost")]
    assert site.signed_pdfs() == site.entries("contract.signed") == []


async def test_the_recorded_bytes_are_a_prefix_of_the_signed_file_and_recorded_first(site):
    seen = []
    signer = HookedSigner(site, lambda _: seen.extend(site.entries("contract.rendered")))
    async with site.worker(signer=signer):
        job = await site.issue("k")

    assert [entry["output_digest"] for entry in seen] == [job.output_digest]
    assert (await site.contracts.download("k")).startswith(site.stores.blobs.get(SCHOOL, job.output_digest))


async def test_a_waiting_run_takes_over_from_an_owner_that_was_terminated(site):
    started, calls = asyncio.Event(), []

    async def stall_the_first():
        calls.append(asyncio.Event())
        if len(calls) == 1:
            started.set()
            await calls[0].wait()

    async with site.worker(renderer=HookedRenderer(site, before_render=stall_the_first)):
        owner = await site.start_bare("k")
        await started.wait()
        waiting = await site.start_bare("k", workflow_id="waiting")
        await owner.terminate()
        assert (await waiting.result())["status"] == "signed"
        calls[0].set()

    job = await site.contracts.status("k")
    assert [a.outcome for a in job.attempts if a.step == "render"] == ["abandoned", "ok"]
    assert_one_contract(site, job)
