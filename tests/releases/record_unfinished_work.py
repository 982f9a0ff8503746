"""Writes this release's work under way, for test_unfinished_work.py. Run it once, for each release:

    pytest tests/releases/record_unfinished_work.py

It needs Linux. For a minute afterwards the test is slow, since Temporal holds the stopped steps back.
"""

import asyncio
import json
import shutil
import socket
from contextlib import closing, suppress
from datetime import timedelta
from unittest import mock

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.serialization import pkcs12
from temporalio import activity
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import Client

from engross.schemas.batches import BatchOptions
from engross.settings import Settings
from engross.worker import QUEUES
from support import keys, releases
from support.programs import installed
from support.runs import forget, handle_of
from support.servers import Temporal
from support.site import SCHOOL, Site, sample
from support.stand_ins import HookedRenderer
from support.stops import Stops, let_pass, lose_reply, postpone, refuse
from support.templates import write_files

HOST = "recorder"
CENTURY = timedelta(days=36500)
"""The life of certificates and of a sign-in, so that the archive works on any later date."""
UNPRINTABLE = "美咲"
SHEET = "Roll,Reference,Student,Guardian,Course code,Course title,Course fee\n" + "".join(
    f"0073{number},row-{number},Ada Li,Wen Li,M1,Geometry,12500\n" for number in range(1, 7)
)


class NamelessTemporal(Temporal):
    """The server writes the name of its host, and the path of its database, into that database."""

    def command(self):
        unshare = [installed("unshare", "util-linux"), "--map-root-user", "--uts"]
        server = [str(argument).replace(f"{self.folder}/", "") for argument in super().command()]
        return [*unshare, "sh", "-c", f'hostname {HOST} && exec "$@"', "sh", *server]


