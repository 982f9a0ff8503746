"""The embedded stack's lock files.

They lie in the home folder and coordinate commands. The system frees each when its last holder dies.

- `gate.lock` is held by whoever is joining, leaving, starting or stopping the stack.
- `users.lock` is held, shared, by everyone who needs the stack.
- `keeper.lock` is held by the keeper for as long as it lives.
- `parts.lock` is held by the keeper, the server and the worker together.
- `ready.lock` is held by the keeper while the server and the worker both work.
"""

import fcntl
import os
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO, Literal

type Name = Literal["gate", "users", "keeper", "parts", "ready"]


class Locks:
    def __init__(self, home: Path) -> None:
        self._home = home

    def take(self, name: Name, *, shared: bool = False, wait: bool = True) -> IO[str]:
        """The lock lasts until the file is closed. Without `wait`, raises BlockingIOError if it is held."""
        file = open(self._home / f"{name}.lock", "a", opener=partial(os.open, mode=0o600))  # noqa: SIM115
        try:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BaseException:
            file.close()
            raise
        return file

    def is_free(self, name: Name) -> bool:
        """Ask about `users` only while holding the gate. Askers about the others do not see each other."""
        with suppress(BlockingIOError), self.take(name, shared=name != "users", wait=False):
            return True
        return False
