"""Making the embedded Temporal server's database fit to start on. The server must not be running."""

import os
import re
import sqlite3
import stat
from contextlib import closing, suppress
from pathlib import Path
from urllib.parse import unquote

NAME = "temporal.db"


def prepare(home: Path) -> None:
    file = home.resolve() / NAME
    if stray := _stray_of(file):
        _bring_home(stray, file)
    # The server makes its tables one by one, and only where there is no file. Namespaces come last.
    if not (file.exists() and _has_namespace(file)):
        _delete(file)


def _has_namespace(file: Path) -> bool:
    with closing(sqlite3.connect(file)) as database:
        return bool(
            database.execute("SELECT 1 FROM sqlite_schema WHERE name = 'namespaces'").fetchone()
            and database.execute("SELECT 1 FROM namespaces").fetchone()
        )


def _stray_of(file: Path) -> Path | None:
    """Release 0.1.0 gave the server the whole path, which it read as a URI: up to the first # or ?."""
    start, *rest = re.split(r"[#?]", str(file), maxsplit=1)
    stray = Path(unquote(start))
    with suppress(OSError, ValueError, sqlite3.DatabaseError):
        found = stray.lstat()
        if rest and stat.S_ISREG(found.st_mode) and found.st_uid == os.geteuid():
            with stray.open("rb") as content:  # Read as bytes, since it may be anything of the user's.
                head = content.read(1 << 20)
            if head.startswith(b"SQLite format 3\0") and b"CREATE TABLE history_node" in head:
                return stray
    return None


def _bring_home(stray: Path, file: Path) -> None:
    """`Batch #1` and `Batch #2` had the same stray file, so it goes to the home whose jobs it names."""
    for part in _with_journals(stray):
        with suppress(FileNotFoundError):
            part.chmod(0o600)
    if not _names_a_job_of(stray, file.with_name("records.db")):
        return
    if not file.exists():
        partial = file.with_suffix(".partial")
        _delete(partial)
        with closing(sqlite3.connect(stray)) as database:
            database.execute("VACUUM INTO CAST(? AS TEXT)", [os.fsencode(partial)])
        _delete(file)
        partial.replace(file)
    _delete(stray)


def _names_a_job_of(stray: Path, records: Path) -> bool:
    """By its bytes, which include what is left of runs that were deleted."""
    if not records.exists():
        return False
    parts = (part.read_bytes() for part in _with_journals(stray) if part.exists())
    job_ids = {job_id.decode() for part in parts for job_id in re.findall(rb"job_[0-9a-f]{25}", part)}
    with closing(sqlite3.connect(records)) as database:
        return any(
            database.execute("SELECT 1 FROM jobs WHERE job_id = ?", [each]).fetchone() for each in job_ids
        )


def _delete(file: Path) -> None:
    for part in _with_journals(file):
        part.unlink(missing_ok=True)


def _with_journals(file: Path) -> list[Path]:
    return [Path(f"{file}{ending}") for ending in ("-journal", "-wal", "-shm", "")]
