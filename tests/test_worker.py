"""A worker as a supervisor and Prometheus see it."""

import asyncio
import json
import signal
import socket
from contextlib import asynccontextmanager

import psutil
import pytest

from engross.schemas.digests import short
from engross.schemas.errors import InvalidSettings
from engross.telemetry.monitor import monitoring
from support.site import SCHOOL, eventually, sample
from support.troubles import fail, outcomes
from support.workers import worker_process


@asynccontextmanager
async def away(server):
    await asyncio.to_thread(server.stop)
    try:
        yield
    finally:
        await asyncio.to_thread(server.start)


@pytest.mark.postgresql_only
async def test_a_worker_reports_its_work_and_its_health_and_logs_only_json(
    site, temporal, postgres, minio, tmp_path
):
    async def readiness_is(**faults):
        async def matches():
            status, body = await worker.get("/readyz")
            failing = {name for name, result in json.loads(body).items() if result != "ok"}
            return (status, failing) == (503 if faults else 200, faults.keys())

        await eventually(matches)

    async with worker_process(site, tmp_path) as worker:
        signed, failed = await site.issue("signed"), await fail(site, "failed")
        [render] = [attempt for attempt in signed.attempts if attempt.step == "render"]
        metric = worker.metric
        for step in ("render", "measure", "sign"):
            assert await metric("engross_attempts_total", step=step, outcome="ok") == 1
            assert await metric("engross_step_seconds_sum", step=step) > 0
            assert await metric("engross_queue_delay_seconds_count", step=step) == 1 + (step == "render")
        assert await metric("engross_peak_memory_bytes_sum", step="render") == render.peak_memory
        assert await metric("engross_output_bytes_sum", step="render") == render.output_bytes
        pdf = await site.contracts.download("signed")
        assert await metric("engross_output_bytes_sum", step="sign") == len(pdf)
        assert await metric("engross_pages_sum") == signed.page_count
        cause = {"school": SCHOOL, "version": short(failed.template_version), "code": "MissingGlyph"}
        assert await metric("engross_failures_total", **cause) == await metric("engross_failures_total") == 1
        assert 364 < await metric("engross_certificate_days_left", owner="platform") < 365

        await readiness_is()
        async with away(minio):
            await readiness_is(blobs=True)
            async with away(postgres), away(temporal):
                await readiness_is(blobs=True, database=True, temporal=True)
                assert (await worker.get("/healthz"))[0] == 200
        await readiness_is()

        worker.process.terminate()
        assert await worker.process.communicate() == (b"", None)

    events = [json.loads(line) for line in worker.log().splitlines()]
    [failure] = [event for event in events if event["event"] == "contract failed"]
    assert (failure["job_id"], failure["code"]) == (failed.job_id, "MissingGlyph")


@pytest.mark.sqlite_only
async def test_on_sigterm_a_worker_finishes_the_step_in_hand_and_leaves_no_process(site, tmp_path):
    async def is_rendering():
        return outcomes(await site.contracts.status("k"), "render")

    async def is_stopping():
        return "worker stopping" in worker.log()

    async with worker_process(site, tmp_path, ENGROSS_RENDER_PROCESSES="1") as worker:
        [child] = psutil.Process(worker.process.pid).children()
        child.suspend()
        try:
            await site.contracts.submit("agreement", sample(), key="k")
            await eventually(is_rendering)
            worker.process.send_signal(signal.SIGTERM)
            await eventually(is_stopping)
            await asyncio.sleep(1)
            assert worker.process.returncode is None
        finally:
            child.resume()
        assert await worker.process.wait() == 0

    assert not child.is_running()
    assert outcomes(await site.contracts.status("k"), "render") == ["ok"]
    async with site.worker():
        job = await site.contracts.wait("k")
    assert [attempt.outcome for attempt in job.attempts] == ["ok"] * 5


async def test_a_monitor_address_that_cannot_be_used_is_named():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        for address in (f"127.0.0.1:{taken.getsockname()[1]}", "127.0.0.1", "127.0.0.1:99999"):
            with pytest.raises(InvalidSettings, match="ENGROSS_MONITOR_ADDRESS"):
                async with monitoring(address, {}):
                    pass
