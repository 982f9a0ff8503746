"""Promise 11, and that an answer which was acknowledged is never lost. Each test counts effects."""

import asyncio
from collections import Counter
from contextlib import contextmanager
from datetime import timedelta

import pytest
from temporalio import activity

from engross.schemas.errors import LinkClosed
from engross.settings import Settings
from engross.storage.database import Database
from support import keys
from support.parties import FATHER, MOTHER, events, invite, reaching, sign, text_of, token_in, trip
from support.records import execute
from support.runs import forget
from support.site import SCHOOL, eventually


async def acknowledged(*answers):
    outcomes = await asyncio.gather(*answers, return_exceptions=True)
    assert [
        each for each in outcomes if isinstance(each, Exception) and not isinstance(each, LinkClosed)
    ] == []
    return [each for each in outcomes if not isinstance(each, Exception)]


async def signatures(site, key="k1"):
    return (await site.contracts.download(key)).count(b"/ByteRange") - 1


@pytest.mark.postgresql_only
async def test_of_ten_answers_at_once_by_each_of_two_parties_one_each_counts(working, webhook):
    links = await invite(working, mail=False)
    answers = [sign(link, typed_name=f"Name {number}") for number in range(10) for link in links.values()]
    assert sorted(each.field for each in await acknowledged(*answers)) == ["father", "mother"]
    await reaching(working, "completed")
    assert (await signatures(working), events(working)) == (2, ["party_signed", "party_signed", "completed"])
    assert (await working.engross.evidence.verify(await working.contracts.download("k1"))).ok

    for number in range(4):
        key = f"void-{number}"
        link = (await invite(working, key, mail=False))["mother"]

        async def void(key=key, pause=number * 0.03):
            await asyncio.sleep(pause)
            await working.contracts.void(key, "A mistake")

        answers = await acknowledged(sign(link, strokes=[[(0, 0), (9, 9)]]), void())
        assert (await working.engross.parties.wait(key)).completion == "withdrawn"
        assert await signatures(working, key) == len(answers) - 1
    assert (await working.engross.audit.verify()).fault is None


@pytest.mark.sqlite_only
async def test_an_answer_outlives_its_deadline_the_loss_of_temporals_state_and_a_missing_key(site, tmp_path):
    without_key = site.settings
    key = {"signing_key": str(keys.issue().pkcs12(tmp_path)), "signing_password": keys.PASSWORD}
    site.settings = with_key = Settings(**dict(without_key) | key)
    async with site.worker():
        links = await invite(site, mail=False)
    run = site.bare.get_workflow_handle(f"signatures/{SCHOOL}/{(await site.contracts.status('k1')).job_id}")
    await sign(links["mother"])
    await forget(site, run)
    execute(site, "UPDATE completions SET expires_at = '2020-01-01 00:00:00'")
    with pytest.raises(LinkClosed, match="expired"):
        await sign(links["father"])

    site.settings = without_key
    async with site.worker():
        await reaching(site, "expired")
        assert "development key seals no answer" in (await site.engross.parties.status("k1")).problem
    assert await signatures(site) == 0

    site.settings = with_key
    async with site.worker():
        await run.result()
    assert [party.state for party in (await site.contracts.status("k1")).parties] == ["signed", "expired"]
    assert await signatures(site) == 1


@pytest.mark.sqlite_only
async def test_a_step_that_is_cut_off_before_or_after_any_write_seals_once(working, monkeypatch):
    """No handler runs after the cut, as none would in a worker that is killed."""
    points, passed, traps = 10, Counter(), {}
    bucket = type(working.stores.blobs.bucket)
    real_write, real_put = Database.write, bucket.put_all

    def reach():
        if activity.in_activity() and activity.info().activity_type in ("seal_answer", "audit_answer"):
            job_id = activity.info().workflow_id.rpartition("/")[2]
            passed[job_id] += 1
            if passed[job_id] == traps[job_id]:
                raise asyncio.CancelledError

    @contextmanager
    def write(self):
        with real_write(self) as connection:
            yield connection
            reach()
        reach()

    def put_all(self, contents):
        reach()
        real_put(self, contents)
        reach()

    async def answer(number):
        key = f"k{number}"
        link = (await invite(working, key, trip(student=key), mail=False))["mother"]
        traps[(await working.contracts.status(key)).job_id] = number
        await sign(link)
        await working.engross.parties.wait(key)
        return await signatures(working, key)

    monkeypatch.setattr(Database, "write", write)
    monkeypatch.setattr(bucket, "put_all", put_all)
    assert await asyncio.gather(*map(answer, range(1, points))) == [1] * (points - 1)
    assert passed[max(traps, key=traps.get)] == points - 2, "There is a write without its trap."
    assert len(working.entries("contract.party_signed")) == points - 1
    assert (await working.engross.audit.verify()).fault is None


@pytest.mark.sqlite_only
async def test_mail_waits_for_its_server_and_a_refused_address_is_reported(working, mailbox, webhook):
    parties = working.engross.parties
    mailbox.stop()
    mailbox.refusals[FATHER] = f"550 <{FATHER}> is unknown"
    await invite(working, show_link=False)

    async def deliveries_are(*wanted):
        found = (await parties.status("k1")).parties
        return tuple(party.delivery for party in found if party.problem) == wanted and found

    await eventually(lambda: deliveries_are("pending", "pending"))
    await mailbox.start()
    await mailbox.message(MOTHER)
    _, father = await eventually(lambda: deliveries_are("failed"))
    assert ("550" in father.problem, FATHER in father.problem) == (True, False)
    assert (len(mailbox.received), events(working)) == (1, ["undeliverable"])


@pytest.mark.sqlite_only
async def test_reminders_bring_new_links_until_the_deadline_ends_them_all(working, mailbox, webhook):
    second = timedelta(seconds=1)
    await invite(working, show_link=False, in_order=True, remind_every=2 * second, expires_in=3.9 * second)
    tokens = [token_in(await mailbox.message(MOTHER, number)) for number in (1, 2)]
    assert "still waiting" in text_of(mailbox.to(MOTHER)[1])
    assert len(set(tokens)) == 2
    await reaching(working, "expired")
    assert [(await working.engross.parties.link(token).open()).state for token in tokens] == ["expired"] * 2
    assert (mailbox.to(FATHER), events(working)) == ([], ["reminder_due", "expired"])
