"""Status, list and replay selection with a thousand jobs stored, and with a million.

python benchmarks/many_jobs.py [--jobs 1000000] [--production]

Both stores hold the same 100 failures, so that each query has the same answer to give.
"""

import argparse
import asyncio
import json
from datetime import timedelta
from statistics import median

from rig import milliseconds, rig
from sqlalchemy import insert, select, text

from engross.schemas.base import id_at, now
from engross.schemas.jobs import JobFilter
from engross.storage.tables import AttemptRow, JobRow

FIRST, FAILURES, CHUNK = 1000, 100, 20_000
STEPS = ("admit", "render", "measure", "sign", "audit")


def store(stores, model, numbers, start):
    """Copies of a real job, each a second older than the last."""
    jobs, attempts = [], []
    for number in numbers:
        at = start - timedelta(seconds=number)
        job_id = f"{id_at('job', at)}{number:012x}"
        has_failed = number < FIRST and number % (FIRST // FAILURES) == 0
        ending = {"status": "failed", "error_code": "MissingGlyph"} if has_failed else {}
        jobs.append(
            model | ending | {"job_id": job_id, "key": f"n{number}", "admitted_at": at, "finished_at": at}
        )
        attempt = {
            "job_id": job_id,
            "school": model["school"],
            "number": 1,
            "started_at": at,
            "outcome": "ok",
        }
        attempts += [attempt | {"step": step} for step in STEPS]
    with stores.database.write() as connection:
        connection.execute(insert(JobRow), jobs)
        connection.execute(insert(AttemptRow), attempts)


async def main(options):
    async with rig(production=options.production) as site:
        with site.worker():
            await site.issue()
        contracts, operations = site.engross.contracts, site.engross.operations
        stores, start = site.engross._context.services.stores(), now()
        with stores.database.read() as connection:
            model = connection.execute(select(JobRow).filter_by(key="k1")).one()._asdict()
        recent = start - timedelta(seconds=20)
        failed = JobFilter(status="failed", all_schools=True)
        queries = {
            "status": lambda: contracts.status("n500"),
            "list": contracts.list,
            "list --since": lambda: contracts.list(JobFilter(since=recent)),
            "list --template": lambda: contracts.list(JobFilter(template="unused")),
            "list --error": lambda: contracts.list(JobFilter(error="LayoutFault")),
            "list --failed --all-schools": lambda: asyncio.gather(
                contracts.list(failed), operations.causes(failed)
            ),
            "replay --error --dry-run": lambda: operations.replay(
                JobFilter(error="MissingGlyph"), dry_run=True
            ),
        }
        results = {name: {} for name in queries}
        for low, high in ((0, FIRST), (FIRST, options.jobs)):
            for chunk in range(low, high, CHUNK):
                store(stores, model, range(chunk, min(chunk + CHUNK, high)), start)
            if options.production:  # What autovacuum does by itself as a table grows.
                with stores.database.write() as connection:
                    connection.execute(text("ANALYZE"))
            for name, query in queries.items():
                results[name][f"ms_with_{high}"] = round(median(await milliseconds(query, 31)), 2)
    for times in results.values():
        few, many = times.values()
        times["ratio"] = round(many / few, 2)
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--jobs", type=int, default=1_000_000)
    parser.add_argument("--production", action="store_true", help="use PostgreSQL and MinIO")
    asyncio.run(main(parser.parse_args()))
