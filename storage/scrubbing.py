"""Removing from a SQLite file what deleted rows have left behind."""

import sqlite3
from contextlib import closing
from pathlib import Path

from engross.schemas.errors import Unavailable


def scrub(file: Path) -> None:
    """Works while others use the file. Their writes wait for as long as it takes to copy it."""
    try:
        with closing(sqlite3.connect(file, timeout=20, isolation_level=None)) as connection:
            # `secure_delete` is not enough: a page that was rebalanced keeps old copies of its rows.
            connection.execute("VACUUM")
            busy, *_ = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.OperationalError as error:
        raise Unavailable(f"{file} could not be rewritten ({error}).") from None
    if busy:
        raise Unavailable(f"{file} is being read, so its log could not be emptied.")
