"""Contracts through Temporal, against the same workflow with empty activities on the same server.

python benchmarks/service.py [--contracts 200] [--at-once 8] [--rounds 3] [--production]
"""

import argparse
import asyncio
import json
import uuid
from collections import defaultdict
from statistics import median

import empty_worker
import psutil
from rig import cpu_seconds, milliseconds, per_second, rig


async def measure(call, worker, server, count, at_once):
    parts = {
        "server": [server],
        "worker": [worker],
        "children": worker.children(),
        "client": [psutil.Process()],
    }
    before = {name: cpu_seconds(*processes) for name, processes in parts.items()}
    rate = await per_second(call, count, at_once)
    cpu = {f"{name}_cpu_ms": (cpu_seconds(*parts[name]) - before[name]) * 1000 / count for name in parts}
    return {"per_second": rate, "idle_median_ms": median(await milliseconds(call, count // 10)), **cpu}


async def main(options):
    async with rig(production=options.production) as site:
        temporal, server = await site.engross.context.temporal(), psutil.Process(site.server.process.pid)

        async def empty():
            await temporal.execute_workflow(
                "IssueContract", {}, id=str(uuid.uuid4()), task_queue=empty_worker.QUEUE
            )

        with site.worker() as real_worker:
            await per_second(site.issue, 30)
            record = (await site.engross.contracts.status("k1")).model_dump_json()
            with site.worker(empty_worker.__file__, record) as idle_worker:
                await per_second(empty, 30)
                rounds = defaultdict(list)
                # The two take turns, since the server slows as its history grows.
                for _ in range(options.rounds):
                    rounds["empty"].append(
                        await measure(empty, idle_worker, server, options.contracts, options.at_once)
                    )
                    rounds["engross"].append(
                        await measure(site.issue, real_worker, server, options.contracts, options.at_once)
                    )

    results = {
        name: {figure: round(median(each[figure] for each in runs), 1) for figure in runs[0]}
        for name, runs in rounds.items()
    }
    ratios = {
        name: round(results["engross"][name] / results["empty"][name], 2)
        for name in ("per_second", "idle_median_ms")
    }
    print(json.dumps({**results, "ratio": ratios}, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--contracts", type=int, default=200)
    parser.add_argument("--at-once", type=int, default=8, help="callers, each with one contract under way")
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--production", action="store_true", help="use PostgreSQL and MinIO")
    asyncio.run(main(parser.parse_args()))
