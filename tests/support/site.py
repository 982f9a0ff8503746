"""One installation of engross, with stores and a Temporal namespace of its own."""

import asyncio
import io
import json
import os
import re
import sys
import time
import uuid
from contextlib import asynccontextmanager, redirect_stderr, redirect_stdout
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from sqlmodel import select
from temporalio.api.workflowservice.v1 import RegisterNamespaceRequest
from temporalio.client import Client

from engross import cli, worker
from engross.client import Engross
from engross.schemas.contracts import Caller
from engross.storage.tables import EntryRow
from support.alterations import Alterations
from support.environment import environment_of

SCHOOL = "northfield"
AGREEMENT = Path(__file__).parents[1] / "cases" / "agreement"
ENGROSS = [sys.executable, "-P", "-m", "engross.cli"]
_LOG_LINE = re.compile(r"\d{4}-\d\d-\d\d [\d:]{8} \[[a-z]+ *\] .*\n")
"""From a worker in the test's own process, which shares its standard output with a command."""


def sample(name="short", **changes):
    return json.loads((AGREEMENT / "samples" / f"{name}.json").read_bytes()) | changes


def clean_environment():
    return {name: value for name, value in os.environ.items() if not name.startswith("ENGROSS_")}


async def new_namespace(address):
    name = f"test-{uuid.uuid4().hex}"
    client = await Client.connect(address, namespace=name)
    request = RegisterNamespaceRequest(namespace=name, workflow_execution_retention_period=timedelta(days=1))
    await client.workflow_service.register_namespace(request)
    return client


async def eventually(probe, seconds=90):
    """The first true result of an async function."""
    deadline = time.monotonic() + seconds
    while not (result := await probe()):
        assert time.monotonic() < deadline, "the condition never came true"
        await asyncio.sleep(0.05)
    return result


def lend_renderer(engross, renderer):
    """Have a client draw with `renderer`, in place of starting children of its own."""
    engross._context.services.renderer = renderer


class Outcome(NamedTuple):
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


class Site:
    """`engross` is the typed client for SCHOOL. `bare` is a Temporal client that knows nothing of ours."""

    def __init__(self, settings, bare, renderer, minio=None):
        self.settings = settings
        self.bare = bare
        self.renderer = renderer
        self.minio = minio
        self.engross = Engross(settings, school=SCHOOL, actor="asha")
        self.caller = Caller(school=SCHOOL, actor="asha")
        lend_renderer(self.engross, renderer)
        self.contracts = self.engross.contracts
        self.stores = self.engross._context.services.stores()
        self.environment = clean_environment() | settings.environment()
        self._alterations = Alterations()

    def close(self):
        self.stores.close()

    def alter(self, step, **changes):
        """Change a step for this site's workers, running or not: `site.alter(sign, pause=0.1, before=gate)`.

        `Alteration` lists the changes. A later call for the step replaces the earlier one.
        """
        self._alterations.set(step, **changes)

    @asynccontextmanager
    async def worker(self, queues=("contracts",), interceptors=(), **parts):
        """A worker in this process. `parts` can replace its renderer or signer."""
        parts = {"renderer": self.renderer, "interceptors": [*interceptors, self._alterations], **parts}
        async with worker.serve(self.settings, queues, **parts):
            yield

    async def cli(self, *arguments):
        """Run a command for SCHOOL, in this process, which is quicker than starting another."""
        tokens = [*map(str, arguments), *([] if "--school" in arguments else ["--school", SCHOOL])]
        with (
            environment_of(self.environment),
            redirect_stdout(io.StringIO()) as out,
            redirect_stderr(io.StringIO()) as err,
        ):
            code = await asyncio.to_thread(cli.execute, tokens)
        return Outcome(code, _LOG_LINE.sub("", out.getvalue()), err.getvalue())

    async def publish(self, folder=AGREEMENT):
        """Publish without the checks that a user's publish makes."""
        version = await self.engross.templates.store(folder)
        return self.stores.versions.publish(self.caller, version.version)

    async def issue(self, key, data=None, template="agreement", **options):
        """Submit and wait. A worker must be running."""
        job = await self.contracts.submit(template, data or sample(), key=key, **options)
        return await self.contracts.wait(job.job_id)

    async def start_bare(self, key, data=None, workflow_id=None, **fields):
        request = {"school": SCHOOL, "key": key, "template": "agreement", "data": data or sample(), **fields}
        name = workflow_id or f"contract/{SCHOOL}/{key}"
        return await self.bare.start_workflow("IssueContract", request, id=name, task_queue="contracts")

    async def sweep(self):
        return await self.bare.execute_workflow("Sweep", id=f"sweep-{uuid.uuid4()}", task_queue="contracts")

    def blobs(self):
        """Every object in the blob store itself, by name, whatever the database says."""
        if self.minio is None:
            root = self.settings.home / "blobs"
            return {
                str(path.relative_to(root)): path.read_bytes() for path in root.rglob("*") if path.is_file()
            }
        bucket = self.settings.blob_url.get_secret_value().rpartition("/")[2]
        found = self.minio.list_objects(bucket, recursive=True) if self.minio.bucket_exists(bucket) else []
        return {each.object_name: self.minio.get_object(bucket, each.object_name).read() for each in found}

    def signed_pdfs(self):
        return [content for content in self.blobs().values() if b"/ByteRange" in content]

    def entries(self, event=None):
        """The bodies of the audit entries, oldest first."""
        with self.stores.database.read() as connection:
            bodies = map(json.loads, connection.scalars(select(EntryRow.body).order_by(EntryRow.sequence)))
            return [body for body in bodies if event in (None, body["event"])]
