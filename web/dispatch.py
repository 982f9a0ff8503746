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
        self._waiting: asyncio.Queue[tuple[str, str]] = asyncio.Queue(_ROOM)

    def add(self, job: Job) -> None:
        if not job.finished:
            with suppress(asyncio.QueueFull):
                self._waiting.put_nowait((job.school, job.job_id))

    async def run(self) -> None:
        await asyncio.gather(*(self._work() for _ in range(_AT_ONCE)))

    async def _work(self) -> None:
        while True:
            school, job_id = await self._waiting.get()
            try:
                await self._start(school, job_id)
            except Exception as error:
                log.error("job left to the sweep", job_id=job_id, error=str(shareable(error)))

    async def _start(self, school: str, job_id: str) -> None:
        contracts, is_logged = self._engross.acting(school).contracts, False
        while True:
            try:
                return await contracts.start(await contracts.status(job_id))
            except Unavailable as error:
                if not is_logged:
                    log.warning("accepted job is waiting", job_id=job_id, reason=str(error))
                is_logged = True
                await asyncio.sleep(_RETRY_SECONDS)
