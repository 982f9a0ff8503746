"""Time and peak memory of `engross batch --check` in each format, run as a user runs it.

    python benchmarks/reading_sheets.py --contracts 1000 10000

Prints one JSON object for each run.
"""

import argparse
import csv
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from pathlib import Path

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


def measure(sheet: Path) -> tuple[dict[str, int], dict[str, float]]:
    """The command's result, and what it used."""
    command = [*ENGROSS, "batch", "enrolment", sheet, "--key-column", "Reference", "--common", "common.json"]
    environment = os.environ | {"ENGROSS_HOME": str(sheet.parent / "home")}
    started, peak = time.monotonic(), 0
    with tempfile.TemporaryFile() as output:
        process = psutil.Popen(
            [*command, "--check", "--json"], stdout=output, cwd=sheet.parent, env=environment
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.05)
        output.seek(0)
        return json.load(output), {"seconds": round(time.monotonic() - started, 1), "peak_mib": peak >> 20}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--contracts", type=int, nargs="+", default=[10_000])
    parser.add_argument("--courses", type=int, default=3, help="rows for each contract")
    options = parser.parse_args()
    for contracts, kind in product(options.contracts, ("csv", "xlsx", "jsonl")):
        with tempfile.TemporaryDirectory() as folder:
            Path(folder, "common.json").write_text(json.dumps(COMMON))
            result, used = measure(
                write_sheet(Path(folder, f"rows.{kind}"), rows(contracts, options.courses))
            )
            assert result["pending"] == contracts, result
            print(json.dumps({"format": kind, "rows": contracts * options.courses} | used), flush=True)


if __name__ == "__main__":
    main()
