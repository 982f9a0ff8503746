from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import psycopg
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlmodel import SQLModel

from engross.schemas.contracts import Caller
from engross.schemas.errors import InvalidSettings, Unavailable
from engross.settings import Settings
from engross.storage import audit, database
from engross.storage.stores import Stores


def test_the_migrations_make_exactly_the_tables_that_the_code_uses(store_settings):
    with closing(Stores(Settings(**store_settings))) as stores, stores.database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection), SQLModel.metadata) == []


def test_every_row_belongs_to_a_school_but_for_shared_files_and_the_sign_ins_of_a_key():
    without = {name for name, table in SQLModel.metadata.tables.items() if "school" not in table.columns}
    assert without == {"schools", "sign_ins", "template_files"}


def test_many_can_open_an_empty_database_at_once(store_settings):
    def open_and_count(_):
        with closing(Stores(Settings(**store_settings))) as stores:
            return len(stores.schools.all())

    with ThreadPoolExecutor(6) as threads:
        assert list(threads.map(open_and_count, range(6))) == [0] * 6


def test_a_database_from_a_newer_release_is_refused(store_settings):
    with closing(Stores(Settings(**store_settings))) as stores, stores.database.write() as connection:
        connection.execute(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(InvalidSettings, match="newer release"):
        Stores(Settings(**store_settings))


@pytest.mark.postgresql_only
def test_a_client_that_freezes_in_a_transaction_loses_its_turn(store_settings):
    caller = Caller(school="northfield", actor="asha")

    def freeze_until_another_has_written(stores):
        impatient = database.Database(stores.database.url, idle_seconds=1)
        with closing(impatient), impatient.write() as connection:
            audit.append(connection, caller.school, "frozen", caller.actor)
            with ThreadPoolExecutor() as threads:
                threads.submit(stores.schools.change, caller, {"legal_hold": True}).result()

    with closing(Stores(Settings(**store_settings))) as stores:
        stores.schools.create(caller, {})
        with pytest.raises(Unavailable):
            freeze_until_another_has_written(stores)
        assert stores.schools.get(caller.school).settings.legal_hold
        assert stores.chains.head(caller.school).length == 2


@pytest.mark.postgresql_only
def test_a_connection_that_the_server_closed_while_it_was_idle_is_replaced_unnoticed(store_settings):
    others = "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
    with closing(Stores(Settings(**store_settings))) as stores:
        stores.schools.create(Caller(school="northfield", actor="asha"), {})
        with psycopg.connect(store_settings["database_url"], autocommit=True) as connection:
            assert connection.execute(f"SELECT pg_terminate_backend(pid, 5000) {others}").fetchall()

        assert [school.slug for school in stores.schools.all()] == ["northfield"]


@pytest.mark.postgresql_only
def test_a_role_that_cannot_create_tables_is_told_so(store_settings):
    with psycopg.connect(store_settings["database_url"], autocommit=True) as connection:
        connection.execute("CREATE ROLE guest LOGIN")
    url = store_settings["database_url"].replace("//engross@", "//guest@")

    with pytest.raises(InvalidSettings, match="owner"):
        Stores(Settings(**store_settings | {"database_url": url}))


@pytest.mark.parametrize(
    "setting",
    [
        {"database_url": "postgresql://engross:p@SECRET@127.0.0.1/engross"},
        {"database_url": "mysql://engross:SECRET@127.0.0.1/engross"},
        {"blob_url": "http://key:SECRET/SECRET@127.0.0.1/bucket"},
        {"blob_url": "http://key:/SECRET@127.0.0.1/bucket"},
        {"blob_url": "http://key:SECRET@127.0.0.1:port/bucket"},
        {"blob_url": "s3://key:SECRET@bucket"},
    ],
)
def test_a_malformed_url_is_refused_without_showing_its_secret(setting, tmp_path):
    with pytest.raises(InvalidSettings, match="ENGROSS_") as raised:
        Stores(Settings(home=tmp_path, **setting))
    assert "SECRET@" not in str(raised.value).replace("KEY:SECRET@HOST", "")


def test_records_are_for_their_owner_alone_and_stay_out_of_git(tmp_path):
    with closing(Stores(Settings(home=tmp_path / "home", database_url=f"sqlite:///{tmp_path}/own.db"))):
        assert [(tmp_path / name).stat().st_mode & 0o077 for name in ("own.db", "own.db-wal", "home")] == [
            0
        ] * 3
    assert (tmp_path / "home" / ".gitignore").read_text() == "*\n"
