"""A Temporal server, stores and worker processes for the benchmarks that go through the service."""

import asyncio
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, asynccontextmanager, contextmanager
from pathlib import Path

import psutil

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from engross.client import Engross
from engross.settings import Settings
from support import keys
from support.servers import MinIO, Postgres, Temporal
from support.site import AGREEMENT, SCHOOL, clean_environment, new_namespace, sample

LONG = sample("long")


class Rig:
    def __init__(self, settings, server, engross):
        self.settings, self.server, self.engross = settings, server, engross
        self._issued = 0

    @contextmanager
    def worker(self, *command, **variables):
        """A worker process, once it has said that it is ready."""
        command = command or ("-m", "engross.worker", "--queue", "contracts", "--json")
        environment = clean_environment() | self.settings.environment() | variables
        with subprocess.Popen(
            [sys.executable, "-P", *command],
            env=environment,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        ) as process:
            try:
                if b"error" in (process.stdout.readline() or b"error"):
                    raise RuntimeError(f"{command} did not start.")
                yield psutil.Process(process.pid)
            finally:
                process.terminate()

    def request(self, rows=11):
        """A key, and data that no earlier request had."""
        self._issued += 1
        number, usual = self._issued, LONG["courses"]
        courses = [
            usual[row % len(usual)] | {"code": f"C{number}-{row}", "fee": 9000 + number + row}
            for row in range(rows)
        ]
        return f"k{number}", LONG | {
            "reference": f"SS-{number}",
            "student": f"Student {number}",
            "courses": courses,
        }

    async def issue(self, rows=11):
        key, data = self.request(rows)
        job = await self.engross.contracts.submit("agreement", data, key=key)
        job = await self.engross.contracts.wait(job.job_id)
        assert job.status == "signed", job.error


@asynccontextmanager
async def rig(*, production=False, **more_settings):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(Temporal())
        stores = {}
        if production:
            stores["database_url"] = stack.enter_context(Postgres()).new_database()
            stores["blob_url"] = stack.enter_context(MinIO()).new_bucket()
        settings = Settings(
            home=folder / "home",
            temporal_address=server.address,
            temporal_namespace=(await new_namespace(server.address)).namespace,
            signing_key=str(keys.issue(private=keys.rsa_key()).pkcs12(folder)),
            signing_password=keys.PASSWORD,
            **stores,
            **more_settings,
        )
        async with Engross(settings, school=SCHOOL) as engross:
            await engross.schools.create()
            await engross.templates.publish((await engross.templates.store(AGREEMENT)).reference)
            yield Rig(settings, server, engross)


async def per_second(call, count, at_once=24):
    remaining = iter(range(count))

    async def keep_calling():
        for _ in remaining:
            await call()

    started = time.perf_counter()
    await asyncio.gather(*(keep_calling() for _ in range(at_once)))
    return count / (time.perf_counter() - started)


async def milliseconds(call, count):
    """The time of each of `count` calls, made one after another."""
    times = []
    for _ in range(count):
        started = time.perf_counter()
        await call()
        times.append((time.perf_counter() - started) * 1000)
    return times


def cpu_seconds(*processes):
    return sum(sum(process.cpu_times()[:2]) for process in processes)
