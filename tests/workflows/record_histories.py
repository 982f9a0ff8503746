"""Records this release's histories for test_replay_histories.py. Run it before each release:

    pytest tests/workflows/record_histories.py

A file that exists is left alone, since it stands for runs that are open somewhere.
"""

import json
from contextlib import suppress
from datetime import timedelta
from importlib.metadata import version
from pathlib import Path

import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server
from temporalio.client import WorkflowFailureError

from engross.schemas.templates import VersionId
from engross.settings import Settings
from engross.worker import QUEUES
from engross.workflows import batches, events
from support.parties import TRIP, MailServer, reaching, sign, token_in, trip
from support.runs import handle_of
from support.site import SCHOOL, eventually, sample
from support.stand_ins import HookedRenderer
from support.templates import SIGNED_BY_SCHOOL, write_template
from support.troubles import RARE, Gate, fail

FOLDER = Path(__file__).parent / "histories" / version("engross")
_OF_THE_MACHINE = ("identity", "stackTrace")


@pytest.fixture
def store_settings(store_settings):
    return store_settings | {"webhooks_allow_private": True}


def anonymous(fields):
    """A sticky queue is named after its worker's host."""
    if fields.get("kind") == "TASK_QUEUE_KIND_STICKY":
        fields["name"] = "sticky"
    return {name: value for name, value in fields.items() if name not in _OF_THE_MACHINE}


async def save(case, handle):
    with suppress(WorkflowFailureError):
        await handle.result()
    file = FOLDER / f"{(await handle.describe()).workflow_type}-{case}.json"
    if not file.exists():
        history = json.loads((await handle.fetch_history()).to_json(), object_hook=anonymous)
        lines = ",\n".join(json.dumps(event) for event in history["events"])
        FOLDER.mkdir(parents=True, exist_ok=True)
        file.write_text(f'{{"events": [\n{lines}\n]}}\n')


async def only_run(site, workflow, status="Completed"):
    async def found():
        query = f"WorkflowType = '{workflow}' AND ExecutionStatus = '{status}'"
        return [run async for run in site.bare.list_workflows(query)]

    [run] = await eventually(found)
    return site.bare.get_workflow_handle(run.id, run_id=run.run_id)


@pytest.mark.postgresql_only  # A blob's address in a folder would hold a path of this machine.
async def test_record_contracts(site):
    gate = Gate()
    await site.contracts.submit("agreement", sample(), key="early")
    await handle_of(site, "early").cancel()
    async with site.worker(renderer=HookedRenderer(site, before_render=gate)):
        await save("cancelled-before-admit", handle_of(site, "early"))
        cancelled = await site.start_bare("cancelled")
        await gate.reached.wait()
        await cancelled.cancel()
        await save("cancelled", cancelled)

        gate.reached.clear()
        owner = await site.start_bare("signed")
        await gate.reached.wait()
        waiting = await site.start_bare("signed", workflow_id="waiting")

        async def is_following():
            return "follow" in str((await waiting.describe()).raw_description.pending_activities)

        await eventually(is_following)
        gate.open()
        await save("signed", owner)
        await save("waiting", waiting)
        await save("repeated", await site.start_bare("signed"))
        await save("refused", await site.start_bare("signed", sample(grade=1)))
        await site.issue("submitted")
        await save("submitted", handle_of(site, "submitted"))
        await fail(site, "failed")
        await save("failed", handle_of(site, "failed"))


@pytest.mark.postgresql_only
async def test_record_the_other_workflows(site, tmp_path):
    statuses = [204, 500]

    async def receive(_):
        return web.Response(status=statuses.pop(0))

    def start(workflow, argument, queue="contracts"):
        return site.bare.start_workflow(workflow, argument, id=workflow, task_queue=queue)

    site.alter(events.deliver, attempts=1)
    receiver = web.Application()
    receiver.router.add_post("/", receive)
    async with Server(receiver) as server, site.worker(QUEUES):
        await site.engross.schools.set(webhook_url=str(server.make_url("/")))
        job = await site.issue("delivered")
        await save("delivered", await only_run(site, "DeliverEvent"))
        await site.issue("given-up")
        await save("given-up", await only_run(site, "DeliverEvent", "Failed"))

        letter = write_template(tmp_path / "letter", SIGNED_BY_SCHOOL, files={"samples/empty.json": "{}"})
        await site.engross.templates.commit(letter)
        await save("committed", await only_run(site, "CommitTemplate"))
        await save("drawn", await only_run(site, "PreviewVersion"))
        unknown = VersionId(school=SCHOOL, version=f"sha256:{'0' * 64}").model_dump()
        await save("blank", await start("PreviewVersion", unknown, "previews"))

        await save("written", await start("WriteEvidence", {"school": SCHOOL, "job_id": job.job_id}))
        await save("signed", await start("SignCheckpoint", SCHOOL))
        await save("swept", await site.bare.start_workflow("Sweep", id="sweep", task_queue="contracts"))


@pytest.mark.postgresql_only
async def test_record_batches(site):
    async def record(case, contracts, interrupt=None):
        batch_id = (await site.contracts.submit_many("agreement", contracts)).batch_id
        batch = site.bare.get_workflow_handle(f"batch/{SCHOOL}/{batch_id}")
        first = site.bare.get_workflow_handle(batch.id, run_id=(await batch.describe()).raw_info.first_run_id)
        if interrupt:
            await interrupt(first)
        await save(case, first)
        await save(case, site.bare.get_workflow_handle(f"group/{SCHOOL}/{batch_id}/0"))

    async def cancel(batch):
        await gate.reached.wait()
        await batch.cancel()
        with suppress(WorkflowFailureError):
            await batch.result()
        gate.open()

    gate = Gate()
    async with site.worker():
        await record("signed", {"a": sample(), "b": sample("long")})
        await record("with-a-failure", {"c": sample(), "d": sample(student=RARE)})
        site.alter(batches.admit_group, before=gate)
        await record("stopped", {"e": sample()}, cancel)


@pytest.mark.postgresql_only
async def test_record_parties(site):
    def run_of(job):
        return site.bare.get_workflow_handle(f"signatures/{SCHOOL}/{job.job_id}")

    mailbox, parties = MailServer(), site.engross.parties
    site.settings = Settings(
        **dict(site.settings) | {"smtp_url": mailbox.url, "public_url": "https://example.org"}
    )
    await mailbox.start()
    await site.publish(TRIP)
    async with site.worker():
        await site.issue("completed", trip(), "trip", invite=True)
        for party in ("mother", "father"):
            await sign(parties.link(token_in(await mailbox.message(trip()[party]["email"]))))
        await save("completed", run_of(await reaching(site, "completed", "completed")))

        mailbox.stop()
        await site.issue("expired", trip(), "trip")
        await parties.invite("expired", expires_in=timedelta(seconds=2))
        await save("expired-without-mail", run_of(await reaching(site, "expired", "expired")))
