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
from engross.workflows import parties as steps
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


def around_each_write(site, monkeypatch, reach):
    """Call `reach` just before and after each write takes effect.

    If it raises `CancelledError`, no handler runs, as none would in a worker that is killed.
    """
    bucket = type(site.stores.blobs.bucket)
    real_write, real_put = Database.write, bucket.put_all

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

    monkeypatch.setattr(Database, "write", write)
    monkeypatch.setattr(bucket, "put_all", put_all)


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
    points, passed, traps = 10, Counter(), {}

    def reach():
        if activity.in_activity() and activity.info().activity_type in ("seal_answer", "audit_answer"):
            job_id = activity.info().workflow_id.rpartition("/")[2]
            passed[job_id] += 1
            if passed[job_id] == traps[job_id]:
                raise asyncio.CancelledError

    async def answer(number):
        key = f"k{number}"
        link = (await invite(working, key, trip(student=key), mail=False))["mother"]
        traps[(await working.contracts.status(key)).job_id] = number
        await sign(link)
        await working.engross.parties.wait(key)
        return await signatures(working, key)

    around_each_write(working, monkeypatch, reach)
    assert await asyncio.gather(*map(answer, range(1, points))) == [1] * (points - 1)
    assert passed[max(traps, key=traps.get)] == points - 2, "There is a write without its trap."
    assert len(working.entries("contract.party_signed")) == points - 1
    assert (await working.engross.audit.verify()).fault is None


@pytest.mark.sqlite_only
@pytest.mark.slow
async def test_steps_that_are_cut_off_at_any_write_invite_remind_and_expire_once(
    working, mailbox, webhook, monkeypatch
):
    """Contract number n has the first attempt of every step cut off at that attempt's nth point."""
    writes = {steps.review: 1, steps.invite: 1, steps.send_mail: 2}
    points = {step.name: 2 * count for step, count in writes.items()}
    numbers, sent_but_not_noted = range(1, max(points.values()) + 2), 3
    passed, cuts = Counter(), set()
    mailbox.refusals[FATHER] = "550 Unknown"

    def reach():
        if activity.in_activity() and (info := activity.info()).activity_type in points and info.attempt == 1:
            attempt, job_id = (info.workflow_run_id, info.activity_id), info.workflow_id.rpartition("/")[2]
            passed[attempt] += 1
            if passed[attempt] == traps[job_id]:
                cuts.add((info.activity_type, passed[attempt]))
                raise asyncio.CancelledError

    async def settled(number, count):
        """Once that many messages have arrived, and none is left to send."""
        names = {message["Message-ID"] for message in mailbox.to(f"m{number}@example.org")}
        return len(names) >= count and not (await working.engross.parties.status(f"k{number}")).is_busy

    async def all_settled(count):
        return all([await settled(number, count) for number in numbers])

    def bring_forward(table, column):
        past = "'2020-01-01 00:00:00.000000'"
        execute(working, f"UPDATE {table} SET {column} = {past}", f"UPDATE completions SET wake_at = {past}")

    requests = {f"k{n}": trip(mother={"name": "Meera Rao", "email": f"m{n}@example.org"}) for n in numbers}
    jobs = await asyncio.gather(*(working.issue(key, data, "trip") for key, data in requests.items()))
    traps = {job.job_id: number for job, number in zip(jobs, numbers, strict=True)}
    for step in writes:
        working.alter(step, pause=0.01)
    around_each_write(working, monkeypatch, reach)

    for key, data in requests.items():
        await working.contracts.submit("trip", data, key=key, invite=True)
    await eventually(lambda: all_settled(1))
    bring_forward("parties", "remind_at")
    await eventually(lambda: all_settled(2))
    bring_forward("completions", "expires_at")
    for job in jobs:
        await reaching(working, "expired", job.key)
        await working.bare.get_workflow_handle(f"signatures/{SCHOOL}/{job.job_id}").result()

    assert cuts == {(name, point + 1) for name, count in points.items() for point in range(count)}
    for number in numbers:
        copies = Counter(message["Message-ID"] for message in mailbox.to(f"m{number}@example.org"))
        assert list(copies.values()) == [2 if number == sent_but_not_noted else 1] * 2
    assert Counter(events(working)) == Counter(
        ["undeliverable", "reminder_due", "reminder_due", "expired"] * len(jobs)
    )
    for event in ("contract.invited", "contract.expired_unsigned"):
        assert sorted(entry["job_id"] for entry in working.entries(event)) == sorted(traps)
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
