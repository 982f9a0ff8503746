"""Writes this release's stores for test_stores.py. Run it once, for each release:

pytest tests/releases/record_stores.py
"""

import json
import sqlite3
import subprocess
import tarfile
from contextlib import closing
from importlib.metadata import version
from pathlib import Path

from engross.documents import content
from engross.schemas.jobs import JobFilter
from engross.worker import QUEUES
from support import keys
from support.site import AGREEMENT, SCHOOL, sample

FOLDER = Path(__file__).parent / version("engross")


def small_agreement():
    """It pins one built-in font, as if another release had made it. That keeps the archives small."""
    files = content.read_folder(AGREEMENT)
    order = json.loads(files[content.BUILTIN_FONT_ORDER])
    kept = {
        name: file for name, file in files.items() if not name.endswith(".ttf") or "NotoSans-Regular" in name
    }
    return kept | {
        content.BUILTIN_FONT_ORDER: json.dumps({style: ["NotoSans-Regular.ttf"] for style in order}).encode()
    }


async def live_a_little(site):
    """A job in every state, and a row in each table that outlasts a day."""
    engross = site.engross
    await engross.schools.create(require_approval=True, keep_unsigned_days=36500)
    async with site.worker(QUEUES):
        committed = await engross.templates.commit(small_agreement(), "The first wording")
        await engross.acting(SCHOOL, "ravi").templates.approve(committed.reference)
        await engross.templates.publish(committed.reference)
        await engross.templates.previews.wait("agreement")
        for key in ("signed", "voided", "superseded", "erased"):
            await site.issue(key, sample(reference=key))
        await site.issue("correction", sample(reference="correction"), supersedes="superseded")
        await site.issue("failed", sample(student="美咲"))
        await site.contracts.admit("agreement", sample(reference="cancelled"), key="cancelled")
        await site.contracts.cancel("cancelled")
        await site.contracts.void("voided", "The family moved.")
        await engross.erasure.erase("erased")
        bundle = await engross.proof.evidence("signed")
    await site.contracts.admit("agreement", sample(reference="queued"), key="queued")
    jobs = await site.contracts.list(JobFilter())
    expected = {
        "version": committed.version,
        "access_key": (await engross.keys.create("issuer", holder="backend")).key,
        "derived_key": site.stores.schools.derive_key(SCHOOL, "00731"),
        "request": sample(reference="signed"),
        "jobs": [job.model_dump(mode="json", exclude={"signed_blob"}) for job in jobs],
    }
    return {"evidence.zip": bundle, "expected.json": json.dumps(expected, indent=1).encode()}


async def test_record(empty_site, storage, postgres, tmp_path):
    site, folder = empty_site, tmp_path / "archive"
    files = await live_a_little(site) | {f"blobs/{name}": blob for name, blob in site.blobs().items()}
    for name, file in (files | {"root.der": keys.root().der}).items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(file)
    if site.settings.production:
        url = site.settings.database_url.get_secret_value()
        subprocess.run(
            [postgres.bin / "pg_dump", "--no-owner", "--file", folder / "records.sql", url], check=True
        )
    else:
        with closing(sqlite3.connect(site.settings.records_file)) as database:
            database.execute("VACUUM INTO ?", [str(folder / "records.db")])

    FOLDER.mkdir(exist_ok=True)
    with tarfile.open(FOLDER / f"{storage}.tar.xz", "x:xz") as archive:
        archive.add(
            folder, ".", filter=lambda member: member.replace(uid=0, gid=0, uname="", gname="", deep=False)
        )
