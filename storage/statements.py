"""Running statements on the tables.

They run on a plain connection. A session, with the objects that it tracks, would double the CPU time that
a contract spends on its records. So a fetched row has the fields of its table's class, and is read-only.
"""

from functools import cache
from typing import Any, TypeVar, cast

from sqlalchemy import Connection, Insert, insert
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.sql.selectable import TypedReturnsRows
from sqlmodel import SQLModel

Row = TypeVar("Row", bound=SQLModel)


def fetch(connection: Connection, query: TypedReturnsRows[Row], **values: object) -> list[Row]:
    return cast("list[Row]", connection.execute(query, values).all())


def fetch_first(connection: Connection, query: TypedReturnsRows[Row], **values: object) -> Row | None:
    return cast("Row | None", connection.execute(query, values).first())


def fetch_one(connection: Connection, query: TypedReturnsRows[Row], **values: object) -> Row:
    return cast("Row", connection.execute(query, values).one())


def fields_of(row: SQLModel, *names: str) -> dict[str, Any]:
    return {name: getattr(row, name) for name in names}


def add(connection: Connection, table: type[Row], **values: object) -> Row:
    """Returns the row, with its defaults."""
    return fetch_one(connection, insert(table).returning(table), **values)


def add_if_absent(connection: Connection, table: type[SQLModel], **values: object) -> bool:
    """Let a unique constraint decide whether the row is new."""
    return connection.execute(_insert_if_absent(connection.dialect.name, table), values).rowcount == 1


@cache
def _insert_if_absent(dialect: str, table: type[SQLModel]) -> Insert:
    statement = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    return statement.on_conflict_do_nothing().execution_options(preserve_rowcount=True)
