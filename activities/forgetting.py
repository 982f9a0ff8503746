"""Retention, and the part of an erasure that lies outside the records.

The client that erases a contract finishes the work itself. If it cannot, the sweep does.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

from filelock import AsyncFileLock
from temporalio import activity
from temporalio.client import Client

from engross.runtime import histories
from engross.schemas.steps import Run, workflow_id
from engross.settings import Settings
from engross.storage.erasures import PendingErasure
from engross.storage.scrubbing import scrub
from engross.storage.stores import Stores

EXPIRIES_PER_SWEEP = 1000
_ERASURES_PER_SWEEP = 50
_SWEEP_PATIENCE_SECONDS = 15
_PAUSE_SECONDS = 0.5


class Forgetting:
    def __init__(self, stores: Stores, settings: Settings) -> None:
        self._stores = stores
        self._settings = settings

    @activity.defn
    async def apply_retention(self) -> int:
        stores = self._stores
        return await asyncio.to_thread(
            lambda: stores.retention.apply(stores.schools.all(), EXPIRIES_PER_SWEEP)
        )

    @activity.defn
    async def finish_erasures(self) -> int:
        async def temporal() -> Client:
            return activity.client()

        due = await asyncio.to_thread(self._stores.erasures.due, _ERASURES_PER_SWEEP)
        return (
            await finish(due, self._stores, self._settings, temporal, _SWEEP_PATIENCE_SECONDS) if due else 0
        )


async def finish(
    erasures: Sequence[PendingErasure],
    stores: Stores,
    settings: Settings,
    temporal: Callable[[], Awaitable[Client]],
    seconds: float,
) -> int:
    """Clear the blob store, SQLite's files and Temporal, waiting up to `seconds` for each.

    Returns how many of the erasures are done.
    """

    async def purge(erasure: PendingErasure) -> bool:
        return await asyncio.to_thread(
            stores.blobs.purge, erasure.job_id, upload_may_land=not erasure.is_settled
        )

    async def delete_runs(erasure: PendingErasure) -> bool:
        return await histories.delete_runs(client, workflow_id(erasure.school, erasure.key), runs[erasure])

    purged = await _repeat(purge, erasures, seconds)
    await asyncio.to_thread(stores.erasures.scrub)
    runs: dict[PendingErasure, list[Run]] = {
        each: await asyncio.to_thread(stores.erasures.runs, each) for each in purged
    }
    client = await temporal()
    if not settings.temporal_file.exists():
        done = await _repeat(delete_runs, purged, seconds)
    else:
        # Rewriting the embedded server's file stops its writes, which could cut another's deletion short.
        async with AsyncFileLock(settings.home / "erasure.lock"):
            done = await _repeat(delete_runs, purged, seconds)
            await asyncio.sleep(_PAUSE_SECONDS)  # It removes a run's events just after the run itself.
            await asyncio.to_thread(scrub, settings.temporal_file)
    for erasure in done:
        await asyncio.to_thread(stores.erasures.close, erasure, runs[erasure])
    return len(done)


async def _repeat(
    work: Callable[[PendingErasure], Awaitable[bool]], erasures: Sequence[PendingErasure], seconds: float
) -> list[PendingErasure]:
    """Those for which `work` came true within `seconds`."""
    left, deadline = erasures, time.monotonic() + seconds
    while True:
        left = [each for each in left if not await work(each)]
        if not left or time.monotonic() > deadline:
            return [each for each in erasures if each not in left]
        await asyncio.sleep(_PAUSE_SECONDS)
