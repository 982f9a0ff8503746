"""A bad night for two worker processes on PostgreSQL and MinIO, and the count in the morning.

The short run in tests/operations and the long one in benchmarks/ are both made of these parts.
"""

import asyncio
import json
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

from engross.schemas.batches import BatchOptions
from engross.schemas.digests import digest_of
from engross.schemas.errors import NotFound, Unavailable
from engross.schemas.jobs import UNFINISHED, JobFilter
from engross.storage.tables import JobRow
from support import doomed
from support.runs import reset_to_start
from support.site import AGREEMENT, SCHOOL, eventually, sample
from support.templates import courses
from support.troubles import RARE

KINDS = ("typed", "bare", "faulty", "group", "faulty group")
"""Sent by the typed client, by a bare one, or as a sheet. A faulty one's version cannot be signed."""
GROUP = 6
WINDOW = 80
"""How many jobs the steady load keeps unfinished."""
PATIENCE = 240
BY_REFERENCE = BatchOptions(key_column="reference")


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
        self.unsigned = {}
        """The status of each job that must end without a contract."""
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
        if kind.endswith("group"):
            return await self._submit_sheet(self._faulty if "faulty" in kind else "agreement", [{}] * GROUP)
        key = self._new_key()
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

    async def _submit_sheet(self, template, changes):
        """Returns its jobs' keys."""
        rows = [sample(reference=self._new_key(), **each) for each in changes]
        sheet = self.folder / f"{rows[0]['reference']}.jsonl"
        sheet.write_text("\n".join(map(json.dumps, rows)))
        batches = self.site.engross.batches

        async def accepted():
            with suppress(Unavailable), await batches.check(template, sheet, BY_REFERENCE) as batch:
                await batches.resume((await batch.save()).batch_id)
                return [outcome.key for outcome in batch.outcomes()]

        keys = await eventually(accepted, PATIENCE)
        self.kinds |= dict.fromkeys(keys, "group")
        return keys

    def _new_key(self):
        self._sent += 1
        return f"night-{self._sent}"

    async def _trouble_a_group(self):
        """With a poisonous row and a long one, it meets a racer, a cancel, an erasure and a reset."""
        site, odd = self.site, [{"student": RARE}, {"courses": courses(2000)}]
        poisonous, _, raced, cancelled, erased, *_ = await self._submit_sheet("agreement", odd + [{}] * 40)
        self.unsigned = {poisonous: "failed", erased: "erased"}

        async def is_under_way():
            with suppress(NotFound):
                return (await site.contracts.status(raced)).workflow_id

        group = await eventually(is_under_way, PATIENCE)
        await site.contracts.cancel(cancelled)
        site.stores.erasures.record(site.caller, erased)
        job = await site.contracts.status(raced)
        data = json.loads(site.stores.blobs.get(SCHOOL, job.input_digest))
        racer = await site.start_bare(raced, data, version=job.template_version)
        await reset_to_start(site, group)
        await site.engross.erasure.erase(erased)
        assert (await racer.result())["job_id"] == job.job_id

    async def load_until(self, count):
        """Send a mix of jobs until `count` are accepted."""
        while len(self.kinds) < count:
            room = min(WINDOW - await self._unfinished(), count - len(self.kinds), 8)
            kinds = self.random.choices(KINDS, weights=(70, 10, 2, 17, 1), k=max(room, 0))
            await asyncio.gather(*map(self.submit, kinds), asyncio.sleep(0.1))

    async def rehearse(self):
        """Run one job of each kind. Returns every point that they pass, with a kind that passes it."""
        points = {}
        for kind in KINDS:
            await self.submit(kind)
            await self.settle()
            points = {note.point: kind for note in self.notes() if note.fate == "passed"} | points
        return points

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
        await self._trouble_a_group()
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
            running = "WorkflowType STARTS_WITH 'Issue' AND ExecutionStatus = 'Running'"
            if await self._unfinished() or (await self.site.bare.count_workflows(running)).count:
                return False
            return len(await self._jobs()) == len(self.kinds)

        await eventually(is_quiet, PATIENCE)

    async def morning(self):
        """Replay what failed, then count what is really in the blob store and the audit chain."""
        await self.settle()
        failed = Counter(job.error.code for job in await self._jobs() if job.error)
        for status in ("failed", "cancelled"):
            await self.site.engross.operations.replay(JobFilter(status=status), to_version="published")
        await self.settle()
        jobs = await self._jobs()
        while self.site.stores.blobs.sweep(grace=timedelta()):
            pass
        pdfs = {digest_of(pdf) for pdf in self.site.signed_pdfs()}
        releases = Counter(entry["key"] for entry in self.site.entries("contract.signed"))
        kept = {job.key for job in jobs if job.signed_digest in pdfs and releases[job.key]}
        kept |= {job.key for job in jobs if self.unsigned.get(job.key) == job.status}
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
