"""Entry point: wire the stores and activities, and run the queues.

python worker.py [--queue contracts|previews] [--json]
"""

import argparse
import asyncio
import gc
import json
import signal
import sys
from collections.abc import AsyncIterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, asynccontextmanager, closing
from dataclasses import dataclass
from datetime import timedelta
from functools import partial
from typing import Any

if __name__ == "__main__":
    # Before the libraries load, since searching them for cycles as they do takes a fifth of the start.
    gc.set_threshold(50_000)

import structlog
import uvloop
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from engross.activities.admitting import Admitting
from engross.activities.attesting import Attesting
from engross.activities.delivering import Delivering
from engross.activities.forgetting import Forgetting
from engross.activities.issuing import Issuing
from engross.activities.protocols import Renderer, Signer
from engross.activities.renderer import ChildRenderer
from engross.activities.signers import Signers
from engross.activities.sweeping import Sweeping
from engross.activities.versioning import Committing, Previewing
from engross.runtime import logs, outbox
from engross.runtime.children import Children
from engross.runtime.connection import Connection
from engross.runtime.embedded import is_embedded
from engross.runtime.guard import Guard
from engross.runtime.reporting import report
from engross.runtime.request_files import RequestFiles
from engross.runtime.schedule import schedule_sweep
from engross.runtime.temporal import reachable, register_search_attributes
from engross.schemas.errors import InvalidSettings
from engross.schemas.events import EVENTS_QUEUE
from engross.schemas.steps import CONTRACTS_QUEUE, PREVIEWS_QUEUE
from engross.settings import Settings
from engross.storage.stores import Stores
from engross.workflows.contracts import IssueContract
from engross.workflows.events import DeliverEvent
from engross.workflows.proof import SignCheckpoint, WriteEvidence
from engross.workflows.sweep import Sweep
from engross.workflows.templates import CommitTemplate, PreviewVersion

QUEUES = (CONTRACTS_QUEUE, PREVIEWS_QUEUE)

log = structlog.get_logger()


@asynccontextmanager
async def serve(
    settings: Settings,
    queues: Sequence[str] = QUEUES,
    *,
    renderer: Renderer | None = None,
    signer: Signer | None = None,
) -> AsyncIterator[Connection]:
    """Work on the queues for as long as the block lasts, then finish the steps in hand."""
    if signer and not settings.temporal_address:
        raise InvalidSettings(
            "The embedded stack has a worker of its own, which would not use your signer. "
            "Set ENGROSS_TEMPORAL_ADDRESS."
        )
    # Steps spend their threads waiting on the stores, so there must be one for each step under way.
    asyncio.get_running_loop().set_default_executor(ThreadPoolExecutor(8 * settings.render_processes + 16))
    async with AsyncExitStack() as stack:
        stores = stack.enter_context(closing(await asyncio.to_thread(Stores, settings)))
        connection = Connection(settings)
        stack.push_async_callback(connection.close)
        wiring = _Wiring(settings, stores, connection, stack)
        if CONTRACTS_QUEUE in queues:
            await wiring.contracts(renderer or wiring.renderer(), Signers(settings, signer))
            await wiring.events()
        if PREVIEWS_QUEUE in queues:
            await wiring.previews()
        if settings.monitor_address:
            await wiring.monitor(settings.monitor_address)
        yield connection


