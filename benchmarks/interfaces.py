"""Each feature through the typed client, a bare Temporal client, HTTP and the command, short and long.

python benchmarks/interfaces.py

Prints the median time that a caller waits, in ms. Every contract has data of its own.
"""

import asyncio
import json
import shutil
import subprocess
import sys
from functools import partial
from statistics import median

import httpx
from rig import AGREEMENT, SCHOOL, clean_environment, milliseconds, rig

from engross.documents.content import read_folder, without_builtin_fonts
from engross.embedded.keeper import free_port

ROWS = (11, 2000)


async def command(site, *arguments, environment=None):
    done = await asyncio.to_thread(
        subprocess.run,
        [sys.executable, "-P", "-m", "engross.cli", *map(str, arguments), "--school", SCHOOL],
        env=clean_environment() | (environment or site.settings.environment()),
        cwd=site.settings.home,
        capture_output=True,
    )
    assert done.returncode == 0, done.stderr


def reworded(site):
    """A folder whose template was never committed before."""
    folder = shutil.copytree(AGREEMENT, site.settings.home / "reworded", dirs_exist_ok=True)
    body = folder / "body.md"
    body.write_text(f"Edition {site.request()[0]}\n\n{body.read_text()}")
    return folder


async def through_clients(site, rows, key, pdf):
    engross, temporal = site.engross, await site.engross._context.temporal()

    async def bare():
        key, data = site.request(rows)
        request = {"school": SCHOOL, "key": key, "template": "agreement", "data": data}
        await temporal.execute_workflow(
            "IssueContract", request, id=f"contract/{SCHOOL}/{key}", task_queue="contracts"
        )

    return {
        "client: issue": partial(site.issue, rows),
        "client: preview": lambda: engross.templates.preview("agreement", site.request(rows)[1]),
        "client: status": partial(engross.contracts.status, key),
        "client: list": engross.contracts.list,
        "client: download": partial(engross.contracts.download, key),
        "client: verify": partial(engross.evidence.verify, pdf),
        "client: evidence": partial(engross.evidence.evidence, key),
        "client: reproduce": partial(engross.evidence.reproduce, key),
        "client: audit verify": engross.audit.verify,
        "client: template check": partial(engross.templates.check, AGREEMENT),
        "client: template commit": lambda: engross.templates.commit(reworded(site)),
        "bare Temporal: issue": bare,
    }


def through_http(site, rows, key, pdf, http, author):
    async def ask(method, path, **options):
        return (await http.request(method, path, **options)).raise_for_status()

    async def issue():
        key, data = site.request(rows)
        await ask(
            "POST",
            "contracts",
            json={"template": "agreement", "data": data},
            headers={"Idempotency-Key": key},
        )
        assert (await ask("GET", f"contracts/{key}?wait=60")).json()["status"] == "signed"

    def commit():
        own = without_builtin_fonts(read_folder(reworded(site)))
        files = {path: (path, content) for path, content in own.items()}
        return ask("POST", "templates", files=files, headers={"Authorization": f"Bearer {author}"})

    return {
        "HTTP: issue": issue,
        "HTTP: preview": lambda: ask(
            "POST", "previews", json={"template": "agreement", "data": site.request(rows)[1]}
        ),
        "HTTP: status": partial(ask, "GET", f"contracts/{key}"),
        "HTTP: list": partial(ask, "GET", "contracts"),
        "HTTP: download": partial(ask, "GET", f"contracts/{key}/pdf"),
        "HTTP: verify": partial(ask, "POST", "verifications", content=pdf),
        "HTTP: evidence": partial(ask, "GET", f"contracts/{key}/evidence"),
        "HTTP: template commit": commit,
    }


def through_commands(site, rows, key, pdf):
    folder = site.settings.home
    (folder / "signed.pdf").write_bytes(pdf)

    def with_data(name, **options):
        (folder / "data.json").write_text(json.dumps(site.request(rows)[1]))
        return command(site, name, "agreement", "data.json", "--out", "out.pdf", **options)

    return {
        "command: issue": partial(with_data, "issue"),
        "command: issue, starting its own stack": partial(
            with_data, "issue", environment={"ENGROSS_HOME": str(folder)}
        ),
        "command: preview": partial(with_data, "preview"),
        "command: status": partial(command, site, "status", key),
        "command: list": partial(command, site, "list"),
        "command: download": partial(command, site, "download", key, "--out", "out.pdf"),
        "command: verify": partial(command, site, "verify", "signed.pdf"),
        "command: evidence": partial(command, site, "evidence", key, "--out", "out.zip"),
        "command: audit verify": partial(command, site, "audit", "verify"),
        "command: reproduce": partial(command, site, "reproduce", key),
        "command: template check": partial(command, site, "template", "check", AGREEMENT),
        "command: template commit": lambda: command(site, "template", "commit", reworded(site)),
        "command: --help": partial(command, site, "--help"),
    }


async def main():
    results = {}
    async with rig() as site:
        serve = ("-m", "engross.cli", "serve", "--port", str(port := free_port()), "--json")
        bearer = {"Authorization": f"Bearer {(await site.engross.keys.create('operator')).key}"}
        author = (await site.engross.keys.create("author")).key
        async with httpx.AsyncClient(
            base_url=f"http://127.0.0.1:{port}/v1", headers=bearer, timeout=90
        ) as http:
            with site.worker(), site.worker(*serve):
                for rows in ROWS:
                    await site.issue(rows)
                    [job] = await site.engross.contracts.list(limit=1)
                    signed = site, rows, job.key, await site.engross.contracts.download(job.key)
                    calls = (
                        await through_clients(*signed)
                        | through_http(*signed, http, author)
                        | through_commands(*signed)
                    )
                    for name, call in calls.items():
                        times = await milliseconds(call, 4 if name.startswith("command") else 12)
                        results.setdefault(name, {})[rows] = round(median(times[1:]))
    for name, times in results.items():
        print(f"{name:40}", *(f"{time:7} ms at {rows} rows" for rows, time in times.items()))


if __name__ == "__main__":
    asyncio.run(main())
