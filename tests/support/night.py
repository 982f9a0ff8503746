"""A bad night for two worker processes on PostgreSQL and MinIO, and the count in the morning.

The short run in tests/operations and the long one in benchmarks/ are both made of these parts.
"""

import asyncio
import multiprocessing
import random
import resource
import shutil
from collections import Counter, defaultdict
from contextlib import asynccontextmanager, suppress
from datetime import timedelta
from itertools import pairwise
from typing import NamedTuple

import psutil
from sqlmodel import col, func, select

from engross.schemas.digests import digest_of
from engross.schemas.errors import Unavailable
from engross.schemas.jobs import UNFINISHED, JobFilter
from engross.storage.tables import JobRow
from support import doomed
from support.runs import reset_to_start
from support.site import AGREEMENT, SCHOOL, eventually, sample
from support.templates import courses

KINDS = ("typed", "bare", "faulty")
"""Sent by the typed client, by a bare one, or on a template version that cannot be signed."""
WINDOW = 80
"""How many jobs the steady load keeps unfinished."""
PATIENCE = 240


class Note(NamedTuple):
    at: float
    key: str
    point: str
    fate: str
    """A step is `taken` up. A point is `passed`, or its worker is `killed` there."""

    @property
    def step(self):
        return self.point.partition("-")[0]


class Morning(NamedTuple):
    accepted: int
    failed: Counter
    """By error code, before the replay."""
    lost: int
    doubled: int
    open_attempts: int
    audit_passes: bool


