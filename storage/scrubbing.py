"""Removing from a SQLite file what deleted rows have left behind."""

import sqlite3
import time
from contextlib import closing
from pathlib import Path

from engross.home import fault_of
from engross.schemas.errors import Unavailable


def scrub(file: Path, patience_seconds: float = 30) -> None:
    """Works while others use the file. Their writes wait for as long as it takes to copy it."""
    try:
        with closing(sqlite3.connect(file, timeout=patience_seconds, isolation_level=None)) as connection:
            # `secure_delete` is not enough: a page that was rebalanced keeps old copies of its rows.
            connection.execute("VACUUM")
            # The timeout covers readers and writers, but not another connection's checkpoint.
            deadline = time.monotonic() + patience_seconds
            while connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]:
                if time.monotonic() > deadline:
                    raise Unavailable(f"{file} is being read, so its log could not be emptied.")
                time.sleep(0.05)
    except sqlite3.OperationalError as error:
        remedy = fault_of(file.parent) or "Rewriting it takes free space of twice its size."
        raise Unavailable(f"{file} could not be rewritten ({error}). {remedy}") from None