@dataclass
class _Wiring:
    """Each method starts one part, and leaves it to `stack` to stop it."""

    settings: Settings
    stores: Stores
    connection: Connection
    stack: AsyncExitStack

    def renderer(self) -> Renderer:
        """Its first child loads the PDF libraries while the rest of the worker starts."""
        renderer = ChildRenderer(self.settings, self.settings.render_processes)
        self.stack.push_async_callback(renderer.close)
        self.stack.callback(asyncio.create_task(renderer.warm_up()).cancel)
        return renderer

    async def contracts(self, renderer: Renderer, signers: Signers) -> None:
        stores = self.stores
        await asyncio.to_thread(signers.platform)  # Refuse to start with a key that cannot sign.
        await asyncio.to_thread(lambda: signers.check(stores.schools.all()))
        client = await self.connection.client()
        await schedule_sweep(client)
        files = RequestFiles(self.settings.home, required=is_embedded(self.settings))

        def signer_of(school: str) -> Signer:
            return signers.of(stores.schools.get(school))

        await self._poll(
            CONTRACTS_QUEUE,
            [IssueContract, CommitTemplate, WriteEvidence, SignCheckpoint, Sweep],
            Admitting(stores, signers, files, searchable=await register_search_attributes(client)),
            Issuing(renderer, signer_of, stores.progress, stores.blobs, stores.versions),
            Committing(stores),
            Attesting(stores, signers, files),
            Forgetting(stores, self.settings),
            Sweeping(stores, files),
            # Few enough that a backlog waits in Temporal, where priority and fairness apply. The SDK's five
            # pollers hold one each, and a step that finds none free goes the dearer way, through the queue.
            max_concurrent_activities=4 * self.settings.render_processes + 8,
        )

    async def events(self) -> None:
        """They have slots of their own, so that receivers which hang hold up no contract."""
        delivering = Delivering(self.stores.events, allow_private=self.settings.webhooks_allow_private)
        await self._poll(EVENTS_QUEUE, [DeliverEvent], delivering, max_concurrent_activities=100)
        dispatch = outbox.dispatch(await self.connection.client(), self.stores.events)
        self.stack.callback(asyncio.create_task(dispatch).cancel)

    async def previews(self) -> None:
        settings = self.settings
        children = Children(settings.preview_processes, settings.render_memory_mb, settings.render_seconds)
        self.stack.push_async_callback(children.close)
        await self._poll(
            PREVIEWS_QUEUE,
            [PreviewVersion],
            Previewing(self.stores, children),
            max_concurrent_activities=settings.preview_processes,
            # The cap above holds for one worker, and this rate for all. Eager activities would skip it.
            max_task_queue_activities_per_second=settings.previews_per_second,
            disable_eager_activity_execution=True,
            grace_seconds=0,  # A preview that is interrupted starts again, so it need hold up no exit.
        )

    async def monitor(self, address: str) -> None:
        from engross.runtime.monitor import Check, monitoring

        client = await self.connection.client()

        async def temporal() -> None:
            with reachable():
                await client.service_client.check_health()

        database = partial(asyncio.to_thread, self.stores.database.check)
        blobs = partial(asyncio.to_thread, self.stores.blobs.bucket.get, "readiness-check")
        checks: dict[str, Check] = {"temporal": temporal, "database": database, "blobs": blobs}
        await self.stack.enter_async_context(monitoring(address, checks))

    async def _poll(
        self, queue: str, workflows: list[type], *groups: object, grace_seconds: int = 15, **limits: Any
    ) -> None:
        """Every public method of each of `groups` is an activity."""
        worker = Worker(
            await self.connection.client(),
            task_queue=queue,
            workflows=workflows,
            activities=[getattr(group, name) for group in groups for name in dir(group) if name[0] != "_"],
            interceptors=[Guard()],
            # The sandbox guards only modules that it imports afresh for each run, which is slow. So it is
            # the tests that run every workflow in it.
            workflow_runner=UnsandboxedWorkflowRunner(),
            sticky_queue_schedule_to_start_timeout=timedelta(seconds=3),
            max_heartbeat_throttle_interval=timedelta(seconds=3),
            graceful_shutdown_timeout=timedelta(seconds=grace_seconds),
            **limits,
        )
        await self.stack.enter_async_context(worker)


async def _serve_until_signalled(queues: Sequence[str], as_json: bool) -> None:
    settings = Settings.load()
    logs.configure(settings)
    loop, stop = asyncio.get_running_loop(), asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    async with serve(settings, queues) as connection:
        gc.freeze()  # What has loaded stays, so the collector need not walk it again.
        ready = {"address": connection.address, "queues": list(queues)}
        log.info("worker ready", **ready)
        if as_json:
            print(json.dumps(ready), flush=True)
        await stop.wait()
        log.info("worker stopping")


def main() -> int:
    parser = argparse.ArgumentParser(
        description="Run an engross worker. Settings come from ENGROSS_* variables."
    )
    parser.add_argument("--queue", choices=QUEUES, help="serve only this queue")
    parser.add_argument("--json", action="store_true", help="print one JSON value when ready")
    options = parser.parse_args()
    try:
        uvloop.run(_serve_until_signalled([options.queue] if options.queue else QUEUES, options.json))
    except Exception as error:
        return report(error, as_json=options.json)
    return 0


if __name__ == "__main__":
    sys.exit(main())
