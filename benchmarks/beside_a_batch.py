"""What a batch does to everyone else: a single contract's wait, and a second school's batch.

    python benchmarks/beside_a_batch.py [--contracts 3000] [--production]

Also counts the Temporal activities that the batch took.
"""

import argparse
import asyncio
import json
import time
from statistics import median, quantiles

from rig import milliseconds, per_second, rig
from samples import AGREEMENT, Samples
from temporalio.api.enums.v1 import EventType

PAUSE_SECONDS = 0.15
IDLE_CALLS = 100


async def wait_of_one(site):
    await asyncio.sleep(PAUSE_SECONDS)
    return (await milliseconds(site.issue, 1))[0]


def summary(waits):
    return {
        "calls": len(waits),
        "median_ms": round(median(waits)),
        "p95_ms": round(quantiles(waits, n=20)[-1]),
    }


async def send(engross, count, seed):
    samples = Samples(seed)
    contracts = {f"{seed}-{number}": samples.agreement(3) for number in range(count)}
    return (await engross.contracts.submit_many(AGREEMENT, contracts)).batch_id


async def activities_in(temporal):
    scheduled = EventType.EVENT_TYPE_ACTIVITY_TASK_SCHEDULED
    histories = temporal.list_workflows("WorkflowType IN ('IssueBatch', 'IssueGroup')").map_histories()
    return sum([event.event_type == scheduled async for history in histories for event in history.events])


async def singles_beside_it(site, count):
    idle = [await wait_of_one(site) for _ in range(IDLE_CALLS)]
    batch = asyncio.create_task(site.engross.batches.wait(await send(site.engross, count, seed=1)))
    busy = []
    while not batch.done():
        busy.append(await wait_of_one(site))
    assert batch.result().progress.signed == count
    ratio = quantiles(busy, n=20)[-1] / quantiles(idle, n=20)[-1]
    return {"idle": summary(idle), "during_a_batch": summary(busy), "p95_ratio": round(ratio, 2)}


async def second_schools_share(site, count):
    """Of the contracts that are signed while its batch runs, behind two of the first school's."""
    first, second = site.engross, site.engross.acting("southbank")
    await second.schools.create()
    ahead = [await send(first, count // 2, seed) for seed in (2, 3)]

    async def signed_ahead():
        return sum([(await first.batches.status(batch_id)).progress.signed for batch_id in ahead])

    before, started = await signed_ahead(), time.monotonic()
    batch = await second.batches.wait(await send(second, count // 4, seed=4))
    others, seconds = await signed_ahead() - before, time.monotonic() - started
    assert before + others < count // 2 * 2, "The first school's batches ended too soon. Use more contracts."
    share = batch.progress.signed / (batch.progress.signed + others)
    return {"second_schools_share": round(share, 2), "second_schools_seconds": round(seconds, 1)}


async def main(options):
    async with rig(production=options.production) as site:
        with site.worker():
            await per_second(site.issue, 30)
            figures = await singles_beside_it(site, options.contracts)
            activities = await activities_in(await site.engross.connection.client())
            figures["contracts_for_each_activity"] = round(options.contracts / activities, 1)
            print(json.dumps(figures | await second_schools_share(site, options.contracts), indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--contracts", type=int, default=3000)
    parser.add_argument("--production", action="store_true", help="use PostgreSQL and MinIO")
    asyncio.run(main(parser.parse_args()))
