"""A worker's own small HTTP server: `/metrics`, `/healthz` and `/readyz`."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from engross.schemas.errors import InvalidSettings, shareable

Check = Callable[[], Awaitable[object]]
_CHECK_SECONDS = 4


@asynccontextmanager
async def monitoring(address: str, checks: Mapping[str, Check]) -> AsyncIterator[None]:
    """Healthy means that the event loop turns. Ready means that every check passes."""

    async def health(_: web.Request) -> web.Response:
        return web.json_response({"healthy": True})

    async def readiness(_: web.Request) -> web.Response:
        results = await asyncio.gather(*map(_result, checks.values()))
        return web.json_response(
            dict(zip(checks, results, strict=True)), status=200 if {*results} == {"ok"} else 503
        )

    application = web.Application()
    routes = {"/metrics": make_aiohttp_handler(), "/healthz": health, "/readyz": readiness}
    application.add_routes(web.get(path, handler) for path, handler in routes.items())
    runner = web.AppRunner(application, access_log=None)
    await runner.setup()
    host, _, port = address.rpartition(":")
    try:
        try:
            await web.TCPSite(runner, host.strip("[]") or "127.0.0.1", int(port)).start()
        except OSError, ValueError, OverflowError:
            raise InvalidSettings(
                f"ENGROSS_MONITOR_ADDRESS must be a free HOST:PORT; {address} is not."
            ) from None
        yield
    finally:
        await runner.cleanup()


async def _result(check: Check) -> str:
    try:
        await asyncio.wait_for(check(), _CHECK_SECONDS)
    except TimeoutError:
        return "no answer"
    except Exception as error:
        return shareable(error).code
    return "ok"
