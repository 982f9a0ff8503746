"""Servers start when a test first needs them, and serve the whole run."""

from contextlib import closing

import pytest

from engross.processes.renderer import ChildRenderer
from engross.settings import Settings
from support import keys
from support.parties import MailServer
from support.servers import MinIO, Postgres, Temporal
from support.site import Site, new_namespace

STORAGE_PAIRS = ["sqlite-folder", "postgresql-minio"]


@pytest.fixture(scope="session")
def temporal():
    with Temporal() as server:
        yield server


@pytest.fixture(scope="session")
def postgres():
    with Postgres() as server:
        yield server


@pytest.fixture(scope="session")
def minio():
    with MinIO() as server:
        yield server


@pytest.fixture(scope="session")
async def renderer():
    """Shared, since a child takes a second to load the PDF libraries."""
    shared = ChildRenderer(Settings(), 2)
    yield shared
    await shared.close()


@pytest.fixture
async def mailbox():
    server = MailServer()
    await server.start()
    yield server
    server.stop()


@pytest.fixture(params=STORAGE_PAIRS)
def storage(request):
    """A test runs on both pairs, unless it is marked `sqlite_only` or `postgresql_only`."""
    return request.param


def pytest_collection_modifyitems(items):
    def is_wanted(item):
        pair = getattr(item, "callspec", None) and item.callspec.params.get("storage")
        other = {"sqlite-folder": "postgresql_only", "postgresql-minio": "sqlite_only"}.get(pair)
        return not (other and item.get_closest_marker(other))

    items[:] = filter(is_wanted, items)


@pytest.fixture
def store_settings(request, storage, tmp_path):
    """The settings of empty stores. With PostgreSQL they are production's, with a key of their own."""
    if storage == "sqlite-folder":
        return {"home": tmp_path / "home"}
    return {
        "home": tmp_path / "home",
        "database_url": request.getfixturevalue("postgres").new_database(),
        "blob_url": request.getfixturevalue("minio").new_bucket(),
        "signing_key": str(keys.issue("Platform").pkcs12(tmp_path)),
        "signing_password": keys.PASSWORD,
    }


@pytest.fixture
def minio_client(request, storage):
    return request.getfixturevalue("minio").client if storage == "postgresql-minio" else None


@pytest.fixture
async def empty_site(store_settings, minio_client, temporal, renderer):
    bare = await new_namespace(temporal.address)
    settings = Settings(
        temporal_address=temporal.address, temporal_namespace=bare.namespace, **store_settings
    )
    with closing(Site(settings, bare, renderer, minio_client)) as installation:
        yield installation


@pytest.fixture
async def site(empty_site):
    """An installation in which the school exists and has published `agreement`. No worker runs yet."""
    await empty_site.engross.schools.create()
    await empty_site.publish()
    return empty_site


@pytest.fixture
async def working(site):
    """The same, with a contracts worker."""
    async with site.worker():
        yield site
