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
from temporalio.worker import Interceptor, UnsandboxedWorkflowRunner, Worker

from engross.activities.batches import BatchActivities
from engross.activities.contracts import ContractActivities
from engross.activities.erasure import ErasureActivities
from engross.activities.events import EventActivities
from engross.activities.evidence import EvidenceActivities
from engross.activities.lanes import GroupLane, Lane
from engross.activities.ownership import OwnershipActivities
from engross.activities.parties import MailActivities, PartyActivities
from engross.activities.previews import PreviewActivities
from engross.activities.sweep import SweepActivities
from engross.activities.templates import TemplateActivities
from engross.embedded.membership import is_embedded
from engross.embedded.request_files import RequestFiles
from engross.parties.mail import Mailer
from engross.processes.pool import ProcessPool
from engross.processes.renderer import ChildRenderer, Measured, Rendered, Renderer, Source
from engross.schemas.batches import GROUPS_QUEUE
from engross.schemas.errors import InvalidSettings
from engross.schemas.events import EVENTS_QUEUE
from engross.schemas.parties import PARTIES_QUEUE
from engross.schemas.runs import CONTRACTS_QUEUE, PREVIEWS_QUEUE
from engross.settings import Settings
from engross.signers import Signer, Signers
from engross.storage.stores import Stores
from engross.telemetry import logs
from engross.telemetry.reporting import report
from engross.temporal.client import reachable, register_search_attributes
from engross.temporal.connection import Connection
from engross.temporal.events import dispatch
from engross.temporal.interceptors import WorkerInterceptor
from engross.temporal.parties import wake_overdue
from engross.temporal.sweep import schedule_sweep
from engross.workflows import (
    batches,
    contracts,
    events,
    evidence,
    ownership,
    parties,
    previews,
    sweep,
    templates,
)
from engross.workflows.steps import Activity

__all__ = ["ChildRenderer", "Measured", "Rendered", "Renderer", "Signer", "Source", "serve"]

QUEUES = (CONTRACTS_QUEUE, PREVIEWS_QUEUE)
_PREVIEW_NICENESS, _GROUP_NICENESS = 5, 10
"""On a busy machine their processes give way to those of single contracts, for which someone is waiting."""

log = structlog.get_logger()


