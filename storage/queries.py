"""Running statements on the tables.

They run on a plain connection. A session, with the objects that it tracks, would double the CPU time that
a contract spends on its records. So a fetched row is an instance of its class that no session knows,
and is read-only.
"""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Insert, Update, bindparam, insert, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import class_mapper
from sqlalchemy.sql.selectable import TypedReturnsRows
from sqlmodel import SQLModel

type Rows = Sequence[Mapping[str, object]]


def fetch[Row: SQLModel](connection: Connection, query: TypedReturnsRows[Row], **values: object) -> list[Row]:
    """`query` selects, or is `returning`, whole rows of one table."""
    result = connection.execute(query, values)
    columns = tuple(result.keys())
    return [_instance(columns, row) for row in result.all()]


def fetch_first[Row: SQLModel](
    connection: Connection, query: TypedReturnsRows[Row], **values: object
) -> Row | None:
    result = connection.execute(query, values)
    columns, row = tuple(result.keys()), result.first()
    return None if row is None else _instance(columns, row)


def fetch_one[Row: SQLModel](connection: Connection, query: TypedReturnsRows[Row], **values: object) -> Row:
    result = connection.execute(query, values)
    row: Row = _instance(tuple(result.keys()), result.one())
    return row


def fields_of(row: SQLModel, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def add[Row: SQLModel](connection: Connection, table: type[Row], **values: object) -> Row:
    """Returns the row, with its defaults."""
    return fetch_one(connection, insert(table).returning(table), **values)


def add_if_absent(connection: Connection, table: type[SQLModel], **values: object) -> bool:
    """Let a unique constraint decide whether the row is new."""
    return connection.execute(_insert_if_absent(connection.dialect.name, table), values).rowcount == 1


def change[Row: SQLModel](connection: Connection, table: type[Row], row: Row, **values: object) -> Row:
    """Change a locked row, and return it as it now is."""
    statement, key = _update_by_key(table)
    which = {f"its_{name}": getattr(row, name) for name in key}
    changed: Row = fetch_one(connection, statement, **which, **values)
    return changed


def _instance(columns: tuple[str, ...], values: Sequence[object]) -> Any:
    """Without the constructor, which takes three times as long as a statement."""
    table = _table_with(columns)
    row = table.__new__(table)
    vars(row).update(zip(columns, values, strict=True))
    return row


@cache
def _table_with(columns: tuple[str, ...]) -> type[SQLModel]:
    for table in SQLModel.__subclasses__():
        if table.model_fields.keys() == set(columns):
            return table
    raise TypeError(f"No table's rows have just these columns: {', '.join(columns)}.")


@cache
def _update_by_key(table: type[SQLModel]) -> tuple[TypedReturnsRows[Any], list[str]]:
    key = [column.name for column in class_mapper(table).primary_key]
    return update(table).filter_by(**{name: bindparam(f"its_{name}") for name in key}).returning(table), key


@cache
def _insert_if_absent(dialect: str, table: type[SQLModel]) -> Insert:
    statement = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    return statement.on_conflict_do_nothing().execution_options(preserve_rowcount=True)


def add_all_absent(connection: Connection, table: type[SQLModel], rows: Rows, telling: str) -> set[str]:
    """`add_if_absent` for many. Returns the column `telling` of those that were new."""
    return (
        set(connection.scalars(_insert_all_absent(connection.dialect.name, table, telling), rows))
        if rows
        else set()
    )


def change_all(
    connection: Connection, table: type[SQLModel], changes: Mapping[str, Mapping[str, object]]
) -> None:
    """Change locked rows of a table whose key is one column. Every change names the same fields."""
    if changes:
        statement, key = _update_all(table)
        connection.execute(statement, [{key: value, **fields} for value, fields in changes.items()])


@cache
def _insert_all_absent(dialect: str, table: type[SQLModel], telling: str) -> Insert:
    return _insert_if_absent(dialect, table).returning(class_mapper(table).columns[telling])


@cache
def _update_all(table: type[SQLModel]) -> tuple[Update, str]:
    [key] = class_mapper(table).primary_key
    return update(table).where(key == bindparam("its_key")), "its_key"
