"""Running statements on the tables.

They run on a plain connection. A session, with the objects that it tracks, would double the CPU time that
a contract spends on its records. So a fetched row has the fields of its table's class, and is read-only.
"""

from functools import cache
from typing import Any, cast

from sqlalchemy import Connection, Insert, Update, bindparam, insert, update
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import class_mapper
from sqlalchemy.sql.selectable import TypedReturnsRows
from sqlmodel import SQLModel


def fetch[Row: SQLModel](connection: Connection, query: TypedReturnsRows[Row], **values: object) -> list[Row]:
    return cast("list[Row]", connection.execute(query, values).all())


def fetch_first[Row: SQLModel](
    connection: Connection, query: TypedReturnsRows[Row], **values: object
) -> Row | None:
    return cast("Row | None", connection.execute(query, values).first())


def fetch_one[Row: SQLModel](connection: Connection, query: TypedReturnsRows[Row], **values: object) -> Row:
    return cast("Row", connection.execute(query, values).one())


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
    return fetch_one(connection, cast("TypedReturnsRows[Row]", statement), **which, **values)


@cache
def _update_by_key(table: type[SQLModel]) -> tuple[Update, list[str]]:
    key = [column.name for column in class_mapper(table).primary_key]
    return update(table).filter_by(**{name: bindparam(f"its_{name}") for name in key}).returning(table), key


@cache
def _insert_if_absent(dialect: str, table: type[SQLModel]) -> Insert:
    statement = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    return statement.on_conflict_do_nothing().execution_options(preserve_rowcount=True)
