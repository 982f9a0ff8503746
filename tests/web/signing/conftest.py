import pytest

from support.front import serving
from support.parties import TRIP


@pytest.fixture
def store_settings(store_settings, storage, mailbox):
    """Production has to be told where links lead. Elsewhere they lead to the server."""
    public = {"public_url": "https://sign.example.org"} if storage == "postgresql-minio" else {}
    return store_settings | public | {"smtp_url": mailbox.url}


@pytest.fixture
async def site(empty_site):
    await empty_site.engross.schools.create()
    await empty_site.publish(TRIP)
    return empty_site


@pytest.fixture
async def front(working):
    async with serving(working) as served:
        working.engross.parties.note_served_at(served.url)
        yield served
