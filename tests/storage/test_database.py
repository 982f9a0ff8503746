from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import text
from sqlmodel import SQLModel

from engross.schemas.errors import InvalidSettings
from engross.settings import Settings
from engross.storage.stores import Stores


def test_the_migrations_make_exactly_the_tables_that_the_code_uses(store_settings):
    with closing(Stores(Settings(**store_settings))) as stores, stores.database.read() as session:
        assert compare_metadata(MigrationContext.configure(session.connection()), SQLModel.metadata) == []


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
    with closing(Stores(Settings(**store_settings))) as stores, stores.database.write() as session:
        session.exec(text("UPDATE alembic_version SET version_num = '9999'"))

    with pytest.raises(InvalidSettings, match="newer release"):
        Stores(Settings(**store_settings))