class Recording:
    """Each method leaves some work unfinished, and notes in `expected` how it must end."""

    def __init__(self, site):
        self.site, self.engross, self.contracts = site, site.engross, site.contracts
        self.stops = Stops()
        self.expected = {"runs": [], "jobs": {}, "keyless": []}
        self._dies_in_render = False

    async def before_render(self):
        if self._dies_in_render:
            activity.raise_complete_async()

    async def stop(self, step, starting, treatment=postpone, *, error=None):
        """Await `starting`, which leads to a run, and stop that run at `step`."""
        reached = self.stops.next_at(step, treatment)
        result = await starting
        self._note(await reached, answered=treatment is postpone, error=error)
        return result

    def _note(self, info, *, answered=True, error=None):
        run = {"id": info.workflow_id, "run_id": info.workflow_run_id, "step": info.activity_type}
        self.expected["runs"].append(run | {"answered": answered, "error": error})

    def request(self, key, error=None):
        """Data that no other job has."""
        self.expected["jobs"][key] = error
        return sample(reference=key, **({"student": UNPRINTABLE} if error else {}))

    def typed(self, key, error=None):
        return self.contracts.submit("agreement", self.request(key, error), key=key)

    def bare(self, key, error=None, **options):
        return self.site.start_bare(key, self.request(key, error), **options)

    def start(self, workflow, argument, name, queue="contracts"):
        return self.site.bare.start_workflow(workflow, argument, id=name, task_queue=queue)

    async def publish(self):
        committed = await self.engross.templates.commit(releases.small_agreement())
        await self.engross.templates.publish(committed.reference)
        await self.engross.templates.previews.wait("agreement")

    async def keyless_contracts(self):
        typed, bare, unseen = (sample(reference=f"keyless-{way}") for way in ("typed", "bare", "unseen"))
        signed = await self.site.issue(None, typed)
        request = {"school": SCHOOL, "template": "agreement"}
        await self.stop("sign", self.start("IssueContract", request | {"data": bare}, "keyless-bare"))
        [under_way] = await self.contracts.list(limit=1)
        await self.stop("admit", self.start("IssueContract", request | {"data": unseen}, "keyless-unseen"))
        self.expected["keyless"] = [
            {"data": typed, "job_id": signed.job_id},
            {"data": bare, "job_id": under_way.job_id},
            {"data": unseen, "job_id": None},
        ]

    async def batch(self, folder):
        """Of six rows, two are signed, two are under way and two are not begun."""
        options = BatchOptions(key_column="Roll", term="2027", common={"agreed_on": "2027-03-01"})

        async def checked(rows):
            write_files(folder, {"rows.csv": "\n".join(SHEET.splitlines()[: 1 + rows]).encode()})
            return await self.engross.batches.check("agreement", folder / "rows.csv", options)

        with await checked(2) as batch:
            await batch.run(folder / "out")
        reached = self.stops.next_at("sign_group")
        with await checked(4) as batch:
            run = asyncio.create_task(batch.run(folder / "out"))
            self._note(await reached)
            await interrupt(run)
        with await checked(6) as batch:
            assert (batch.progress.signed, batch.progress.pending) == (2, 4)
            self.expected["batch"] = {
                "options": ["--key-column", "Roll", "--term", "2027", "--set", "agreed_on=2027-03-01"],
                "job_ids": {each.name: each.job_id for each in batch.outcomes()},
            }

    async def contracts_at_each_step(self):
        for client, issue in (("typed", self.typed), ("bare", self.bare)):
            for step in ("admit", "render", "measure", "sign", "audit"):
                await self.stop(step, issue(f"{client}-{step}"))
            await self.stop("end", issue(f"{client}-end", "MissingGlyph"), error="MissingGlyph")

        job = await self.contracts.admit("agreement", self.request("followed"), key="followed")
        await self.stop("render", self.bare("followed", workflow_id="owner"))
        await self.stop("follow", self.contracts.start(job))
        await self.stop("follow", self.bare("followed", workflow_id="follower"))

        stored = await self.contracts.upload(self.request("data-ref"))
        request = {"school": SCHOOL, "key": "data-ref", "template": "agreement", "data_ref": stored}
        await self.stop("admit", self.start("IssueContract", request, "data-ref"))

    async def versions(self):
        templates = self.engross.templates
        drawn = await self.stop("draw_preview", templates.commit(reworded("A version to draw.")))
        self.stops.next_at("draw_preview", refuse)
        blank = await self.stop(
            "leave_blank", templates.commit(reworded("A version with no preview.")), error="NotAllowed"
        )
        reached = self.stops.next_at("commit_version")
        commit = asyncio.create_task(templates.commit(reworded("A version to commit."), "Half committed"))
        self._note(await reached)
        await interrupt(commit)
        self.expected["versions"] = {
            "drawn": drawn.reference,
            "blank": blank.reference,
            "note": "Half committed",
        }

    async def events_and_evidence(self):
        await self.engross.schools.set(webhook_url="https://receiver.invalid/")  # No delivery is begun.
        told = await self.stop("deliver", self.site.issue("told", self.request("told")))
        self.stops.next_at("deliver", refuse)
        untold = await self.stop(
            "give_up", self.site.issue("untold", self.request("untold")), error="NotAllowed"
        )
        await self.engross.schools.set(webhook_url=None)
        self.expected["events"] = {told.job_id: "delivered", untold.job_id: "failed"}

        # The typed client gives these two workflows five minutes, which no archive could keep.
        contract = {"school": SCHOOL, "job_id": told.job_id}
        await self.stop("write_bundle", self.start("WriteEvidence", contract, "evidence"))
        await self.stop("sign_checkpoint", self.start("SignCheckpoint", SCHOOL, "checkpoint"))

    async def drafts(self):
        drafts, files = self.engross.drafts, releases.small_agreement()
        self.expected["drafts"] = {}
        for kind, ending in (("sound", "A draft's last words."), ("mistaken", "{% if grade %}")):
            draft = await drafts.open("agreement", files, ["A picture was left out."])
            body = reworded(ending)["body.md"].decode()
            draft = await drafts.save(draft.draft_id, draft.revision, {"body.md": body})
            self.expected["drafts"][kind] = draft.model_dump(mode="json") | {"body": body}

    async def access_keys(self):
        issuer = await self.engross.keys.create("issuer", holder="backend")
        operator = await self.engross.keys.create("operator", holder="ops", platform=True)
        revoked = await self.engross.keys.create("author", holder="leaver")
        sign_in = self.site.stores.access.sign_in
        self.expected["access"] = {
            "keys": {"backend": issuer.key, "ops": operator.key},
            "revoked_key": revoked.key,
            "sign_in": sign_in(operator.key_id, CENTURY),
            "ended_sign_ins": [sign_in(revoked.key_id, CENTURY), sign_in(operator.key_id, timedelta())],
        }
        await self.engross.keys.revoke(revoked.key_id)

    async def forget_finished_runs(self):
        """As Temporal does after a day. Their results say where this machine keeps its blobs."""
        signed = [job for job in await self.contracts.list() if job.status == "signed"]
        await asyncio.gather(*(forget(self.site, handle_of(self.site, job.key)) for job in signed))

    async def unanswered_steps(self):
        """Temporal notices within seconds, so these come last."""
        await self.stop("admit", self.bare("lost-admit"), lose_reply)
        await self.stop("sign", self.typed("lost-sign"), lose_reply)
        await self.stop("audit", self.typed("lost-audit"), lose_reply)
        self._dies_in_render = True
        await self.stop("render", self.typed("died-in-render"), let_pass)

    async def work_that_no_worker_saw(self):
        await self.contracts.admit("agreement", self.request("no-run"), key="no-run")
        await self.typed("typed-no-worker")
        await self.bare("bare-no-worker")
        for key in ("typed-no-worker", "bare-no-worker"):
            run = await handle_of(self.site, key).describe()
            self.expected["runs"].append(
                {"id": run.id, "run_id": run.run_id, "step": None, "answered": True, "error": None}
            )

    async def check_stops(self):
        for run in self.expected["runs"]:
            handle = self.site.bare.get_workflow_handle(run["id"], run_id=run["run_id"])
            found = (await handle.describe()).raw_description.pending_activities
            assert [each.activity_type.name for each in found] == ([run["step"]] if run["step"] else []), run
            for each in found:
                is_started = each.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED
                assert is_started != run["answered"], run


