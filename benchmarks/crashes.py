"""The long crash run: kills, outages, a reset and a render out of memory, then a count of the damage.

python benchmarks/crashes.py [--contracts 2000] [--kills 100] [--outage 60] [--seed 1]

Needs the `test` extra. Starts its own Temporal, PostgreSQL and MinIO. Exits with 1 if a promise is broken.
"""

import argparse
import asyncio
import json
import statistics
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from itertools import cycle, islice
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from engross.processes.renderer import ChildRenderer
from engross.settings import Settings
from support import keys
from support.night import Night
from support.servers import MinIO, Postgres, Temporal
from support.site import Site, new_namespace

RESUME_SECONDS = 30


async def kill_under_load(night, contracts, kills):
    """Go through every point in a shuffled order, with the kills spread evenly over the contracts."""
    points = sorted((await night.rehearse()).items())
    night.random.shuffle(points)
    for number, (point, kind) in enumerate(islice(cycle(points), kills), 1):
        await night.load_until(contracts * number // kills - 1)
        await night.kill_at(point, kind)
        print(f"kill {number} at {point}, {len(night.kinds)} contracts", file=sys.stderr)
    await night.settle()
    pauses = night.pauses()
    resumes = [after.at - before.at for before, after in pauses if before.fate == "killed"]
    return {
        "kills": sum(note.fate == "killed" for note in night.notes()),
        "points": len(points),
        "resume_seconds_median": round(statistics.median(resumes), 1),
        "resume_seconds_max": round(max(resumes), 1),
        # Takes in the other jobs that a killed worker held.
        "longest_pause_seconds": round(max(after.at - before.at for before, after in pauses), 1),
    }


async def run(options, folder, temporal, postgres, minio):
    bare = await new_namespace(temporal.address)
    settings = Settings(
        home=folder / "home",
        temporal_address=temporal.address,
        temporal_namespace=bare.namespace,
        database_url=postgres.new_database(),
        blob_url=minio.new_bucket(),
        signing_key=str(keys.issue("Platform").pkcs12(folder)),
        signing_password=keys.PASSWORD,
    )
    with closing(Site(settings, bare, ChildRenderer(settings, 1), minio.client)) as site:
        await site.engross.schools.create()
        await site.publish()
        async with Night(site, folder, options.seed).running() as night:
            figures = await kill_under_load(night, options.contracts, options.kills)
            await night.every_other_fault(temporal, postgres, minio, options.outage)
            morning = await night.morning()
        await site.engross.close()
    return figures | morning._asdict()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name, default in {"contracts": 2000, "kills": 100, "outage": 60, "seed": 1}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options, started = parser.parse_args(), time.monotonic()
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        servers = [stack.enter_context(each) for each in (Temporal(schedules=True), Postgres(), MinIO())]
        figures = asyncio.run(run(options, folder, *servers))
    print(json.dumps(figures | {"seconds": round(time.monotonic() - started)}, indent=2))
    is_whole = figures["audit_passes"] and not any(figures[n] for n in ("lost", "doubled", "open_attempts"))
    return int(not is_whole or figures["resume_seconds_max"] > RESUME_SECONDS)


if __name__ == "__main__":
    sys.exit(main())
