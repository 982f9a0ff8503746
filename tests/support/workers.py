"""`engross worker` as a process of its own, with its monitor."""

import asyncio
import json
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager, suppress

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from engross.embedded.keeper import free_port
from support.site import ENGROSS


class WorkerProcess:
    def __init__(self, process, address, log):
        self.process, self._address, self._log = process, address, log

    async def get(self, path):
        async with aiohttp.request("GET", f"http://{self._address}{path}") as response:
            return response.status, await response.text()

    async def metric(self, name, **labels):
        """The sum of the samples that have these labels."""
        families = text_string_to_metric_families((await self.get("/metrics"))[1])
        named = [sample for family in families for sample in family.samples if sample.name == name]
        return sum(sample.value for sample in named if labels.items() <= sample.labels.items())

    def log(self):
        return self._log.read_text()


@asynccontextmanager
async def worker_process(site, folder, **variables):
    address, log = f"127.0.0.1:{free_port()}", folder / "worker.log"
    environment = site.environment | {"ENGROSS_MONITOR_ADDRESS": address, **variables}
    with log.open("w") as errors:
        process = await asyncio.create_subprocess_exec(
            *ENGROSS, "worker", "--queue", "contracts", "--json", env=environment, stdout=PIPE, stderr=errors
        )
    try:
        assert "address" in json.loads(await process.stdout.readline()), log.read_text()
        yield WorkerProcess(process, address, log)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()
