"""Where the time from submit to signed goes, on an idle service. The worker runs in this process.

python benchmarks/service_breakdown.py [--contracts 200] [--production]
"""

import argparse
import asyncio
import gc
from collections import Counter
from statistics import median

import structlog
import uvloop
from rig import milliseconds, rig
from service import SETTLE_SECONDS
from sqlalchemy import Connection
from timing import clock

from engross import worker
from engross.client.contracts import Contracts
from engross.documents.signing import PadesSigner
from engross.processes.renderer import ChildRenderer
from engross.storage.blobs import Blobs
from engross.temporal import interceptors

OURS = "admitting, and the five activities"
PARTS = [
    (OURS, Contracts, "admit"),
    (OURS, interceptors._Guarded, "execute_activity"),
    ("  render", ChildRenderer, "render"),
    ("  measure", ChildRenderer, "measure"),
    ("  sign", PadesSigner, "sign"),
    ("  statements", Connection, "execute"),
    ("  statements", Connection, "exec_driver_sql"),
    ("  commits", Connection, "_commit_impl"),
    ("  blobs", Blobs, "upload"),
    ("  blobs", Blobs, "get"),
]


async def main(options):
    structlog.configure(logger_factory=structlog.ReturnLoggerFactory())
    spent, runs = Counter(), []
    for part in PARTS:
        clock(spent, *part)
    async with rig(production=options.production) as site, worker.serve(site.settings, ["contracts"]):
        await milliseconds(site.issue, 30)
        gc.freeze()
        for _ in range(options.contracts):
            await asyncio.sleep(SETTLE_SECONDS)
            spent.clear()
            [whole] = await milliseconds(site.issue, 1)
            rest = spent[OURS] - sum(time for part, time in spent.items() if part != OURS)
            parts = {part: spent[part] for part, *_ in PARTS}
            runs.append({**parts, "  the rest": rest, "Temporal and its SDK": whole - spent[OURS]})
    for part in runs[0]:
        print(f"{part:36}{median(run[part] for run in runs):8.1f} ms")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--contracts", type=int, default=200)
    parser.add_argument("--production", action="store_true", help="use PostgreSQL and MinIO")
    uvloop.run(main(parser.parse_args()))
