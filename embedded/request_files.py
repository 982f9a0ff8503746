"""How the owner of an embedded home tells its worker that a request is theirs.

The embedded Temporal server asks for no login, and every user of the machine can read its history. So the
proof is a file in the home's folder `requests`, which only the owner can write. Temporal carries no secret.
"""

import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path

from engross.schemas import data
from engross.schemas.digests import digest_of
from engross.schemas.errors import Forbidden, InvalidRequest

_LIFE = timedelta(days=1)


class RequestFiles:
    def __init__(self, home: Path, *, required: bool = False) -> None:
        """They are `required` where the Temporal server is the embedded one."""
        self._folder = home / "requests"
        self.required = required
        if required:
            self._folder.mkdir(mode=0o700, exist_ok=True)

    def read(self, name: str) -> data.Data:
        """The request that a bare Temporal client saved."""
        try:
            if Path(name).name != name:
                raise FileNotFoundError
            with (self._folder / name).open("rb") as file:
                return data.parse(file.read(data.MAX_BYTES + 1), "the request file")
        except OSError, ValueError:
            raise InvalidRequest(
                "request_file: the folder `requests` in the worker's home has no file of this name. "
                "Keep the file there until the workflow has answered."
            ) from None

    @contextmanager
    def asking_for(self, *work: str) -> Iterator[None]:
        """Let a worker do this work, such as `("evidence", school, job_id)`, while the block lasts."""
        if not self._folder.is_dir():  # No embedded stack has run here.
            yield
            return
        with tempfile.NamedTemporaryFile(prefix=_prefix(work), dir=self._folder):
            yield

    def require(self, *work: str) -> None:
        if self.required and not any(self._folder.glob(f"{_prefix(work)}*")):
            raise Forbidden(
                "On the embedded stack only the home's owner can ask for this. Use the same ENGROSS_HOME."
            )

    def delete_old(self) -> int:
        """Those that their callers left behind may hold contract data."""
        deleted, before = 0, time.time() - _LIFE.total_seconds()
        for file in self._folder.glob("*") if self.required else ():
            with suppress(OSError):
                if file.stat().st_ctime < before:
                    file.unlink()
                    deleted += 1
        return deleted


def _prefix(work: tuple[str, ...]) -> str:
    return f".{digest_of(repr(work).encode()).removeprefix('sha256:')}-"
