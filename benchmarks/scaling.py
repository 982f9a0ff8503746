"""Whether a worker fills its cores, and whether a second worker adds throughput.

python benchmarks/scaling.py [--rows 2000] [--contracts 60]

Long contracts make the workers the limit. With short ones a small machine is filled by Temporal itself.
"""

import argparse
import asyncio
import json
from contextlib import ExitStack
from functools import partial

import psutil
from rig import cpu_seconds, per_second, rig


async def run(site, workers, processes, options):
    issue = partial(site.issue, options.rows)
    with ExitStack() as stack:
        started = [
            stack.enter_context(site.worker(ENGROSS_RENDER_PROCESSES=str(processes))) for _ in range(workers)
        ]
        await per_second(issue, 24)
        children = [child for worker in started for child in worker.children()]
        before = [cpu_seconds(child) for child in children]
        psutil.cpu_percent()
        rate = await per_second(issue, options.contracts)
        spent = [cpu_seconds(child) - earlier for child, earlier in zip(children, before, strict=True)]
        return {
            "per_second": round(rate, 2),
            "machine_busy_percent": psutil.cpu_percent(),
            "share_of_each_process": [round(seconds / sum(spent), 2) for seconds in spent],
        }


async def main(options):
    cores = psutil.cpu_count()
    async with rig() as site:
        for workers, processes in ((1, 1), (1, cores), (2, 1), (2, cores)):
            figures = await run(site, workers, processes, options)
            print(json.dumps({"workers": workers, "processes_each": processes, **figures}), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--contracts", type=int, default=60)
    asyncio.run(main(parser.parse_args()))
