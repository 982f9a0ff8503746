import asyncio
import json
import os
import time

import pytest
from structlog.testing import capture_logs
from temporalio.api.enums.v1 import TaskQueueType
from temporalio.api.taskqueue.v1 import TaskQueue
from temporalio.api.workflowservice.v1 import DescribeTaskQueueRequest
from temporalio.client import WorkflowFailureError

from engross.activities.previews import PreviewActivities
from engross.activities.sweep import SweepActivities
from engross.embedded.request_files import RequestFiles
from engross.processes.pool import ProcessPool
from engross.schemas.errors import EngrossError, NotFound, Unavailable
from engross.storage import blobs
from engross.workflows.previews import draw_preview
from engross.workflows.sweep import start_previews
from engross.workflows.templates import commit_version
from support.records import execute
from support.site import SCHOOL, eventually
from support.troubles import Gate
from support.versions import reworded

BOTH = ("contracts", "previews")


class Pool:
    """Stands where the preview worker's pool would. It awaits `before()`, and then uses a real one."""

    def __init__(self, real):
        self.real, self.before = real, None

    async def run(self, *call):
        if self.before:
            await self.before()
        return await self.real.run(*call)


@pytest.fixture(scope="module")
async def children():
    shared = ProcessPool(1, 1536, 120)
    yield shared
    await shared.close()


@pytest.fixture
def pool(children, site):
    hooked = Pool(children)
    site.alter(draw_preview, pause=0.01, instead=PreviewActivities(site.stores, hooked).draw_preview)
    return hooked


def preview_run(site, version):
    return site.bare.get_workflow_handle(f"preview/{SCHOOL}/{version.version}")


async def test_a_commit_returns_without_a_preview_worker_and_one_that_comes_later_draws_it(site, pool):
    previews = site.engross.templates.previews
    async with site.worker():
        version = await site.engross.templates.commit(reworded("second"))
    with pytest.raises(NotFound, match="waiting for a preview worker"):
        await previews.tile(version.reference)

    history = await site.bare.get_workflow_handle(f"commit/{SCHOOL}/{version.version}").fetch_history()
    kinds = [event.WhichOneof("attributes").removesuffix("_event_attributes") for event in history.events]
    started = kinds.index("start_child_workflow_execution_initiated")
    child = history.events[started].start_child_workflow_execution_initiated_event_attributes
    assert kinds.index("activity_task_completed") < started
    assert child.task_queue.name == "previews"
    assert json.loads(child.input.payloads[0].data) == {"school": SCHOOL, "version": version.version}

    async with site.worker(["previews"]):
        await preview_run(site, version).result()
    assert (await previews.status(version.reference)).pages == 2
    pictures = {await previews.tile(version.reference)} | {
        await previews.page(version.reference, n) for n in (1, 2)
    }
    assert len(pictures) == 3
    assert pictures == set(site.blobs().values())
    with pytest.raises(NotFound, match="pages 1 to 2"):
        await previews.page(version.reference, 0)


@pytest.mark.sqlite_only
async def test_a_commit_that_rolls_back_starts_no_preview(working):
    execute(
        working, "CREATE TRIGGER full BEFORE INSERT ON audit_entries BEGIN SELECT RAISE(ABORT, 'No'); END"
    )
    working.alter(commit_version, attempts=1)
    with pytest.raises(EngrossError):
        await working.engross.templates.commit(reworded("second"))

    assert len(await working.engross.templates.list()) == 1
    [run] = await eventually(lambda: _runs(working, "CommitTemplate"))
    history = await working.bare.get_workflow_handle(run.id).fetch_history()
    assert not any("child" in event.WhichOneof("attributes") for event in history.events)


async def _runs(site, kind):
    return [run async for run in site.bare.list_workflows(f"WorkflowType = '{kind}'")]


