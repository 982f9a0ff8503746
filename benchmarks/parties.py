"""From an answer to the sealed file against issuing a contract, and what waiting contracts cost.

python benchmarks/parties.py [--answers 30] [--waiting 10000] [--production]
"""

import argparse
import asyncio
import json
import uuid
from itertools import count
from statistics import median

from rig import milliseconds, per_second, rig

from support.parties import TRIP, links_of, sign, trip

FULL_CACHE = 200
"""With this many waiting, the worker's cache of workflows is full."""


async def main(options):
    async with rig(production=options.production, public_url="https://sign.example.org") as site:
        engross, numbers, issued, links = site.engross, count(), [], []
        await engross.templates.publish((await engross.templates.store(TRIP)).reference)
        temporal = await engross.connection.client()

        async def issue():
            key = f"k{next(numbers)}"
            await engross.contracts.submit("trip", trip(student=key), key=key)
            issued.append((await engross.contracts.wait(key)).key)
            return key

        async def invite(key):
            return links_of(site, await engross.parties.invite(key, show_link=True, mail=False))["mother"]

        async def answer():
            key, link = links.pop()
            await sign(link)
            while (await engross.contracts.status(key)).parties[0].state != "signed":  # noqa: ASYNC110
                await asyncio.sleep(0.005)

        async def leave_waiting(many):
            keys = [f"k{next(numbers)}" for _ in range(many)]
            batch = await engross.contracts.submit_many("trip", {key: trip(student=key) for key in keys})
            await engross.batches.wait(batch.batch_id)
            await per_second(lambda: invite(keys.pop()), many, at_once=8)

        async def sweep():
            await temporal.execute_workflow("Sweep", id=f"sweep-{uuid.uuid4()}", task_queue="contracts")

        async def costs(worker):
            await asyncio.sleep(2)
            sweeps = await milliseconds(sweep, 5)
            return {"sweep_ms": round(median(sweeps)), "worker_mb": worker.memory_info().rss >> 20}

        with site.worker() as worker:
            issuing = median(await milliseconds(issue, options.answers))
            links += [(key, await invite(key)) for key in issued]
            sealing = median(await milliseconds(answer, options.answers))
            results = {
                "issue_ms": round(issuing),
                "answer_ms": round(sealing),
                "ratio": round(sealing / issuing, 2),
            }
            waiting = options.answers
            results[f"{waiting} waiting"] = await costs(worker)
            for wanted in (min(FULL_CACHE, options.waiting), options.waiting):
                if wanted > waiting:
                    await leave_waiting(wanted - waiting)
                    waiting = wanted
                    results[f"{waiting} waiting"] = await costs(worker)
        print(json.dumps(results, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--answers", type=int, default=30)
    parser.add_argument("--waiting", type=int, default=10_000)
    parser.add_argument("--production", action="store_true", help="on PostgreSQL and MinIO")
    asyncio.run(main(parser.parse_args()))
