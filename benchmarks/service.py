"""Contracts through Temporal, against the same workflow with empty activities on the same server.

python benchmarks/service.py [--contracts 100] [--at-once 8] [--rounds 8] [--production]
"""

import argparse
import asyncio
import json
import uuid
from collections import defaultdict
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from statistics import median

import empty_worker
import psutil
from rig import cpu_seconds, milliseconds, per_second, rig
from temporalio.common import SearchAttributePair, TypedSearchAttributes

from engross.workflows import search_attributes

BENCHMARKS = str(Path(__file__).parent)
IDLE_CALLS = 11
SETTLE_SECONDS = 0.05
"""The server goes on working for a moment after a workflow closes."""


async def throughput(call, worker, server, options):
    stores = [each for each in psutil.Process().children(True) if each.name() in ("postgres", "minio")]
    parts = {
        "server": [server],
        "worker": [worker],
        "children": worker.children(),
        "client": [psutil.Process()],
        "stores": stores,
    }
    before = {name: cpu_seconds(*processes) for name, processes in parts.items()}
    rate = await per_second(call, options.contracts, options.at_once)
    spent = {name: cpu_seconds(*parts[name]) - before[name] for name in parts}
    cpu = {f"{name}_cpu_ms": seconds * 1000 / options.contracts for name, seconds in spent.items()}
    return {"per_second": rate, **cpu}


async def one_round(contestants, server, options):
    """The two take turns, since the machine's speed drifts and the server slows as its history grows."""
    figures = {name: await throughput(*each, server, options) for name, each in contestants.items()}
    waits = defaultdict(list)
    for _ in range(IDLE_CALLS):
        for name, (call, _) in contestants.items():
            await asyncio.sleep(SETTLE_SECONDS)
            waits[name] += await milliseconds(call, 1)
    return {name: {**figures[name], "idle_median_ms": median(waits[name])} for name in contestants}


async def main(options):
    async with rig(production=options.production) as site:
        temporal, server = await site.engross._context.temporal(), psutil.Process(site.server.process.pid)

        async def empty(**start):
            await temporal.execute_workflow(
                "IssueContract", {}, id=str(uuid.uuid4()), task_queue=empty_worker.QUEUE, **start
            )

        with site.worker() as real_worker:
            await per_second(site.issue, 30)
            signed = await site.engross.contracts.status("k1")
            queued = signed.model_copy(update={"status": "queued"})
            keywords = TypedSearchAttributes(
                [SearchAttributePair(*pair) for pair in search_attributes.of(queued).items()]
            )
            empty = partial(empty, search_attributes=keywords)  # As the typed client starts a run.
            command = empty_worker.__file__, signed.model_dump_json()
            with site.worker(*command, PYTHONPATH=BENCHMARKS) as idle_worker:
                await per_second(empty, 30)
                contestants = {"empty": (empty, idle_worker), "engross": (site.issue, real_worker)}
                # Temporal's timers fire later, at the cost of whoever runs then. So each leads in turn.
                orders = islice(cycle([contestants, dict(reversed(contestants.items()))]), options.rounds)
                rounds = [await one_round(order, server, options) for order in orders]

    results = {
        name: {figure: round(median(each[name][figure] for each in rounds), 1) for figure in figures}
        for name, figures in rounds[0].items()
    }
    ratios = {}
    for figure in ("per_second", "idle_median_ms"):
        found = [round(each["engross"][figure] / each["empty"][figure], 2) for each in rounds]
        ratios[figure] = {"median": round(median(found), 2), "least": min(found), "most": max(found)}
    print(json.dumps({**results, "ratio": ratios}, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--contracts", type=int, default=100)
    parser.add_argument("--at-once", type=int, default=8, help="callers, each with one contract under way")
    parser.add_argument("--rounds", type=int, default=8)
    parser.add_argument("--production", action="store_true", help="use PostgreSQL and MinIO")
    asyncio.run(main(parser.parse_args()))
