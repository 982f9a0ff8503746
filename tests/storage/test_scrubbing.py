"""What SQLite keeps of deleted rows."""

import random
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from engross.schemas.errors import Unavailable
from engross.storage import scrubbing


@pytest.fixture
def connection(tmp_path):
    with closing(sqlite3.connect(tmp_path / "file.db", isolation_level=None)) as opened:
        opened.executescript(
            "PRAGMA journal_mode=WAL; PRAGMA synchronous=OFF; PRAGMA secure_delete=ON;"
            "CREATE TABLE notes (secret, padding); CREATE INDEX by_secret ON notes (secret)"
        )
        yield opened


def test_no_deleted_row_is_left_in_the_file_or_its_log_when_many_scrub_at_once(connection, tmp_path):
    chance = random.Random(1)
    secrets = [f"<{chance.randbytes(32).hex()}>" for _ in range(3000)]
    connection.executemany("INSERT INTO notes VALUES (?, '')", zip(secrets))
    for secret in chance.sample(secrets, len(secrets)):  # Rows that grow make their pages rebalance.
        connection.execute(
            "UPDATE notes SET padding = ? WHERE secret = ?", ("x" * chance.randrange(600), secret)
        )
    gone = chance.sample(secrets, 1500)
    connection.executemany("DELETE FROM notes WHERE secret = ?", zip(gone))

    with ThreadPoolExecutor() as threads:
        list(threads.map(scrubbing.scrub, [tmp_path / "file.db"] * 6))

    content = b"".join(file.read_bytes() for file in tmp_path.iterdir())
    assert set(re.findall("<[0-9a-f]{64}>", content.decode("latin-1"))) == set(secrets) - set(gone)


def test_a_log_that_a_reader_holds_is_not_called_clean(connection, tmp_path):
    connection.executescript("BEGIN; SELECT * FROM notes")

    with pytest.raises(Unavailable, match="being read"):
        scrubbing.scrub(tmp_path / "file.db", patience_seconds=0.05)
