"""Taking a checked batch to its end, a bounded number of contracts at a time."""

import asyncio
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from engross.batches.items import Item, Items, as_recorded, conflicting, ended
from engross.batches.output import pdf_name
from engross.downloads import save_contract
from engross.schemas import data
from engross.schemas.batches import Outcome
from engross.schemas.digests import digest_of
from engross.schemas.errors import ContentLost, KeyConflict, NotAllowed, NotFound, Unavailable
from engross.schemas.jobs import Job
from engross.schemas.templates import Version

WINDOW = 64
"""Contracts under way at once: enough to feed many workers, and few enough that Ctrl-C stops a batch."""
OUTAGE_SECONDS = 120
"""How long a batch that has got going waits for a service that is down."""


class Contracts(Protocol):
    """The calls of the typed client that a batch makes."""

    async def admit(self, template: str, data: data.Data, *, key: str, occurrence: int | None) -> Job: ...
    async def start(self, job: Job, *, bulk: bool) -> None: ...
    async def wait(self, key: str) -> Job: ...
    async def status(self, key: str) -> Job: ...
    async def download(self, key: str) -> bytes: ...


class Runner:
    def __init__(self, contracts: Contracts, version: Version, items: Items, folder: Path | None) -> None:
        self._contracts = contracts
        self._version = version
        self._items = items
        self._folder = folder
        self._has_got_going = False

    async def run(self) -> None:
        states = "pending", "signed", "void"
        left = (pair for pair in enumerate(self._items) if pair[1].outcome.state in states)
        try:
            async with asyncio.TaskGroup() as lanes:
                for _ in range(WINDOW):
                    lanes.create_task(self._work_through(left))
        except ExceptionGroup as errors:
            raise errors.exceptions[0] from None

    async def _work_through(self, left: Iterator[tuple[int, Item]]) -> None:
        for index, item in left:
            down_since = None
            while True:
                try:
                    await self._finish(index, item)
                    break
                except Unavailable:  # Every step is safe to repeat.
                    down_since = down_since or time.monotonic()
                    if not self._has_got_going or time.monotonic() - down_since > OUTAGE_SECONDS:
                        raise
                    await asyncio.sleep(2)

    async def _finish(self, index: int, item: Item) -> None:
        outcome = item.outcome
        job = await self._job_of(item)
        if item.data is not None and job.input_digest != digest_of(data.serialize(item.data)):
            self._items.update(index, conflicting(outcome, job))
            return
        if not job.finished:
            self._items.update(index, as_recorded(outcome, job))
            await self._contracts.start(job, bulk=True)
            self._has_got_going = True
            job = await self._contracts.wait(job.job_id)
        withdrawn = list(item.withdrawn)
        while job.superseded_by:  # Since the check.
            withdrawn.append(job)
            job = await self._contracts.status(job.superseded_by)
        outcome = as_recorded(outcome, job)
        self._items.update(index, await self._deliver(outcome, job) if outcome.state == "signed" else outcome)
        if self._folder:
            for old in withdrawn:
                await asyncio.to_thread(_remove, self._folder / pdf_name(outcome.name, old), old)

    async def _job_of(self, item: Item) -> Job:
        key = item.outcome.key or ""
        if item.data is not None:
            # Another run of the batch may have taken the key since the check.
            with suppress(KeyConflict):
                return await self._contracts.admit(
                    self._version.reference, item.data, key=key, occurrence=item.occurrence
                )
        return await self._contracts.status(key)

    async def _deliver(self, outcome: Outcome, job: Job) -> Outcome:
        name = pdf_name(outcome.name, job)
        path = self._folder and self._folder / name
        if path and await asyncio.to_thread(_digest_of_file, path) != job.signed_digest:
            try:
                pdf = await self._contracts.download(job.job_id)
                await asyncio.to_thread(save_contract, path, pdf)
            except (NotFound, NotAllowed) as error:  # It is past retention, or another file is in its place.
                return ended(outcome, "signed", None, str(error))
            except ContentLost as error:
                return ended(outcome, "failed", error.code, str(error))
        return outcome.model_copy(update={"file": name})


def _digest_of_file(path: Path) -> str | None:
    return digest_of(path.read_bytes()) if path.is_file() else None


def _remove(path: Path, job: Job) -> None:
    """Only the very file that a run wrote. One that another party has signed since is kept."""
    if _digest_of_file(path) == job.signed_digest:
        path.unlink(missing_ok=True)
