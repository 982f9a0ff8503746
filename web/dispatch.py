"""Starting workflows after the answer has gone out, so that a slow or absent Temporal delays nobody.

Nothing depends on this queue. A job is recorded before it gets here, and the sweep starts any that
is dropped, by a full queue or by the end of the process.
"""

import asyncio
from contextlib import suppress

import structlog

from engross.client import Engross
from engross.schemas.errors import Unavailable, shareable
from engross.schemas.jobs import Job

_ROOM = 10_000
_AT_ONCE = 4
_RETRY_SECONDS = 1

log = structlog.get_logger()


class Dispatcher:
    def __init__(self, engross: Engross) -> None:
        self._engross = engross
        self._waiting: asyncio.Queue[Job] = asyncio.Queue(_ROOM)
        self._stalled = False

    def add(self, job: Job) -> None:
        with suppress(asyncio.QueueFull):
            self._waiting.put_nowait(job)

    async def run(self) -> None:
        await asyncio.gather(*(self._work() for _ in range(_AT_ONCE)))

    async def _work(self) -> None:
        while True:
            job = await self._waiting.get()
            try:
                await self._start(job)
            except Exception as error:
                log.error("job left to the sweep", job_id=job.job_id, error=str(shareable(error)))

    async def _start(self, job: Job) -> None:
        contracts = self._engross.acting(job.school).contracts
        while True:
            try:
                await contracts.start(await contracts.status(job.job_id) if self._stalled else job)
            except Unavailable as error:
                if not self._stalled:
                    log.warning("accepted jobs are waiting", reason=str(error))
                self._stalled = True
                await asyncio.sleep(_RETRY_SECONDS)
            else:
                self._stalled &= not self._waiting.empty()
                return
