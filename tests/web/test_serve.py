"""`engross serve` and `engross dev`, as processes."""

import asyncio
import json
from contextlib import asynccontextmanager

import pytest

from engross import worker
from engross.client import Engross
from engross.schemas.errors import Unauthenticated
from engross.settings import Settings
from engross.web.api import examples
from engross.web.server import listen
from support.front import Caller, client_for, problem
from support.servers import Temporal
from support.site import AGREEMENT, ENGROSS, clean_environment, eventually, sample


@asynccontextmanager
async def running(command, settings, log):
    """Gives what the command printed, and checks that SIGTERM ends it well."""
    with log.open("w") as errors:
        process = await asyncio.create_subprocess_exec(
            *(*ENGROSS, command, "--port", "0", "--json"),
            env=clean_environment() | settings.environment(),
            stdout=asyncio.subprocess.PIPE,
            stderr=errors,
        )
    try:
        yield json.loads(await process.stdout.readuntil(b"}\n"))
    finally:
        process.terminate()
        await process.wait()
    assert process.returncode == 0, log.read_text()


async def test_serve_accepts_jobs_while_temporal_is_down_and_they_get_done(tmp_path, renderer):
    temporal = Temporal()
    settings = Settings(home=tmp_path / "home", temporal_address=temporal.address)
    async with Engross(settings) as engross:
        version, key = await engross.templates.store(AGREEMENT), await engross.keys.create("issuer")
        async with running("serve", settings, tmp_path / "log") as told, client_for(told["url"]) as http:
            issuer = Caller(http, {"Authorization": f"Bearer {key.key}"})
            for name in ("polled", "forgotten"):
                assert (await issuer.issue(name, template=version.reference)).status_code == 202
            assert (await issuer.get("/v1/contracts/polled?wait=0.2")).json()["status"] == "queued"
            many = {"template": version.reference, "contracts": {"batched": sample()}}
            batch = (await issuer.post("/v1/batches", json=many)).headers["location"]
            assert (await issuer.get(f"{batch}?wait=0.2")).json()["progress"]["pending"] == 1

            await asyncio.to_thread(temporal.start)
            try:
                async with worker.serve(settings, ["contracts"], renderer=renderer):
                    assert (await issuer.get("/v1/contracts/polled?wait=60")).json()["status"] == "signed"
                    await eventually(lambda: is_signed(engross, "forgotten"))
                    await eventually(lambda: is_signed(engross, "batched"))
            finally:
                temporal.__exit__()
    assert "Ada Li" not in (tmp_path / "log").read_text()


async def is_signed(engross, key):
    return (await engross.contracts.status(key)).status == "signed"


@pytest.mark.slow
async def test_dev_tells_a_newcomer_how_to_get_in_with_a_key_that_ends_with_it(tmp_path):
    settings = Settings(home=tmp_path / "home")
    async with running("dev", settings, tmp_path / "log") as told, client_for(told["url"]) as http:
        problem(await http.get("/v1/contracts"), 401)
        developer = Caller(http, {"Authorization": f"Bearer {told['key']}"})
        assert (await developer.finished("k", **examples.CONTRACT))["status"] == "signed"

    assert f"Open {told['url']} and sign in" in (tmp_path / "log").read_text()
    async with Engross(settings) as engross:
        with pytest.raises(Unauthenticated):
            await engross.keys.authenticate(told["key"])


@pytest.mark.sqlite_only
async def test_a_port_that_is_taken_is_explained(site):
    with listen("127.0.0.1", 0) as taken:
        outcome = await site.cli("serve", "--port", taken.getsockname()[1])
    assert outcome.code == 2
    assert "Choose another with --host or --port" in outcome.err
