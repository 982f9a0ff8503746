import pytest

from support.parties import TRIP, MailServer


@pytest.fixture
async def mailbox():
    server = MailServer()
    await server.start()
    yield server
    server.stop()


@pytest.fixture
def store_settings(store_settings, mailbox):
    return store_settings | {"smtp_url": mailbox.url, "public_url": "https://sign.example.org"}


@pytest.fixture
async def site(empty_site):
    await empty_site.engross.schools.create()
    await empty_site.publish(TRIP)
    return empty_site
