"""Webhooks, sent to a receiver of our own on loopback."""

import asyncio
import json
from contextlib import closing

import pytest
import standardwebhooks
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from engross.schemas.errors import NotAllowed, NotFound
from engross.workflows.events import deliver
from support.site import Site, eventually, sample


class Receiver:
    def __init__(self):
        self.requests = []
        self.statuses = []
        self.may_answer = asyncio.Event()
        self.may_answer.set()

    async def handle(self, request):
        self.requests.append((await request.read(), {k.lower(): v for k, v in request.headers.items()}))
        await self.may_answer.wait()
        return web.Response(status=self.statuses.pop(0) if self.statuses else 204, headers={"location": "/"})


@pytest.fixture
def store_settings(store_settings):
    return store_settings | {"webhooks_allow_private": True}


@pytest.fixture
async def receiver(site):
    site.alter(deliver, pause=0.1)
    receiver, application = Receiver(), web.Application()
    application.router.add_post("/", receiver.handle)
    async with Server(application) as server:
        await site.engross.schools.set(webhook_url=str(server.make_url("/")))
        yield receiver


async def events_that_are(site, status, count=1):
    async def enough():
        events = await site.engross.events.list(status)
        return events if len(events) == count else None

    return await eventually(enough)


async def test_both_endings_arrive_signed_with_ids_and_digests_only(working, receiver):
    signed = await working.issue("good", sample(student="Private Name"))
    failed = await working.issue("bad", sample(student="Private 中"))
    await events_that_are(working, "delivered", 2)

    secret = (await working.cli("event", "secret", "--json")).json["secret"]
    told = {
        body["type"]: body["data"]
        for body in (standardwebhooks.Webhook(secret).verify(*request) for request in receiver.requests)
    }
    assert told["contract.signed"]["signed_digest"] == signed.signed_digest
    assert (told["contract.failed"]["job_id"], told["contract.failed"]["error_code"]) == (
        failed.job_id,
        "MissingGlyph",
    )
    assert "Private" not in json.dumps(told)


@pytest.mark.sqlite_only
async def test_an_event_is_retried_given_up_and_sent_again_under_one_id(working, receiver):
    working.alter(deliver, pause=0.1, attempts=3)
    receiver.statuses = [500, 307, 429]
    await working.issue("k")
    [event] = await events_that_are(working, "failed")
    assert event.last_error == "The receiver answered 429."

    assert (await working.cli("event", "resend", event.event_id)).code == 0
    await events_that_are(working, "delivered")
    assert len(receiver.requests) >= 4
    assert {(body, headers["webhook-id"]) for body, headers in receiver.requests} == {
        (receiver.requests[0][0], event.event_id)
    }
    with pytest.raises(NotFound):
        await working.engross.acting("other").events.resend(event.event_id)


@pytest.mark.sqlite_only
async def test_contracts_are_signed_while_the_receiver_holds_more_requests_than_a_worker_has_slots(
    working, receiver
):
    receiver.may_answer.clear()
    backlog = 4 * working.settings.render_processes + 5
    await asyncio.gather(*(working.issue(f"k{number}") for number in range(backlog)))

    async def all_held():
        return len(receiver.requests) >= backlog

    await eventually(all_held)
    assert (await working.issue("last")).status == "signed"
    assert await working.engross.events.list("delivered") == []
    receiver.may_answer.set()


@pytest.mark.sqlite_only
async def test_by_default_a_private_receiver_is_refused_and_never_reached(site, receiver):
    settings = site.settings.model_copy(update={"webhooks_allow_private": False})
    url = (await site.engross.schools.get()).settings.webhook_url
    with closing(Site(settings, site.bare, site.renderer)) as strict:
        with pytest.raises(NotAllowed, match="ENGROSS_WEBHOOKS_ALLOW_PRIVATE"):
            await strict.engross.schools.set(webhook_url=url)

        async with strict.worker():
            assert (await strict.issue("k")).status == "signed"
            [event] = await events_that_are(strict, "failed")

    assert "private or link-local" in event.last_error
    assert receiver.requests == []


async def test_the_sweep_sends_an_event_whose_workflow_was_terminated(working, receiver):
    receiver.may_answer.clear()
    await working.issue("k")
    [event] = await events_that_are(working, "sending")
    await eventually(lambda: asyncio.to_thread(lambda: receiver.requests))
    assert (await working.sweep())["resume_events"] == 0
    await working.bare.get_workflow_handle(f"event/{event.school}/{event.event_id}").terminate()

    async def is_resumed():
        return (await working.sweep())["resume_events"] == 1

    await eventually(is_resumed)
    await eventually(lambda: asyncio.to_thread(lambda: len(receiver.requests) == 2))
    receiver.may_answer.set()
    await events_that_are(working, "delivered")
