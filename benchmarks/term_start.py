"""A batch beside two plain scripts that keep no records, on the same contracts, start-up included.

    python benchmarks/term_start.py [--contracts 3000] [--only NAME ...] [--plot FILE.svg]

typst        Typst, a PyMuPDF read-back and stock pyHanko, in one process for each core
limit        the same script on `engross.documents`
embedded     `engross batch` in a fresh home, and `again` the same command once more
production   `engross batch` on PostgreSQL and MinIO, from the start of its worker
client       `contracts.submit_many` in a fresh home, until the batch is done
http         `POST /v1/batches` on `engross serve` in a fresh home, until the batch is done

Needs the `bench` extra. Prints contracts a second, and each rate over the first one's. For a batch it
also prints the most memory that the command, and all the processes that it started, held.
"""

import argparse
import asyncio
import json
import os
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psutil
import report
from samples import AGREEMENT, Samples, key_file

from engross.starter import Engross, Settings
from support.servers import MinIO, Postgres, Temporal
from support.site import ENGROSS, clean_environment

SCRIPT = Path(__file__).with_name("plain_script.py")
PLOTTED = {
    "typst": "A script of Typst, PyMuPDF and pyHanko, no records",
    "production": "engross batch, PostgreSQL and MinIO",
    "embedded": "engross batch, embedded",
    "limit": "The script on engross.documents, no records",
}


class Contest:
    """Each contestant returns the seconds that it took, in a folder of its own."""

    def __init__(self, folder, count):
        samples = Samples(seed=2027)
        self.contracts = {f"R{number}": samples.agreement(3) for number in range(count)}
        self.folder, self.key, self.rows = folder, key_file(folder), folder / "rows.jsonl"
        lines = (json.dumps({"roll": roll, **data}) for roll, data in self.contracts.items())
        self.rows.write_text("\n".join(lines))

    def typst(self):
        return self._script("typst")

    def limit(self):
        return self._script("limit")

    def embedded(self):
        return self._batch("embedded", self._variables("embedded"), earlier=0)

    def again(self):
        return self._batch("embedded", self._variables("embedded"), earlier=len(self.contracts))

    def production(self):
        with Temporal() as temporal, Postgres() as postgres, MinIO() as minio:
            variables = self._variables("production") | {
                "ENGROSS_TEMPORAL_ADDRESS": temporal.address,
                "ENGROSS_DATABASE_URL": postgres.new_database(),
                "ENGROSS_BLOB_URL": minio.new_bucket(),
            }
            subprocess.run(
                [*ENGROSS, "school", "create", "default"], env=variables, check=True, capture_output=True
            )
            with _running([*ENGROSS, "worker", "--queue", "contracts"], variables):
                return self._batch("production", variables, earlier=0)

    def client(self):
        async def issue():
            async with Engross(Settings(home=self.folder / "client", signing_key=str(self.key))) as engross:
                batch = await engross.contracts.submit_many(AGREEMENT, self.contracts)
                return await engross.batches.wait(batch.batch_id)

        started = time.monotonic()
        assert asyncio.run(issue()).progress.signed == len(self.contracts)
        return time.monotonic() - started

    def http(self):
        variables = self._variables("http")

        def run(*command):
            return subprocess.check_output(
                [*ENGROSS, *command], env=variables, text=True, stderr=subprocess.DEVNULL
            )

        template = run("template", "commit", AGREEMENT).strip()
        headers = {"Authorization": f"Bearer {run('key', 'create', '--role', 'issuer').strip()}"}
        started = time.monotonic()
        with _running([*ENGROSS, "serve", "--port", "0"], variables) as server:
            url = server.stdout.readline().split()[-1]
            with httpx.Client(base_url=url, headers=headers, timeout=600) as api:
                batch = api.post(
                    "/v1/batches", json={"template": template, "contracts": self.contracts}
                ).json()
                while batch["state"] == "running":
                    batch = api.get(f"/v1/batches/{batch['batch_id']}?wait=60").json()
            assert batch["progress"]["signed"] == len(self.contracts), batch
            return time.monotonic() - started

    def _variables(self, name):
        return clean_environment() | {
            "ENGROSS_HOME": str(self.folder / name),
            "ENGROSS_SIGNING_KEY": str(self.key),
        }

    def _script(self, engine):
        out, started = self.folder / f"{engine}-out", time.monotonic()
        subprocess.run([sys.executable, SCRIPT, engine, AGREEMENT, self.rows, self.key, out], check=True)
        seconds = time.monotonic() - started
        assert len(list(out.glob("*.pdf"))) == len(self.contracts)
        return seconds

    def _batch(self, name, variables, earlier):
        out, started = self.folder / f"{name}-out", time.monotonic()
        command = [*ENGROSS, "batch", AGREEMENT, self.rows, "--key-column", "roll", "--out", out, "--json"]
        with psutil.Popen(
            command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        ) as process:
            printed, own, together = _watch_memory(process)
        seconds = time.monotonic() - started
        self.remark = f"{own >> 20} MiB, and {together >> 20} MiB in all"
        counts = json.loads(printed)["signed_earlier"], len(list(out.glob("*.pdf")))
        assert counts == (earlier, len(self.contracts))
        return seconds


def _watch_memory(process):
    own = together = 0
    while True:
        with suppress(subprocess.TimeoutExpired):
            return process.communicate(timeout=1)[0], own, together
        with suppress(psutil.Error):
            sizes = [each.memory_info().rss for each in (process, *process.children(recursive=True))]
            own, together = max(own, sizes[0]), max(together, sum(sizes))


@contextmanager
def _running(command, variables):
    with subprocess.Popen(
        command, env=variables, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as process:
        try:
            yield process
        finally:
            process.terminate()


def main():
    names = ["typst", "limit", "embedded", "again", "production", "client", "http"]
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--contracts", type=int, default=3000)
    parser.add_argument("--only", nargs="+", choices=names, default=names)
    parser.add_argument("--plot", type=Path)
    options, rates = parser.parse_args(), {}
    with tempfile.TemporaryDirectory() as folder:
        contest = Contest(Path(folder), options.contracts)
        for name in options.only:
            os.sync()
            contest.remark = ""
            seconds = getattr(contest, name)()
            rates[name] = options.contracts / seconds
            ratio = rates[name] / rates[options.only[0]]
            print(
                f"{name:11} {seconds:6.1f} s {rates[name]:7.1f} a second {ratio:6.2f}  {contest.remark}",
                flush=True,
            )
    if options.plot:
        shown = {label: rates[name] for name, label in PLOTTED.items() if name in rates}
        size = f"{options.contracts:,} on {os.process_cpu_count()} cores"
        title = f"Signed contracts a second: {size}, start-up included"
        report.plot_rates(shown, title, options.plot)


if __name__ == "__main__":
    main()
