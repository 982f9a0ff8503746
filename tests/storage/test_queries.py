import pytest
from sqlmodel import SQLModel, select

from engross.storage.queries import add, change, fetch, fetch_first, fetch_one
from engross.storage.tables import SchoolRow


def test_a_row_is_an_instance_of_its_tables_class(site):
    query = select(SchoolRow).filter_by(slug="oak")
    with site.stores.database.write() as connection:
        assert fetch_first(connection, query) is None
        added = add(connection, SchoolRow, slug="oak", secret=b"s", settings={})
        changed = change(connection, SchoolRow, added, settings={"a": 1})
        rows = [*fetch(connection, query), fetch_first(connection, query), fetch_one(connection, query)]

    assert {type(row) for row in [added, changed, *rows]} == {SchoolRow}
    assert added.model_dump() == {
        "slug": "oak",
        "secret": b"s",
        "settings": {},
        "created_at": added.created_at,
    }
    assert [row.settings for row in [changed, *rows]] == [{"a": 1}] * 4
    with pytest.raises(AttributeError):
        added.slug = "elm"


@pytest.mark.sqlite_only
def test_part_of_a_row_is_not_passed_off_as_a_whole_one(site):
    with site.stores.database.write() as connection:
        add(connection, SchoolRow, slug="oak", secret=b"s", settings={})
        with pytest.raises(TypeError, match="these columns: slug"):
            fetch(connection, select(SchoolRow.slug))


def test_its_columns_tell_each_table_from_the_others():
    columns = [frozenset(table.model_fields) for table in SQLModel.__subclasses__()]
    assert len(set(columns)) == len(SQLModel.metadata.tables)
