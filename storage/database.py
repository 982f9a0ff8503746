"""Transactions on SQLite or PostgreSQL, with the same guarantees on both."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cache
from pathlib import Path

from filelock import FileLock
from sqlalchemy import URL, Engine, Insert, create_engine, exc, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlmodel import Session, SQLModel

from engross.schemas.errors import InvalidSettings, Unavailable
from engross.storage import migrations

# A client that freezes in mid-transaction would otherwise hold its school's turn for ever.
_TIME_LIMITS = text(
    "SELECT set_config('idle_in_transaction_session_timeout', '20s', true), "
    "set_config('lock_timeout', '25s', true)"
)
_INSUFFICIENT_PRIVILEGE = "42501"


class Database:
    """Opening one brings its tables up to date."""

    def __init__(self, url: str | URL) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgresql_engine(self.url)
        # SQLite's own wait for the write lock sleeps and polls; threads do better to queue here.
        self._writer: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()
        self._migrate()

    @contextmanager
    def read(self) -> Iterator[Session]:
        with self._reachable(), Session(self.engine, autoflush=False) as session:
            yield session

    @contextmanager
    def write(self) -> Iterator[Session]:
        """One transaction. Rows read `with_for_update` stay as they are until it ends."""
        with (
            self._reachable(),
            self._writer,
            Session(self.engine, expire_on_commit=False) as session,
            session.begin(),
        ):
            if self.is_sqlite:
                # SQLite has no row locks, and by default takes its write lock only at the first write.
                session.connection().exec_driver_sql("BEGIN IMMEDIATE")
            else:
                session.connection().execute(_TIME_LIMITS)
            yield session

    def check(self) -> None:
        with self.read() as session:
            session.connection().execute(text("SELECT 1"))

    def close(self) -> None:
        self.engine.dispose()

    @contextmanager
    def _reachable(self) -> Iterator[None]:
        try:
            yield
        except exc.ProgrammingError as error:
            if getattr(error.orig, "sqlstate", None) != _INSUFFICIENT_PRIVILEGE:
                raise
            raise InvalidSettings(
                "The role in ENGROSS_DATABASE_URL may not create or use engross's tables. "
                "Make it the database's owner."
            ) from None
        except (exc.OperationalError, exc.InterfaceError, exc.InternalError, exc.TimeoutError) as error:
            reason = str(getattr(error, "orig", "no free connection")).partition("\n")[0]
            place = self.url.set(query={})
            raise Unavailable(
                f"The database at {place} did not answer ({reason}). "
                "Check that it is running, and ENGROSS_DATABASE_URL."
            ) from None

    def _migrate(self) -> None:
        # Commands that start together would race on switching to WAL and on creating the tables.
        with FileLock(f"{self.url.database}.lock") if self.is_sqlite else nullcontext():
            with self.read() as session:
                if migrations.are_applied(session.connection()):
                    return
                if self.is_sqlite:
                    session.connection().exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.write() as session:
                if not self.is_sqlite:
                    session.connection().execute(text("SET LOCAL lock_timeout = 0"))
                    session.connection().execute(text("SELECT pg_advisory_xact_lock(hashtext('engross'))"))
                migrations.apply(session.connection())


def add_if_absent(session: Session, row: SQLModel) -> bool:
    """Let a unique constraint decide whether the row is new."""
    statement = _insert_if_absent(session.get_bind().dialect.name, type(row))
    return session.connection().execute(statement, row.model_dump()).rowcount == 1


@cache
def _insert_if_absent(dialect: str, table: type[SQLModel]) -> Insert:
    insert = sqlite.insert(table) if dialect == "sqlite" else postgresql.insert(table)
    return insert.on_conflict_do_nothing().execution_options(preserve_rowcount=True)


def _parse(given: str | URL) -> URL:
    try:
        url = make_url(given)
    except (exc.ArgumentError, ValueError):
        url = URL.create("unknown")
    if "@" in (url.host or ""):
        raise InvalidSettings("In ENGROSS_DATABASE_URL, write an @ in the password as %40.")
    if url.get_backend_name() in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
        return url
    raise InvalidSettings(
        "ENGROSS_DATABASE_URL must be postgresql://USER:PASSWORD@HOST/NAME or sqlite:///FILE."
    )


def _sqlite_engine(url: URL) -> Engine:
    path = Path(str(url.database))
    # Opening a file that exists would drop the locks that this process's connections hold on it.
    with suppress(OSError):
        path.touch(mode=0o600, exist_ok=False)

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        connection.executescript("PRAGMA foreign_keys=ON; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON")
        return connection

    return create_engine(url, creator=connect, hide_parameters=True, pool_size=16, max_overflow=-1)


def _postgresql_engine(url: URL) -> Engine:
    # Without these a server that stops answering would hold a thread for as long as TCP allows.
    patience = {"connect_timeout": "5", "tcp_user_timeout": "20000", "keepalives_idle": "10"}
    return create_engine(
        url.set(query={**patience, **url.query}),
        hide_parameters=True,
        isolation_level="READ COMMITTED",  # What is read after a lock must be what its last holder wrote.
        pool_pre_ping=True,
        pool_size=10,
        max_overflow=5,
    )
