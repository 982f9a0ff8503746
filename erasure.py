"""Erasing a contract's personal data, everywhere that engross has put it.

1. The records, in one transaction that also notes what is left to do (`storage/erasure.py`).
2. The blob store, with every version of each object, and the messages that were saved in the home.
3. What deleted rows have left in SQLite's file (`storage/scrubbing.py`).
4. Temporal's history (`temporal/erasure.py`), and the embedded server's file.

The client that erases takes all four steps. Whatever stops it after the first, the sweep takes the rest.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Sequence

from filelock import AsyncFileLock
from temporalio.client import Client

from engross.parties.mail import delete_saved
from engross.schemas.contracts import Caller
from engross.schemas.errors import Unavailable
from engross.schemas.runs import Run, workflow_id
from engross.settings import Settings
from engross.storage.erasure import PendingErasure
from engross.storage.scrubbing import scrub
from engross.storage.stores import Stores
from engross.temporal.erasure import delete_runs

type Connect = Callable[[], Awaitable[Client]]

_PATIENCE_SECONDS = 120.0
"""A cluster with default settings deletes a run only some tens of seconds after it has closed."""
_PAUSE_SECONDS = 0.5


async def erase(caller: Caller, key: str, stores: Stores, settings: Settings, temporal: Connect) -> str:
    """Erase a job and those that it replaced. Returns its id once all is gone."""
    erasures = await stores.run(stores.erasures.record, caller, key)
    job_id, settled = erasures[-1].job_id, [each.job_id for each in erasures if each.is_settled]
    try:
        if await stores.run(any, map(stores.blobs.lacks_all_released, settled)):
            raise Unavailable("This blob store does not hold its files. Check ENGROSS_BLOB_URL.")
        if await finish(erasures, stores, settings, temporal, _PATIENCE_SECONDS) < len(erasures):
            raise Unavailable("Temporal or the blob store is still deleting.")
    except Unavailable as error:
        raise Unavailable(
            f"Job {job_id} is erased from the records, but not yet everywhere. {error} "
            "A worker's sweep will finish the erasure, and so will erasing it again."
        ) from None
    return job_id


async def finish(
    erasures: Sequence[PendingErasure], stores: Stores, settings: Settings, temporal: Connect, seconds: float
) -> int:
    """Steps 2 to 4, waiting up to `seconds` for each. Returns how many of the erasures are done."""

    async def purge(erasure: PendingErasure) -> bool:
        await stores.run(delete_saved, settings, erasure.job_id)
        return await stores.run(stores.blobs.purge, erasure.job_id, upload_may_land=not erasure.is_settled)

    async def forget_runs(erasure: PendingErasure) -> bool:
        return await delete_runs(client, workflow_id(erasure.school, erasure.key), runs[erasure])

    purged = await _repeat(purge, erasures, seconds)
    await stores.run(stores.erasures.scrub)
    runs: dict[PendingErasure, list[Run]] = {
        each: await stores.run(stores.erasures.runs, each) for each in purged
    }
    client = await temporal()
    if not settings.temporal_file.exists():
        done = await _repeat(forget_runs, purged, seconds)
    else:
        # Rewriting the embedded server's file stops its writes, which could cut another's deletion short.
        async with AsyncFileLock(settings.home / "erasure.lock"):
            done = await _repeat(forget_runs, purged, seconds)
            await asyncio.sleep(_PAUSE_SECONDS)  # It removes a run's events just after the run itself.
            await stores.run(scrub, settings.temporal_file)
    for erasure in done:
        await stores.run(stores.erasures.close, erasure, runs[erasure])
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