@pytest.mark.sqlite_only
@pytest.mark.parametrize(
    ("trouble", "code"),
    [
        ("blob store", "Unavailable"),
        ("crash", "InternalError"),
        ("memory", "LimitExceeded"),
        ("slow", "LimitExceeded"),
    ],
)
async def test_a_failed_preview_is_a_blank_tile_logged_once_until_it_is_refilled(site, pool, trouble, code):
    def down(*_):
        raise Unavailable("The blob store is down.")

    victim = ProcessPool(1, 256, 1 if trouble == "slow" else 120)
    calls = {"crash": (os.abort,), "memory": (bytearray, 1 << 30), "slow": (time.sleep, 60)}
    previews = site.engross.templates.previews
    async with site.worker(BOTH):
        with pytest.MonkeyPatch.context() as patch, capture_logs() as logged:
            if trouble == "blob store":
                patch.setattr(site.stores.blobs.bucket, "put_all", down)
            else:
                patch.setattr(pool, "before", lambda: victim.run(*calls[trouble]))
            version = await site.engross.templates.commit(reworded("second"))
            with pytest.raises(WorkflowFailureError):
                await preview_run(site, version).result()

        assert [(line["event"], line["code"]) for line in logged if "code" in line] == [
            ("preview failed", code)
        ]
        with pytest.raises(NotFound, match=code):
            await previews.tile(version.reference)
        assert version.version in [each.version for each in await previews.refill()]
        assert (await previews.wait(version.reference)).state == "ready"


@pytest.mark.sqlite_only
async def test_previews_keep_to_their_cap_and_outlast_any_number_of_stops(site, pool):
    async with site.worker():
        versions = [await site.engross.templates.commit(reworded(day)) for day in ("second", "third")]
    running = most = 0

    async def hold():
        nonlocal running, most
        running += 1
        most = max(most, running)
        try:
            await gate()
        finally:
            running -= 1

    pool.before = hold
    for _ in range(2 * draw_preview.attempts):
        gate = Gate()
        async with site.worker(["previews"]):
            await gate.reached.wait()
            await asyncio.sleep(0.3)  # Time for a second to start, were it let.
    gate.open()
    async with site.worker(["previews"]):
        states = [(await site.engross.templates.previews.wait(each.reference)).state for each in versions]

    assert (most, states) == (1, ["ready", "ready"])


@pytest.mark.sqlite_only
async def test_the_server_is_told_the_rate_that_all_preview_workers_share(site, pool):
    request = DescribeTaskQueueRequest(
        namespace=site.bare.namespace,
        task_queue=TaskQueue(name="previews"),
        task_queue_type=TaskQueueType.TASK_QUEUE_TYPE_ACTIVITY,
    )

    async def pollers():
        return list((await site.bare.workflow_service.describe_task_queue(request)).pollers)

    async with site.worker(["previews"]):
        assert {poller.rate_per_second for poller in await eventually(pollers)} == {
            site.settings.previews_per_second
        }


async def test_the_sweep_draws_what_never_ran_and_leaves_an_expired_preview_blank(site, pool):
    sweeping = SweepActivities(site.stores, RequestFiles(site.settings.home), settling_seconds=0)
    site.alter(start_previews, instead=sweeping.start_previews)
    previews, version = site.engross.templates.previews, await site.engross.templates.resolve("agreement")
    async with site.worker(BOTH):
        assert (await site.sweep())["start_previews"] == 1
        await preview_run(site, version).result()
        with site.stores.database.write() as connection:
            blobs.end_uses(connection, SCHOOL, version.version, ["preview"])

        assert (await site.sweep())["start_previews"] == 0
        assert (await previews.all())[version.version].state == "expired"
        with pytest.raises(NotFound, match="retention"):
            await previews.tile("agreement")
        await previews.refill()
        assert (await previews.wait("agreement")).state == "ready"


@pytest.mark.sqlite_only
async def test_an_input_of_the_wrong_shape_fails_its_workflow(site, pool):
    unknown = "sha256:" + "0" * 64
    unstaged = {
        "caller": {"school": SCHOOL, "actor": "a"},
        "name": "a",
        "manifest": {"template.toml": unknown},
    }
    inputs = [
        [],
        ["text"],
        [b"\xff"],
        [{"school": 1}],
        [{}, {}],
        [{"school": SCHOOL, "version": unknown}],
        [unstaged],
    ]
    async with site.worker(BOTH):
        runs = [
            await site.bare.start_workflow(kind, args=arguments, id=f"{kind}-{number}", task_queue=queue)
            for kind, queue in zip(("CommitTemplate", "PreviewVersion"), BOTH, strict=True)
            for number, arguments in enumerate(inputs)
        ]
        for run in runs:
            with pytest.raises(WorkflowFailureError) as failure:
                await run.result()
            assert failure.value.cause.type in ("InvalidRequest", "NotFound")
