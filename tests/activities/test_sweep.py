"""The sweep's schedule, and its chores for jobs and blobs."""

from datetime import timedelta

import pytest
from sqlalchemy import update
from temporalio.client import Client, Interceptor, OutboundInterceptor
from temporalio.service import RPCError, RPCStatusCode
from temporalio.testing import ActivityEnvironment

from engross.activities.sweep import SweepActivities
from engross.embedded.request_files import RequestFiles
from engross.schemas.base import now
from engross.schemas.errors import LayoutFault
from engross.storage.blobs import GRACE
from engross.storage.tables import BlobRow
from engross.temporal.sweep import SCHEDULE_ID
from engross.workflows.sweep import resume_jobs
from support.runs import forget, handle_of
from support.servers import Temporal
from support.site import Site, eventually, new_namespace, sample
from support.stand_ins import HookedRenderer
from support.troubles import Gate, blob_name, outcomes, raising


def chores(site, **options):
    return SweepActivities(site.stores, RequestFiles(site.settings.home), **options)


class BeforeDescribing(Interceptor):
    """Its client awaits `hook()` before it asks Temporal how a run stands."""

    def __init__(self, hook):
        self._hook = hook

    def intercept_client(self, next):
        hook = self._hook

        class Describing(OutboundInterceptor):
            async def describe_workflow(self, input):
                await hook()
                return await super().describe_workflow(input)

        return Describing(next)


async def all_signed(site, keys):
    """Only looks. `wait` would start a run itself, and so do the sweep's work."""

    async def are_signed():
        jobs = [await site.contracts.status(key) for key in keys]
        return all(job.status == "signed" for job in jobs) and jobs

    return await eventually(are_signed)


@pytest.mark.postgresql_only
@pytest.mark.slow
async def test_jobs_whose_run_was_terminated_lost_or_never_started_are_resumed(site):
    site.alter(resume_jobs, instead=chores(site, page_size=2, settling_seconds=3600).resume_jobs)
    gate, started = Gate(), ["terminated", "lost", "alive"]

    async def are_rendering():
        return all([outcomes(await site.contracts.status(key), "render") for key in started])

    async with site.worker(renderer=HookedRenderer(site, before_render=gate)):
        for key in started:
            await site.contracts.submit("agreement", sample(reference=key), key=key)
        await site.contracts.admit("agreement", sample(), key="unstarted")
        await eventually(are_rendering)
        for key in started[:2]:
            await handle_of(site, key).terminate()
        await forget(site, handle_of(site, "lost"))

        assert (await site.sweep())["resume_jobs"] == 2
        site.alter(resume_jobs, instead=chores(site, page_size=2, settling_seconds=0).resume_jobs)
        assert (await site.sweep())["resume_jobs"] == 1

        async def are_taken_over():
            return all([outcomes(await site.contracts.status(key), "render")[0] for key in started[:2]])

        await eventually(are_taken_over)
        gate.open()
        jobs = await all_signed(site, [*started, "unstarted"])
        assert (await site.sweep())["resume_jobs"] == 0

    assert [outcomes(job, "render") for job in jobs] == [["abandoned", "ok"]] * 2 + [["ok"]] * 2
    assert len(site.signed_pdfs()) == 4


@pytest.mark.sqlite_only
async def test_a_job_is_never_taken_for_lost_when_temporal_cannot_say_or_when_it_has_just_ended(site):
    gate, usual = Gate(), (await site.engross.connection.client()).config()

    async def sweep_with(hook):
        environment = ActivityEnvironment(Client(**usual | {"interceptors": [BeforeDescribing(hook)]}))
        site.alter(resume_jobs, instead=lambda: environment.run(chores(site, settling_seconds=0).resume_jobs))
        return await site.sweep()

    async def cannot_say():
        raise RPCError("No answer.", RPCStatusCode.UNAVAILABLE, b"")

    async def let_it_end_first():
        gate.open()
        await handle.result()

    async with site.worker(renderer=HookedRenderer(site, before_render=gate)):
        handle = await site.start_bare("k")
        await gate.reached.wait()
        results = await sweep_with(cannot_say)
        assert (results["resume_jobs"], results["delete_unused_blobs"]) == ("Unavailable", 0)
        assert (await sweep_with(let_it_end_first))["resume_jobs"] == 0

    assert outcomes(await site.contracts.status("k"), "admit") == ["ok"]


async def test_only_a_blob_that_is_known_unused_and_old_is_deleted(site):
    async with site.worker(renderer=HookedRenderer(site, before_measure=raising(LayoutFault("A fault.")))):
        await site.issue("failed")
        await site.issue("signed")  # It shares its input and its unsigned PDF with the failed job.
    await site.engross.operations.replay("failed")  # Which lets go of that PDF.
    await site.contracts.cancel("failed")
    unused = await site.contracts.upload({"never": "used"})
    site.stores.blobs.bucket.put_all({blob_name("f" * 64): b"not ours"})
    with site.stores.database.write() as connection:
        connection.execute(update(BlobRow).values(loose_since=now() - GRACE))
    await site.contracts.upload({"just": "uploaded"})
    before = site.blobs()

    async with site.worker():
        assert (await site.sweep())["delete_unused_blobs"] == 1

    assert before.keys() - site.blobs().keys() == {blob_name(unused)}


@pytest.mark.sqlite_only
async def test_workers_share_one_schedule_that_starts_the_sweep_and_keeps_an_operators_changes(site):
    await site.contracts.admit("agreement", sample(), key="k")
    with Temporal(schedules=True) as temporal:
        bare = await new_namespace(temporal.address)
        place = {"temporal_address": temporal.address, "temporal_namespace": bare.namespace}
        scheduled = Site(site.settings.model_copy(update=place), bare, site.renderer)
        schedule = bare.get_schedule_handle(SCHEDULE_ID)
        scheduled.alter(resume_jobs, instead=chores(site, settling_seconds=0).resume_jobs)
        async with scheduled.worker():
            [interval] = (await schedule.describe()).schedule.spec.intervals
            assert interval.every == timedelta(minutes=1)
            await schedule.trigger()
            await all_signed(site, ["k"])
            await schedule.pause()
            async with scheduled.worker():
                assert (await schedule.describe()).schedule.state.paused
        scheduled.close()
