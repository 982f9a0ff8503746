"""Writes this release's stores for test_stores.py. Run it once, for each release:

pytest tests/releases/record_stores.py
"""

import json

from engross.schemas.jobs import JobFilter
from engross.worker import QUEUES
from support import keys, releases
from support.site import SCHOOL, sample
from support.templates import write_files


async def live_a_little(site):
    """A job in every state, and a row in each table that outlasts a day."""
    engross = site.engross
    await engross.schools.create(require_approval=True, keep_unsigned_days=36500)
    async with site.worker(QUEUES):
        committed = await engross.templates.commit(releases.small_agreement(), "The first wording")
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
        bundle = await engross.evidence.bundle("signed")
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
    write_files(folder, files | {"root.der": keys.root().der})
    if site.settings.production:
        url = site.settings.database_url.get_secret_value()
        releases.dump_postgresql(postgres, url, folder / "records.sql")
    else:
        releases.copy_sqlite(site.settings.records_file, folder / "records.db")
    releases.pack(folder, storage)
