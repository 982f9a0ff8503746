"""Commit many versions in one command while contracts are being issued, and watch what that costs them.

    python benchmarks/commits.py [--versions 500] [--cap 1] [--production]

Prints one JSON object, and fails if a version or preview is missing, more previews ran at once than the
cap, worker memory grew by a fifth, or the contracts' p95 latency doubled.
"""

import argparse
import asyncio
import json
import shutil
import statistics
import sys
import tempfile
import time
from contextlib import suppress
from itertools import accumulate
from pathlib import Path

import psutil
from rig import AGREEMENT, SCHOOL, clean_environment, milliseconds, rig

WARM_UP = 20
IDLE_CONTRACTS = 200


def write_folders(root, count):
    folders = [shutil.copytree(AGREEMENT, root / f"v{number:03}") for number in range(count)]
    for number, folder in enumerate(folders):
        body = folder / "body.md"
        body.write_text(
            body.read_text().replace("before the first day", f"{number + 2} days before the start")
        )
    return folders


async def commit_and_preview(site, folders):
    """The versions, and the seconds until all were committed and until all had their pictures."""
    started = time.perf_counter()
    command = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "engross.cli", "template", "commit", *folders),
        *("--school", SCHOOL, "--json"),
        env=clean_environment() | site.settings.environment(),
        stdout=asyncio.subprocess.PIPE,
    )
    output, _ = await command.communicate()
    assert command.returncode == 0, output
    committed, versions = time.perf_counter() - started, json.loads(output)
    for version in reversed(versions):
        await site.engross.templates.previews.wait(version["reference"])
    return versions, committed, time.perf_counter() - started


async def most_at_once(site, versions):
    """From Temporal's own record of when each preview's step started and ended."""
    temporal, changes = await site.engross._context.temporal(), []
    for version in versions:
        run = temporal.get_workflow_handle(f"preview/{SCHOOL}/{version['version']}")
        await run.result()
        async for event in run.fetch_history_events():
            for kind, change in (("started", 1), ("completed", -1)):
                if event.HasField(f"activity_task_{kind}_event_attributes"):
                    changes.append((event.event_time.ToNanoseconds(), change))
    return max(accumulate(change for _, change in sorted(changes)))


def megabytes(workers):
    """Resident, with their rendering children."""
    total = 0
    for process in (*workers, *(child for worker in workers for child in worker.children())):
        with suppress(psutil.NoSuchProcess):
            total += process.memory_info().rss
    return total >> 20


def p95(times):
    return round(statistics.quantiles(times, n=20)[-1], 1)


async def measure(count, cap, production):
    previews = ("-m", "engross.worker", "--queue", "previews", "--json")
    async with rig(production=production) as site:
        with (
            tempfile.TemporaryDirectory() as root,
            site.worker() as contracts_worker,
            site.worker(*previews, ENGROSS_PREVIEW_PROCESSES=str(cap)) as previews_worker,
        ):
            folders = write_folders(Path(root), count)
            await site.engross.templates.previews.wait("agreement")
            await milliseconds(site.issue, WARM_UP)
            idle = await milliseconds(site.issue, min(count, IDLE_CONTRACTS))

            work, busy, memory = asyncio.create_task(commit_and_preview(site, folders)), [], []
            while not work.done():
                busy += await milliseconds(site.issue, 5)
                memory.append(megabytes([contracts_worker, previews_worker]))
            versions, commit_seconds, all_seconds = await work
            states = await site.engross.templates.previews.all()
            quarters = [memory[len(memory) * n // 4 : len(memory) * (n + 1) // 4] for n in range(4)]
            return {
                "committed": len({version["version"] for version in versions}),
                "previewed": sum(states[version["version"]].state == "ready" for version in versions),
                "commit_seconds": round(commit_seconds, 1),
                "seconds_with_previews": round(all_seconds, 1),
                "cap": cap,
                "most_previews_at_once": await most_at_once(site, versions),
                "worker_mb_by_quarter": [max(quarter) for quarter in quarters if quarter],
                "contracts_meanwhile": len(busy),
                "idle_p95_ms": p95(idle),
                "busy_p95_ms": p95(busy),
            }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--versions", type=int, default=500)
    parser.add_argument("--cap", type=int, default=1, help="previews at once")
    parser.add_argument("--production", action="store_true", help="PostgreSQL and MinIO")
    options = parser.parse_args()
    found = asyncio.run(measure(options.versions, options.cap, options.production))
    memory = found["worker_mb_by_quarter"]
    holds = {
        "all_done": found["committed"] == found["previewed"] == options.versions,
        "cap_kept": found["most_previews_at_once"] <= options.cap,
        "memory_flat": memory[-1] <= 1.2 * memory[0],
        "latency_within_twice": found["busy_p95_ms"] <= 2 * found["idle_p95_ms"],
    }
    print(json.dumps(found | holds))
    return 0 if all(holds.values()) else 1


if __name__ == "__main__":
    sys.exit(main())
