"""Time and peak memory of `engross batch`, run as a user runs it, in a fresh installation.

    python benchmarks/batch.py --contracts 1000 10000 --check   # reading and checking, in each format
    python benchmarks/batch.py --contracts 10000                # signing, then running again

ENGROSS_* variables choose the services, as for any command. Prints one JSON object for each run.
"""

import argparse
import csv
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
from openpyxl import Workbook

ENGROSS = [sys.executable, "-P", "-m", "engross.cli"]
HEADER = ["Reference", "Student", "Grade", "Guardian", "Course code", "Course title", "Course fee"]
COMMON = {
    "agreed_on": "2027-03-01",
    "academic_year": "2027–28",
    "school": {"name": "Lakeview Academy", "address": "3 Shore Lane, Udaipur 313 001"},
}


def rows(contracts: int, courses: int) -> Iterator[list[object]]:
    """Sorted by course, so that the rows of one contract are as far apart as they can be."""
    for course in range(courses):
        for n in range(contracts):
            yield [
                f"LA-{n:05}",
                f"Student {n}",
                n % 12 + 1,
                f"Guardian {n}",
                f"C{course}",
                "Geometry",
                900 + n,
            ]


def write_sheet(path: Path, body: Iterator[list[object]]) -> Path:
    if path.suffix == ".xlsx":
        book = Workbook(write_only=True)
        sheet = book.create_sheet()
        for row in [HEADER, *body]:
            sheet.append(row)
        book.save(path)
    elif path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(dict(zip(HEADER, row, strict=True))) + "\n" for row in body))
    else:
        with path.open("w", newline="") as file:
            csv.writer(file).writerows([HEADER, *body])
    return path


def measure(sheet: Path, *options: str) -> tuple[dict[str, int], dict[str, Any]]:
    """The command's result, what its own process used, and the embedded worker's memory as PDFs arrive."""
    command = [*ENGROSS, "batch", "enrolment", sheet, "--key-column", "Reference", "--json", *options]
    environment = os.environ | {"ENGROSS_HOME": str(sheet.parent / "home")}
    started, peak, processor = time.monotonic(), 0, 0.0
    worker_mib, seen = {}, []
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(command, stdout=output, cwd=sheet.parent, env=environment)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak, processor = max(peak, process.memory_info().rss), sum(process.cpu_times()[:2])
                if "--out" in options and int(time.monotonic() - started) > len(seen):
                    seen.append(sum(1 for _ in (sheet.parent / "out").glob("*.pdf")))
                    thousand = -(-seen[-1] // 1000) * 1000
                    worker_mib[thousand] = max(worker_mib.get(thousand, 0), worker_memory(process) >> 20)
            time.sleep(0.05)
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        used = {"seconds": time.monotonic() - started, "cpu_seconds": processor, "peak_mib": peak / 2**20}
        figures = {name: round(value, 1) for name, value in used.items()}
        return json.load(output), figures | {"worker_mib_up_to": worker_mib}


def worker_memory(command: psutil.Process) -> int:
    """Resident bytes of the embedded worker and its rendering children."""
    workers = [each for each in command.children(recursive=True) if "engross.worker" in each.cmdline()]
    return sum(each.memory_info().rss for worker in workers for each in (worker, *worker.children()))


def benchmark(folder: Path, contracts: int, courses: int, check: bool) -> Iterator[dict[str, object]]:
    (folder / "common.json").write_text(json.dumps(COMMON))
    common = "--common", "common.json", "--term", folder.name
    if check:
        for kind in ("csv", "xlsx", "jsonl"):
            sheet = write_sheet(folder / f"rows.{kind}", rows(contracts, courses))
            result, used = measure(sheet, *common, "--check")
            assert result["pending"] == contracts, result
            yield {"run": f"check {kind}", **used}
        return
    sheet = write_sheet(folder / "rows.csv", rows(contracts, courses))
    for run, earlier in {"sign": 0, "again": contracts}.items():
        result, used = measure(sheet, *common, "--out", "out")
        files = len(list(folder.glob("out/*.pdf")))
        assert (result["signed"], result["signed_earlier"], files) == (contracts, earlier, contracts), result
        yield {"run": run, **used, "contracts_a_second": round(contracts / used["seconds"], 1)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--contracts", type=int, nargs="+", default=[10_000])
    parser.add_argument("--courses", type=int, default=3, help="rows for each contract")
    parser.add_argument("--check", action="store_true", help="read and check, but issue nothing")
    options = parser.parse_args()
    for contracts in options.contracts:
        with tempfile.TemporaryDirectory() as folder:
            for figures in benchmark(Path(folder), contracts, options.courses, options.check):
                size = {"contracts": contracts, "rows": contracts * options.courses}
                print(json.dumps(size | figures), flush=True)


if __name__ == "__main__":
    main()