class Night:
    def __init__(self, site, folder, seed):
        self.site, self.folder, self.random = site, folder, random.Random(seed)
        self.kinds = {}
        """Of each accepted job, by its key."""
        self.workers = []
        self._sent = self._kills = 0
        # Forked from a process that has done the imports, which are most of what a start costs.
        self._processes = multiprocessing.get_context("forkserver")
        self._processes.set_forkserver_preload(["engross.worker", "engross.storage.blobs.s3", "psycopg"])

    @asynccontextmanager
    async def running(self):
        """Keep two workers going, as a supervisor would."""
        (self.folder / "traps").mkdir()
        (self.folder / "journal").touch()
        faulty = shutil.copytree(AGREEMENT, self.folder / "faulty")
        (faulty / "body.md").write_text("There is nowhere to sign for {{ student }}.")
        self._faulty = (await self.site.engross.templates.store(faulty)).reference
        self.workers = [self._start_worker() for _ in range(2)]
        supervisor = asyncio.create_task(self._supervise())
        try:
            yield self
        finally:
            supervisor.cancel()
            for process in self.workers:
                process.kill()
                process.join()

    async def submit(self, kind="typed", **changes):
        """A caller that meets an outage sends the same request again."""
        self._sent += 1
        key = f"night-{self._sent}"
        data = sample(reference=key, **changes)

        async def is_accepted():
            with suppress(Unavailable):
                if kind == "bare":
                    return await self.site.start_bare(key, data)
                template = self._faulty if kind == "faulty" else "agreement"
                return await self.site.contracts.submit(template, data, key=key)

        await eventually(is_accepted, PATIENCE)
        self.kinds[key] = kind
        return key

    async def load_until(self, count):
        """Send a mix of jobs until `count` are accepted."""
        while len(self.kinds) < count:
            room = min(WINDOW - await self._unfinished(), count - len(self.kinds), 8)
            kinds = self.random.choices(KINDS, weights=(88, 10, 2), k=max(room, 0))
            await asyncio.gather(*map(self.submit, kinds), asyncio.sleep(0.1))

    async def rehearse(self):
        """Run one job of each kind. Returns every point that they pass, with a kind that passes it."""
        for kind in KINDS:
            await self.submit(kind)
        await self.settle()
        return {note.point: self.kinds[note.key] for note in reversed(self.notes()) if note.fate == "passed"}

    async def kill_at(self, point, kind):
        """Waits until the last victim has been replaced, so that there is always a worker to resume on."""

        async def both_are_ready():
            return self.log().count("worker ready") >= 2 + self._kills

        await eventually(both_are_ready, PATIENCE)
        self._kills += 1
        trap = self.folder / "traps" / point
        trap.touch()
        await self.submit(kind)

        async def is_sprung():
            return not trap.exists()

        await eventually(is_sprung, PATIENCE)

    async def every_other_fault(self, temporal, postgres, minio, outage_seconds):
        await self._exhaust_memory()
        await reset_to_start(self.site, f"contract/{SCHOOL}/{await self.submit()}")
        await self._take_away(minio, outage_seconds, "The blob store at")
        await self._take_away(postgres, outage_seconds, "The database at")
        await self._take_away(temporal, 1, "")

    async def _take_away(self, server, seconds, sign):
        """Stop a server under jobs in progress, for `seconds` and until the workers log `sign`."""
        seen = len(self.log())
        async with self._workers_paused():
            for kind in KINDS:
                await self.submit(kind)
            await asyncio.to_thread(server.stop)

        async def is_noticed():
            return sign in self.log()[seen:]

        try:
            await asyncio.gather(asyncio.sleep(seconds), eventually(is_noticed, PATIENCE))
        finally:
            await asyncio.to_thread(server.start)

    async def _exhaust_memory(self):
        """Leave the rendering processes no room to grow, and send long contracts until a render runs out."""

        def children():
            return [child for each in self.workers for child in psutil.Process(each.pid).children()]

        async def has_run_out():
            await self.site.contracts.wait(await self.submit())  # So that there is a process to cap.
            for child in children():
                with suppress(psutil.NoSuchProcess):
                    child.rlimit(resource.RLIMIT_AS, (child.memory_info().vms,) * 2)
            job = await self.site.contracts.wait(await self.submit(courses=courses(5000)))
            for child in children():  # One that has drawn a long contract has room to spare.
                with suppress(psutil.NoSuchProcess):
                    child.kill()
            # A library that aborts instead of raising MemoryError makes it an InternalError, and a retry.
            return {attempt.outcome for attempt in job.attempts} & {"LimitExceeded", "InternalError"}

        await eventually(has_run_out, PATIENCE)

    async def settle(self):
        """Wait, and start nothing: every run must end by itself."""

        async def is_quiet():
            await asyncio.sleep(0.25)
            running = "WorkflowType = 'IssueContract' AND ExecutionStatus = 'Running'"
            if await self._unfinished() or (await self.site.bare.count_workflows(running)).count:
                return False
            return len(await self._jobs()) == len(self.kinds)

        await eventually(is_quiet, PATIENCE)

    async def morning(self):
        """Replay what failed, then count what is really in the blob store and the audit chain."""
        await self.settle()
        failed = Counter(job.error.code for job in await self._jobs() if job.error)
        await self.site.engross.operations.replay(JobFilter(), to_version="published")
        await self.settle()
        jobs = await self._jobs()
        while self.site.stores.blobs.sweep(grace=timedelta()):
            pass
        pdfs = {digest_of(pdf) for pdf in self.site.signed_pdfs()}
        releases = Counter(entry["key"] for entry in self.site.entries("contract.signed"))
        kept = {job.key for job in jobs if job.signed_digest in pdfs and releases[job.key]}
        strays = pdfs - {job.signed_digest for job in jobs}
        return Morning(
            accepted=len(self.kinds),
            failed=failed,
            lost=len(self.kinds.keys() - kept),
            doubled=releases.total() - len(releases) + len(strays),
            open_attempts=sum(attempt.outcome is None for job in jobs for attempt in job.attempts),
            audit_passes=(await self.site.cli("audit", "verify")).code == 0,
        )

    def notes(self):
        lines = (self.folder / "journal").read_text().splitlines()
        return [Note(float(at), *rest) for at, *rest in map(str.split, lines)]

    def pauses(self):
        """Each pair of one job's consecutive notes."""
        by_key = defaultdict(list)
        for note in self.notes():
            by_key[note.key].append(note)
        return [pair for notes in by_key.values() for pair in pairwise(notes)]

    def log(self):
        return (self.folder / "workers.log").read_text()

    async def _jobs(self):
        return [job async for job in self.site.engross.operations.select(JobFilter())]

    async def _unfinished(self):
        def count():
            with self.site.stores.database.read() as connection:
                return connection.scalar(select(func.count()).where(col(JobRow.status).in_(UNFINISHED)))

        return await asyncio.to_thread(count)

    def _start_worker(self):
        environment = self.site.environment | {"ENGROSS_RENDER_PROCESSES": "1"}
        process = self._processes.Process(target=doomed.work, args=(self.folder, environment))
        process.start()
        return process

    async def _supervise(self):
        while True:
            self.workers = [each if each.is_alive() else self._start_worker() for each in self.workers]
            await asyncio.sleep(0.05)

    @asynccontextmanager
    async def _workers_paused(self):
        processes = [psutil.Process(process.pid) for process in self.workers]
        for process in processes:
            process.suspend()
        try:
            yield
        finally:
            for process in processes:
                process.resume()
