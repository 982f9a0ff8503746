"""What is known of parties stays text, stays in the records, and goes with erasure and retention."""

import json
import logging
from datetime import timedelta
from string import Formatter

import pytest
from structlog.testing import capture_logs

from engross.parties.catalogs import catalog_for
from engross.settings import Settings
from engross.storage.tables import BlobUseRow
from support.homes import Home
from support.parties import MOTHER, TRIP, invite, reaching, sign, text_of, token_in, trip
from support.records import backdate, files_holding
from support.site import ENGROSS, SCHOOL
from support.templates import write_files

MARKER = "Quillfeather"
pytestmark = pytest.mark.sqlite_only


async def test_no_name_address_reason_or_token_leaves_the_records_and_erasure_takes_all(
    site, webhook, caplog
):
    caplog.set_level(logging.INFO)
    site.settings = Settings(**dict(site.settings) | {"smtp_url": None})
    person = {"name": f"Meera {MARKER}", "email": f"{MARKER}@example.org"}
    with capture_logs() as logs:
        async with site.worker():
            await site.issue("k1", trip(mother=person, father=person), "trip")
            invited = await site.engross.parties.invite("k1", show_link=True)
            tokens = [each.url.rpartition("/")[2] for each in invited.invitations]
            mother, father = map(site.engross.parties.link, tokens)
            await site.engross.parties.wait("k1")
            await sign(mother)
            await father.decline(f"Because of {MARKER}")
            run = site.bare.get_workflow_handle(f"signatures/{SCHOOL}/{invited.job_id}")
            await run.result()

            history = b"".join(event.SerializeToString() for event in (await run.fetch_history()).events)
            bodies = [site.stores.events.body(each) for each in await site.engross.events.list()]
            told = repr(
                [history, bodies, logs, caplog.text, await site.contracts.status("k1"), site.entries()]
            )
            assert [secret for secret in (MARKER, *tokens) if secret in told] == []
            assert files_holding(site.settings.home, *tokens) == []
            assert len(list(site.settings.mail_folder.rglob("*.eml"))) == 2

            await site.engross.erasure.erase("k1")
    assert (files_holding(site.settings.home, MARKER), site.blobs()) == ([], {})
    assert (await mother.open()).state == "withdrawn"
    assert (await site.engross.audit.verify()).fault is None


async def test_retention_spares_a_contract_that_waits_and_then_takes_its_parties_too(working):
    await working.engross.schools.set(keep_input_days=1, keep_unsigned_days=1, keep_signed_days=1)
    links = await invite(working, mail=False)
    await sign(links["mother"])
    await working.engross.parties.wait("k1")
    for kept in (2, 0):
        backdate(working, timedelta(days=2), BlobUseRow.__table__.c.since)
        await working.sweep()
        assert (await working.engross.audit.verify()).fault is None
        if kept:
            await sign(links["father"])
            job = await reaching(working, "completed")
            await working.bare.get_workflow_handle(f"signatures/{SCHOOL}/{job.job_id}").result()
            assert [party.email for party in (await working.engross.parties.status("k1")).parties] == [
                None
            ] * 2
    working.stores.blobs.sweep(grace=timedelta())
    assert working.blobs() == {}


async def test_users_text_stays_text_in_headers_and_bodies(working, mailbox, tmp_path):
    hostile = '<b>"M", x@example.org\nBcc: spy@example.org =?utf-8?q?=0ABcc:_spy@example.org?= {title}'
    files = {str(path.relative_to(TRIP)): path.read_bytes() for path in TRIP.rglob("*.*")}
    files["template.toml"] = files["template.toml"].replace(b"en-IN", b"ar")
    await working.publish(write_files(tmp_path / "arabic", files))
    await invite(working, data=trip(school={"name": hostile}, mother={"name": hostile, "email": MOTHER}))
    message = await mailbox.message(MOTHER)
    assert ("Bcc" in message, mailbox.to("spy@example.org"), mailbox.to("x@example.org")) == (False, [], [])
    assert [len(message[header].addresses) for header in ("From", "To")] == [1, 1]
    html = message.get_body(["html"]).get_content()
    assert ("<b>" in html, "&lt;b&gt;" in html, 'lang="ar" dir="rtl"' in html) == (False, True, True)
    assert "{title}" in text_of(message)
    assert (await working.engross.parties.link(token_in(message)).open()).direction == "rtl"


@pytest.mark.parametrize("language", ["hi-IN", "ar"])
def test_a_catalog_has_every_message_with_the_same_blanks(language):
    def blanks(text):
        return {name for _, name, _, _ in Formatter().parse(text) if name}

    for key, text in catalog_for("en").messages.items():
        translated = catalog_for(language).messages[key]
        assert (translated != text, blanks(translated)) == (True, blanks(text)), key
    assert catalog_for("fr") == catalog_for("en")


def test_the_embedded_stack_saves_the_invitation_and_says_so(tmp_path):
    home = Home(tmp_path)
    (tmp_path / "data.json").write_text(json.dumps(trip()))
    out, err = home.run(*ENGROSS, "issue", TRIP, "data.json", "--invite", "--json")
    job = json.loads(out)
    assert (job["completion"], f".eml files in {home.path / 'mail' / job['job_id']}" in err) == (
        "awaiting",
        True,
    )
    assert (len(list(home.path.glob("mail/*/*.eml"))), home.processes()) == (2, [])
