"""Transactions on SQLite or PostgreSQL, with the same guarantees on both."""

import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, Self

from filelock import FileLock
from sqlalchemy import URL, Connection, Engine, StaticPool, create_engine, event, exc, make_url, text

from engross.home import fault_of
from engross.schemas.errors import InvalidSettings, Unavailable
from engross.storage import migrations

# SQLite has no row locks, and by default takes its write lock only at the first write.
_BEGIN_ON_SQLITE = "BEGIN IMMEDIATE"
# What is read after a lock must be what its last holder wrote. Without the limits, a client that freezes in
# mid-transaction would hold its school's turn for ever.
_BEGIN_ON_POSTGRESQL = (
    "BEGIN ISOLATION LEVEL READ COMMITTED; "
    "SET LOCAL idle_in_transaction_session_timeout = '{idle}s'; SET LOCAL lock_timeout = '{lock}s'"
)
_INSUFFICIENT_PRIVILEGE = "42501"
# The connection that was used last has the warmest caches.
_ON_BOTH = {"hide_parameters": True, "pool_use_lifo": True}


class Database:
    """Opening one brings its tables up to date."""

    def __init__(self, url: str | URL, *, idle_seconds: int = 20) -> None:
        self.url = _parse(url)
        self.is_sqlite = self.url.get_backend_name() == "sqlite"
        self.engine = _sqlite_engine(self.url) if self.is_sqlite else _postgresql_engine(self.url)
        on_postgresql = _BEGIN_ON_POSTGRESQL.format(idle=idle_seconds, lock=idle_seconds + 5)
        self._begin = _BEGIN_ON_SQLITE if self.is_sqlite else on_postgresql
        # SQLite's own wait for the write lock sleeps and polls; threads do better to queue here.
        self._writer: AbstractContextManager[object] = threading.Lock() if self.is_sqlite else nullcontext()
        self._migrate()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """No transaction: each statement sees what is committed when it starts."""
        with self._reachable(), self.engine.connect() as connection:
            is_snapshot = isinstance(connection.connection.dbapi_connection, _Snapshot)
            try:
                yield connection
            finally:
                if is_snapshot:
                    connection.invalidate()

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction. Rows read `with_for_update` stay as they are until it ends."""
        with self._writer, self.read() as connection, connection.begin():
            connection.exec_driver_sql(self._begin)
            yield connection

    def check(self) -> None:
        with self.read() as connection:
            connection.execute(text("SELECT 1"))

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
            if self.is_sqlite:
                raise Unavailable(self._file_fault(reason)) from None
            place = self.url.set(query={})
            raise Unavailable(
                f"The database at {place} did not answer ({reason}). "
                "Check that it is running, and ENGROSS_DATABASE_URL."
            ) from None

    def _file_fault(self, reason: str) -> str:
        file = Path(str(self.url.database)).absolute()
        remedy = (
            fault_of(file.parent) or f"SQLite says: {reason}. Check the file, its permissions and its disk."
        )
        return f"The database {file} cannot be used. {remedy}"

    def _migrate(self) -> None:
        with self.read() as connection:
            if migrations.are_applied(connection):  # Then nothing is written, not even a lock.
                return
        if self.is_sqlite and fault_of(Path(str(self.url.database)).absolute().parent):
            with self.read() as connection:
                copy = _migrated_copy(connection)
            self.engine.dispose()
            self.engine = copy
            return
        # Commands that start together would race on switching to WAL and on creating the tables.
        with FileLock(f"{self.url.database}.lock") if self.is_sqlite else nullcontext():
            with self.read() as connection:
                if migrations.are_applied(connection):
                    return
                if self.is_sqlite:
                    connection.exec_driver_sql("PRAGMA journal_mode=WAL")
            with self.write() as connection:
                if not self.is_sqlite:
                    connection.execute(text("SET LOCAL lock_timeout = 0"))
                    connection.execute(text("SELECT pg_advisory_xact_lock(hashtext('engross'))"))
                migrations.apply(connection)


def _parse(given: str | URL) -> URL:
    try:
        url = make_url(given)
    except exc.ArgumentError, ValueError:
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


class _Snapshot(sqlite3.Connection):
    """Reads a file beside which SQLite cannot make its log's index: the folder is read-only, or full.

    Anyone who was writing would have made that index. A snapshot takes no locks, so it serves one use.
    """

    @classmethod
    def of(cls, path: Path) -> Self:
        has_log = Path(f"{path}-wal").exists()
        uri = f"{path.absolute().as_uri()}?{'mode=ro&vfs=unix-none' if has_log else 'immutable=1'}"
        snapshot = cls(uri, uri=True, isolation_level=None, check_same_thread=False)
        snapshot.execute("PRAGMA locking_mode=EXCLUSIVE")  # Keeps the index in memory.
        snapshot.execute("PRAGMA query_only=ON")
        return snapshot


def _sqlite_engine(url: URL) -> Engine:
    path = Path(str(url.database))
    # Opening a file that exists would drop the locks that this process's connections hold on it.
    with suppress(OSError):
        path.touch(mode=0o600, exist_ok=False)

    def connect() -> sqlite3.Connection:
        connection = sqlite3.connect(path, timeout=30, isolation_level=None, check_same_thread=False)
        try:
            connection.executescript(
                "PRAGMA foreign_keys=ON; PRAGMA synchronous=FULL; PRAGMA secure_delete=ON"
            )
        except sqlite3.OperationalError:
            connection.close()
            if fault_of(path.absolute().parent):
                return _Snapshot.of(path)
            raise
        return connection

    return create_engine(url, creator=connect, pool_size=16, max_overflow=-1, **_ON_BOTH)


def _migrated_copy(original: Connection) -> Engine:
    """For reading an older release's file that cannot be written. The copy is in memory."""
    memory = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    source = original.connection.dbapi_connection
    assert isinstance(source, sqlite3.Connection)
    source.backup(memory)
    engine = create_engine("sqlite://", creator=lambda: memory, poolclass=StaticPool, hide_parameters=True)
    with engine.begin() as connection:
        migrations.apply(connection)
    memory.execute("PRAGMA query_only=ON")
    return engine


def _postgresql_engine(url: URL) -> Engine:
    from urllib3.util import wait_for_read

    # Without these a server that stops answering would hold a thread for as long as TCP allows.
    patience = {"connect_timeout": "5", "tcp_user_timeout": "20000", "keepalives_idle": "10"}
    engine = create_engine(
        url.set(query={**patience, **url.query}),
        isolation_level="AUTOCOMMIT",  # `write` begins each transaction itself, in one round trip.
        pool_size=10,
        max_overflow=5,
        **_ON_BOTH,
    )

    @event.listens_for(engine, "checkout")
    def replace_if_closed(connection: Any, *_: object) -> None:
        """An idle connection has nothing to read unless it was closed. A ping would cost a round trip."""
        if wait_for_read(connection, timeout=0):
            raise exc.DisconnectionError

    return engine
