"""The embedded stack's lock files.

Three lock files in the home folder coordinate commands, and the system frees each when its holder dies:

- `gate.lock` is held by whoever is joining, leaving or stopping the stack.
- `users.lock` is held, shared, by everyone who needs the stack.
- `keeper.lock` is held by the keeper for as long as it lives.
"""

import fcntl
from contextlib import suppress
from pathlib import Path
from typing import IO


class Locks:
    def __init__(self, home: Path) -> None:
        self._home = home

    def take(self, name: str, *, shared: bool = False, wait: bool = True) -> IO[str]:
        """The lock lasts until the file is closed. Without `wait`, raises BlockingIOError if it is held."""
        file = (self._home / f"{name}.lock").open("a")
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BaseException:
            file.close()
            raise
        return file

    def is_free(self, name: str) -> bool:
        with suppress(BlockingIOError), self.take(name, wait=False):
            return True
        return False
