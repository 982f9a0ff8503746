"""The batches that this server process holds.

Only the view of a batch lives here. Its contracts are jobs like any other, so after a restart, or on
another server, uploading the same sheet finds them and does what is left.
"""

import asyncio
import secrets
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from engross.client.batches import Batch
from engross.schemas.base import now
from engross.schemas.errors import EngrossError, NotFound, TooManyRequests, shareable

MAX_PER_SCHOOL = 5


@dataclass
class OpenBatch:
    school: str
    filename: str
    batch: Batch
    run_id: str = field(default_factory=lambda: f"batch_{secrets.token_hex(8)}")
    uploaded_at: datetime = field(default_factory=now)
    state: Literal["checked", "running", "ended"] = "checked"
    error: EngrossError | None = None
    started: asyncio.Event = field(default_factory=asyncio.Event)

    def start(self) -> None:
        if self.state == "checked":
            self.state = "running"
            self.started.set()

    async def live(self, keep_seconds: float) -> None:
        """Wait to be started, run, and keep the results for a while."""
        try:
            await asyncio.wait_for(self.started.wait(), keep_seconds)
        except TimeoutError:
            return
        try:
            await self.batch.run()
        except Exception as error:
            self.error = shareable(error)
        await asyncio.to_thread(self.batch.items.drop_data)  # An erasure could not reach it here.
        self.state = "ended"
        await asyncio.sleep(keep_seconds)


class OpenBatches:
    def __init__(self, keep_seconds: float) -> None:
        self._keep_seconds = keep_seconds
        self._lives: dict[str, tuple[OpenBatch, asyncio.Task[None]]] = {}

    def of(self, school: str) -> list[OpenBatch]:
        """Newest first."""
        return [run for run, _ in reversed(self._lives.values()) if run.school == school]

    def require_room(self, school: str) -> None:
        if len(self.of(school)) >= MAX_PER_SCHOOL:
            raise TooManyRequests(f"Your school has {MAX_PER_SCHOOL} batches open. Close one first.")

    def add(self, school: str, filename: str, batch: Batch) -> OpenBatch:
        run = OpenBatch(school, filename, batch)
        life = asyncio.create_task(run.live(self._keep_seconds))
        life.add_done_callback(lambda _: self._lives.pop(run.run_id)[0].batch.close())
        self._lives[run.run_id] = run, life
        return run

    def get(self, school: str, run_id: str) -> OpenBatch:
        for run in self.of(school):
            if run.run_id == run_id:
                return run
        raise NotFound(
            "This server does not hold the batch: it was closed, an hour has passed, or the server is "
            "another one or was restarted. No contract is lost. Upload the same sheet again with the same "
            "term; what is signed already is found, and only the rest is issued."
        )

    async def end(self, run: OpenBatch) -> None:
        _, life = self._lives[run.run_id]
        life.cancel()
        await asyncio.wait([life])

    async def close(self) -> None:
        await asyncio.gather(*(self.end(run) for run, _ in self._lives.values()))
