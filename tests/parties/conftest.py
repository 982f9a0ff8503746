import pytest
from aiohttp import web
from aiohttp.test_utils import TestServer as Server

from support.parties import TRIP


@pytest.fixture
def store_settings(store_settings, mailbox):
    mail = {"smtp_url": mailbox.url, "public_url": "https://sign.example.org"}
    return store_settings | mail | {"webhooks_allow_private": True}


@pytest.fixture
async def webhook(site):
    async def receive(_):
        return web.Response(status=204)

    receiver = web.Application()
    receiver.router.add_post("/", receive)
    async with Server(receiver) as server:
        await site.engross.schools.set(webhook_url=str(server.make_url("/")))
        yield


@pytest.fixture
async def site(empty_site):
    await empty_site.engross.schools.create()
    await empty_site.publish(TRIP)
    return empty_site