def reworded(ending):
    files = releases.small_agreement()
    return files | {"body.md": files["body.md"] + f"\n{ending}\n".encode()}


async def interrupt(task):
    task.cancel()
    with suppress(asyncio.CancelledError):
        await task


def prolong(development_key):
    """Certify the same key in the same words, for a century."""
    key, old, _ = pkcs12.load_key_and_certificates(development_key.read_bytes(), None)
    start = old.not_valid_before_utc
    certificate = x509.CertificateBuilder(
        old.issuer,
        old.subject,
        key.public_key(),
        old.serial_number,
        start,
        start + CENTURY,
        [*old.extensions],
    ).sign(key, hashes.SHA256())
    development_key.write_bytes(
        pkcs12.serialize_key_and_certificates(None, key, certificate, None, serialization.NoEncryption())
    )


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "archive").mkdir()
    return tmp_path / "archive"


@pytest.fixture
def store_settings(store_settings, folder):
    if "signing_key" in store_settings:
        root = keys.self_signed("Test Root", usage=keys.ISSUING, ends=CENTURY)
        key = keys.issue("Platform", root, ends=CENTURY).pkcs12(folder).rename(folder / "signing-key.p12")
        return store_settings | {"signing_key": str(key)}
    return store_settings


async def stop_in_mid_work(site, folder):
    recording = Recording(site)
    await site.engross.schools.create()
    async with site.worker():
        # The test starts the sweep itself, so that none comes between the restored runs and their jobs.
        await site.bare.get_schedule_handle("engross-sweep").pause()
    if not site.settings.production:
        prolong(site.settings.home / "development-key.p12")

    renderer = HookedRenderer(site, recording.before_render)
    async with site.worker(QUEUES, [recording.stops], renderer=renderer):
        await recording.publish()
        await recording.drafts()
        await recording.access_keys()
        await recording.versions()
        await recording.events_and_evidence()
        await recording.keyless_contracts()
        await recording.batch(folder / "batch")
        await recording.contracts_at_each_step()
        await recording.forget_finished_runs()
        await recording.unanswered_steps()
    await recording.work_that_no_worker_saw()
    await recording.check_stops()
    return recording.expected


def copy_stores(site, postgres, temporal_file, folder):
    if site.settings.production:
        url = site.settings.database_url.get_secret_value()
        releases.dump_postgresql(postgres, url, folder / "records.sql")
        write_files(folder / "blobs", site.blobs())
        releases.copy_sqlite(temporal_file, folder / "temporal.db")
    else:
        shutil.copytree(site.settings.home, folder / "home", ignore=shutil.ignore_patterns("records.db*"))
        releases.copy_sqlite(site.settings.records_file, folder / "home" / "records.db")
        releases.copy_sqlite(temporal_file, folder / "home" / "temporal.db")


async def test_record(store_settings, storage, minio_client, postgres, renderer, folder, tmp_path_factory):
    with NamelessTemporal(schedules=True) as temporal, mock.patch("socket.gethostname", return_value=HOST):
        settings = Settings(temporal_address=temporal.address, **store_settings)
        bare = await Client.connect(temporal.address)
        with closing(Site(settings, bare, renderer, minio_client)) as site:
            expected = await stop_in_mid_work(site, folder)
            temporal.stop()
            expected["recorded_jobs"] = {job.key: job.job_id for job in await site.contracts.list()}
            copy_stores(site, postgres, temporal.folder / "temporal.db", folder)
    (folder / "expected.json").write_text(json.dumps(expected, indent=1))

    traces = [
        f"@{socket.gethostname()}",
        tmp_path_factory.getbasetemp(),
        temporal.folder,
        releases.FOLDER.parents[1],
    ]
    for file in filter(lambda path: path.is_file(), folder.rglob("*")):
        assert not [trace for trace in traces if str(trace).encode() in file.read_bytes()], file
    releases.pack(folder, f"unfinished-{storage}")
