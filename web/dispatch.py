"""Starting workflows after the answer has gone out, so that a slow or absent Temporal delays nobody.

Nothing depends on this queue. A job or batch is recorded before it gets here, and the sweep starts any
that is dropped, by a full queue or by the end of the process.
"""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial

import structlog

from engross.client import Engross
from engross.schemas.batches import BatchRecord
from engross.schemas.errors import Unavailable, shareable
from engross.schemas.jobs import Job

_ROOM = 10_000
_AT_ONCE = 4
_RETRY_SECONDS = 1

log = structlog.get_logger()


type _Start = Callable[[], Awaitable[None]]


class Dispatcher:
    def __init__(self, engross: Engross) -> None:
        self._engross = engross
        self._waiting: asyncio.Queue[tuple[str, str, _Start]] = asyncio.Queue(_ROOM)

    def add(self, job: Job) -> None:
        contracts, job_id = self._engross.acting(job.school).contracts, job.job_id

        async def start() -> None:
            await contracts.start(await contracts.status(job_id))

        if not job.finished:
            self._put("job", job_id, start)

    def add_batch(self, batch: BatchRecord) -> None:
        batches = self._engross.acting(batch.school).batches
        self._put("batch", batch.batch_id, partial(batches.start, batch.batch_id))

    async def run(self) -> None:
        await asyncio.gather(*(self._work() for _ in range(_AT_ONCE)))

    def _put(self, kind: str, its_id: str, start: _Start) -> None:
        with suppress(asyncio.QueueFull):
            self._waiting.put_nowait((kind, its_id, start))

    async def _work(self) -> None:
        while True:
            kind, its_id, start = await self._waiting.get()
            its_log = log.bind(**{f"{kind}_id": its_id})
            try:
                await _keep_trying(start, partial(its_log.warning, f"accepted {kind} is waiting"))
            except Exception as error:
                its_log.error(f"{kind} left to the sweep", error=str(shareable(error)))


async def _keep_trying(start: _Start, warn: Callable[..., object]) -> None:
    is_logged = False
    while True:
        try:
            return await start()
        except Unavailable as error:
            if not is_logged:
                warn(reason=str(error))
            is_logged = True
            await asyncio.sleep(_RETRY_SECONDS)
