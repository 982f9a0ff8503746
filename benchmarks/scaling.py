"""Whether a worker fills its cores, and whether a second worker adds throughput.

python benchmarks/scaling.py [--rows 2000] [--contracts 40]

Long contracts make the workers the limit. With short ones a small machine is filled by Temporal itself.
"""

import argparse
import asyncio
import json
import os
from contextlib import ExitStack
from functools import partial

import psutil
from rig import per_second, rig


async def main(options):
    cores = os.cpu_count()
    async with rig() as site:
        issue = partial(site.issue, options.rows)
        for workers, processes in ((1, 1), (1, cores), (2, 1), (2, cores)):
            with ExitStack() as stack:
                for _ in range(workers):
                    stack.enter_context(site.worker(ENGROSS_RENDER_PROCESSES=str(processes)))
                await per_second(issue, 4 * workers * processes)
                psutil.cpu_percent()
                rate = await per_second(issue, options.contracts)
                figures = {"per_second": round(rate, 2), "machine_busy_percent": psutil.cpu_percent()}
            print(json.dumps({"workers": workers, "processes_each": processes, **figures}), flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=2000)
    parser.add_argument("--contracts", type=int, default=40)
    asyncio.run(main(parser.parse_args()))
