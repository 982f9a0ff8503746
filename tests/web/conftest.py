import pytest

from support.front import serving


@pytest.fixture
def store_settings(store_settings):
    """Webhooks go to the tests' own servers."""
    return store_settings | {"webhooks_allow_private": True}


@pytest.fixture
async def front(site):
    async with serving(site) as served:
        yield served