@asynccontextmanager
async def serve(
    settings: Settings,
    queues: Sequence[str] = QUEUES,
    *,
    renderer: Renderer | None = None,
    signer: Signer | None = None,
    interceptors: Sequence[Interceptor] = (),
) -> AsyncIterator[Connection]:
    """Work on the queues for as long as the block lasts, then finish the steps in hand."""
    if signer and not settings.temporal_address:
        raise InvalidSettings(
            "The embedded stack has a worker of its own, which would not use your signer. "
            "Set ENGROSS_TEMPORAL_ADDRESS."
        )
    async with AsyncExitStack() as stack:
        stores = stack.enter_context(closing(await asyncio.to_thread(Stores, settings)))
        connection = Connection(settings)
        stack.push_async_callback(connection.close)
        wiring = _Wiring(settings, stores, connection, stack, interceptors)
        if CONTRACTS_QUEUE in queues:
            signers = Signers(settings, signer)
            issuing = ContractActivities(stores, signers, *wiring.lanes(renderer))
            await wiring.contracts(issuing, signers)
            await wiring.groups(issuing, signers)
            await wiring.parties(signers)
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
    interceptors: Sequence[Interceptor]

    def lanes(self, renderer: Renderer | None) -> tuple[Lane, Lane]:
        """For single contracts, and for groups. Processes start when they are first needed."""
        settings, width = self.settings, self.settings.render_processes
        alone, in_groups = ChildRenderer(settings, width), ChildRenderer(settings, width, _GROUP_NICENESS)
        signing = ProcessPool(width, settings.render_memory_mb, settings.render_seconds, _GROUP_NICENESS)
        for pool in (alone, in_groups, signing):
            self.stack.push_async_callback(pool.close)
        if renderer is None:  # Its first child loads the PDF libraries while the rest of the worker starts.
            self.stack.callback(asyncio.create_task(alone.warm_up()).cancel)
        return Lane(self.stores, renderer or alone), GroupLane(
            self.stores, renderer or in_groups, signing, width
        )

    async def contracts(self, issuing: ContractActivities, signers: Signers) -> None:
        stores = self.stores
        await asyncio.to_thread(signers.platform)  # Refuse to start with a key that cannot sign.
        await asyncio.to_thread(lambda: signers.check(stores.schools.all()))
        client = await self.connection.client()
        await schedule_sweep(client)
        files = RequestFiles(self.settings.home, required=is_embedded(self.settings))

        searchable = await register_search_attributes(client)
        owning = OwnershipActivities(stores, signers, files, searchable=searchable)
        signing, sweeping = EvidenceActivities(stores, signers, files), SweepActivities(stores, files)
        await self._poll(
            CONTRACTS_QUEUE,
            [
                contracts.IssueContract,
                templates.CommitTemplate,
                evidence.WriteEvidence,
                evidence.SignCheckpoint,
                sweep.Sweep,
            ],
            [
                ownership.admit.served_by(owning.admit),
                ownership.follow.served_by(owning.follow),
                ownership.end.served_by(owning.end),
                contracts.render.served_by(issuing.render),
                contracts.measure.served_by(issuing.measure),
                contracts.sign.served_by(issuing.sign),
                contracts.audit.served_by(issuing.audit),
                templates.commit_version.served_by(TemplateActivities(stores).commit_version),
                evidence.write_bundle.served_by(signing.write_bundle),
                evidence.sign_checkpoint.served_by(signing.sign_checkpoint),
                sweep.resume_jobs.served_by(sweeping.resume_jobs),
                sweep.resume_events.served_by(sweeping.resume_events),
                sweep.start_previews.served_by(sweeping.start_previews),
                sweep.apply_retention.served_by(sweeping.apply_retention),
                sweep.delete_unused_blobs.served_by(sweeping.delete_unused_blobs),
                sweep.sign_due_checkpoints.served_by(signing.sign_due_checkpoints),
                sweep.finish_erasures.served_by(ErasureActivities(stores, self.settings).finish_erasures),
            ],
            # Few enough that a backlog waits in Temporal, where priority and fairness apply. The SDK's five
            # pollers hold one each, and a step that finds none free goes the dearer way, through the queue.
            max_concurrent_activities=4 * self.settings.render_processes + 8,
        )

    async def groups(self, issuing: ContractActivities, signers: Signers) -> None:
        """They have slots of their own, so that a batch holds up no single contract."""
        feeding = BatchActivities(self.stores, signers)
        await self._poll(
            GROUPS_QUEUE,
            [batches.IssueBatch, batches.IssueGroup],
            [
                batches.plan_batch.served_by(feeding.plan_batch),
                batches.stop_batch.served_by(feeding.stop_batch),
                batches.admit_group.served_by(feeding.admit_group),
                batches.render_group.served_by(issuing.render_group),
                batches.measure_group.served_by(issuing.measure_group),
                batches.sign_group.served_by(issuing.sign_group),
                batches.audit_group.served_by(issuing.audit_group),
                batches.disband_group.served_by(feeding.disband_group),
            ],
            # Each step uses every core. The rest wait in Temporal, where schools take turns.
            max_concurrent_activities=4,
        )

    async def parties(self, signers: Signers) -> None:
        """They have a queue of their own, so that runs which wait for weeks do not fill the cache."""
        settings = self.settings
        pool = ProcessPool(1, settings.render_memory_mb, settings.render_seconds)
        self.stack.push_async_callback(pool.close)
        collecting = PartyActivities(self.stores, settings, signers, pool)
        await self._poll(
            PARTIES_QUEUE,
            [parties.CollectSignatures],
            [
                parties.review.served_by(collecting.review),
                parties.invite.served_by(collecting.invite),
                parties.seal.served_by(collecting.seal),
                parties.audit.served_by(collecting.audit),
            ],
            max_concurrent_activities=2 * settings.render_processes + 6,
            max_cached_workflows=64,
        )
        waking = asyncio.create_task(wake_overdue(await self.connection.client(), self.stores))
        self.stack.callback(waking.cancel)

    async def events(self) -> None:
        """They have slots of their own, so that receivers which hang hold up no contract."""
        sending = EventActivities(self.stores, allow_private=self.settings.webhooks_allow_private)
        mailer = Mailer(self.settings, may_save=is_embedded(self.settings) or not self.settings.production)
        activities = [
            events.deliver.served_by(sending.deliver),
            events.give_up.served_by(sending.give_up),
            parties.send_mail.served_by(MailActivities(self.stores, self.settings, mailer).send_mail),
        ]
        await self._poll(EVENTS_QUEUE, [events.DeliverEvent], activities, max_concurrent_activities=100)
        dispatching = asyncio.create_task(dispatch(await self.connection.client(), self.stores))
        self.stack.callback(dispatching.cancel)

    async def previews(self) -> None:
        settings = self.settings
        pool = ProcessPool(
            settings.preview_processes, settings.render_memory_mb, settings.render_seconds, _PREVIEW_NICENESS
        )
        self.stack.push_async_callback(pool.close)
        drawing = PreviewActivities(self.stores, pool)
        await self._poll(
            PREVIEWS_QUEUE,
            [previews.PreviewVersion],
            [
                previews.draw_preview.served_by(drawing.draw_preview),
                previews.leave_blank.served_by(drawing.leave_blank),
            ],
            max_concurrent_activities=settings.preview_processes,
            # The cap above holds for one worker, and this rate for all. Eager activities would skip it.
            max_task_queue_activities_per_second=settings.previews_per_second,
            disable_eager_activity_execution=True,
            grace_seconds=0,  # A preview that is interrupted starts again, so it need hold up no exit.
        )

    async def monitor(self, address: str) -> None:
        from engross.telemetry.monitor import Check, monitoring

        client = await self.connection.client()

        async def temporal() -> None:
            with reachable():
                await client.service_client.check_health()

        database = partial(self.stores.run, self.stores.database.check)
        blobs = partial(self.stores.run, self.stores.blobs.bucket.get, "readiness-check")
        checks: dict[str, Check] = {"temporal": temporal, "database": database, "blobs": blobs}
        await self.stack.enter_async_context(monitoring(address, checks))

    async def _poll(
        self,
        queue: str,
        workflows: list[type],
        activities: list[Activity],
        grace_seconds: int = 15,
        **limits: Any,
    ) -> None:
        worker = Worker(
            await self.connection.client(),
            task_queue=queue,
            workflows=workflows,
            activities=activities,
            interceptors=[*self.interceptors, WorkerInterceptor()],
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
