"""Cancelling with `engross cancel`, and with the request that the Temporal UI's button sends."""

import asyncio
from contextlib import suppress

import pytest
from temporalio.client import WorkflowFailureError

from engross.schemas.errors import LayoutFault, Unavailable
from engross.workflows.contracts import audit, render, sign
from engross.workflows.ownership import admit, end
from support.runs import handle_of
from support.site import eventually, sample
from support.stand_ins import HookedRenderer, HookedSigner
from support.troubles import Gate, outcomes, raising

pytestmark = pytest.mark.sqlite_only


async def ending(handle):
    """How the run closed, and the job's status as the Temporal UI shows it."""
    with suppress(WorkflowFailureError):
        await handle.result()
    run = await handle.describe()
    return run.status.name, *run.search_attributes.get("EngrossStatus", [])


async def cancel_and_let_the_run_hear(handle):
    await handle.cancel()

    async def has_heard():
        kinds = [event.WhichOneof("attributes") for event in (await handle.fetch_history()).events]
        since = kinds[kinds.index("workflow_execution_cancel_requested_event_attributes") :]
        return "workflow_task_completed_event_attributes" in since

    await eventually(has_heard)


async def test_a_run_cancelled_before_any_worker_saw_it_is_not_brought_back_by_the_sweep(site):
    await site.contracts.submit("agreement", sample(), key="typed")
    handles = {"typed": handle_of(site, "typed"), "bare": await site.start_bare("bare")}
    for handle in handles.values():
        await handle.cancel()

    async with site.worker():
        for key, handle in handles.items():
            assert await ending(handle) == ("CANCELED", "cancelled")
            job = await site.contracts.status(key)
            assert (job.status, outcomes(job, "render")) == ("cancelled", [])
        assert (await site.sweep())["resume_jobs"] == 0


@pytest.mark.parametrize(
    ("step", "closed", "status"),
    [
        (admit, "CANCELED", "cancelled"),
        (render, "CANCELED", "cancelled"),
        (sign, "CANCELED", "cancelled"),
        (audit, "COMPLETED", "signed"),
    ],
    ids=["admit", "render", "sign", "audit"],
)
async def test_cancelling_the_run_works_until_the_contract_is_released(site, step, closed, status):
    gate = Gate()
    site.alter(step, after=gate)
    async with site.worker():
        handle = await site.start_bare("k")
        await gate.reached.wait()
        await cancel_and_let_the_run_hear(handle)
        gate.open()
        assert await ending(handle) == (closed, status)

    job = await site.contracts.status("k")
    assert job.status == status
    assert all(attempt.outcome for attempt in job.attempts)
    assert len(site.entries("contract.signed")) == (status == "signed")


async def test_a_run_cancelled_while_it_records_a_failure_still_records_it(site):
    tried = asyncio.Event()

    async def lack_the_database():
        tried.set()
        raise Unavailable("The database is away.")

    site.alter(end, pause=0.1, before=lack_the_database)
    async with site.worker(renderer=HookedRenderer(site, before_render=raising(LayoutFault("A fault.")))):
        handle = await site.start_bare("k")
        await tried.wait()
        await cancel_and_let_the_run_hear(handle)
        site.alter(end)
        assert await ending(handle) == ("CANCELED", "failed")


async def test_cancelling_a_run_that_only_waits_for_another_leaves_the_job_alone(site):
    gate = Gate()
    async with site.worker(renderer=HookedRenderer(site, before_render=gate)):
        owner = await site.start_bare("k")
        await gate.reached.wait()
        waiting = await site.start_bare("k", workflow_id="waiting")
        await waiting.cancel()
        assert (await ending(waiting))[0] == "CANCELED"
        gate.open()
        assert await ending(owner) == ("COMPLETED", "signed")


async def test_a_job_in_a_retry_pause_is_cancelled_at_once_and_can_be_replayed_at_once(site):
    site.alter(render, pause=3600)

    async def is_pausing():
        return outcomes(await site.contracts.status("k"), "render") == ["Unavailable"]

    async with site.worker(renderer=HookedRenderer(site, before_render=raising(Unavailable("Away.")))):
        await site.contracts.submit("agreement", sample(), key="k")
        await eventually(is_pausing)
        for _ in range(2):
            result = await site.cli("cancel", "k", "--json")
            assert (result.code, result.json["status"]) == (0, "cancelled")
        assert (await site.contracts.wait("k")).error.code == "Cancelled"
        assert (await site.cli("replay", "k")).code == 0

        await handle_of(site, "k").cancel()
        assert await ending(handle_of(site, "k")) == ("COMPLETED", "signed")

    late = await site.cli("cancel", "k")
    assert (late.code, "engross void" in late.err) == (2, True)
    assert len(site.entries("contract.cancelled")) == len(site.signed_pdfs()) == 1


async def test_a_job_cancelled_while_it_is_being_signed_stores_no_signed_pdf(site):
    signer = HookedSigner(site, lambda _: site.stores.amendments.cancel(site.caller, "k"))
    async with site.worker(signer=signer):
        with pytest.raises(WorkflowFailureError) as raised:
            await (await site.start_bare("k")).result()

    assert raised.value.cause.type == "Cancelled"
    assert (len(signer.signed), site.signed_pdfs()) == (1, [])
    assert (await site.cli("download", "k", "--out", site.settings.home / "k.pdf")).code == 1
