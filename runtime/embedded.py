"""Joining and leaving the embedded stack: a Temporal server and a worker, run by a keeper process."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from typing import IO, NamedTuple

from engross.runtime.locks import Locks
from engross.runtime.programs import temporal_program
from engross.schemas.errors import EngrossError, InvalidSettings, Unavailable
from engross.settings import Settings

_MUST_AGREE = ("DATABASE_", "BLOB_", "SIGNING_", "TIMESTAMP_", "PAYLOAD_", "TEMPORAL_NAMESPACE")
_NO_MONITOR = {"ENGROSS_MONITOR_ADDRESS": ""}
"""That address is for the worker that the user started, or for `dev`."""


class Stack(NamedTuple):
    address: str
    ui_url: str
    keeper: int
    fingerprint: str


class Membership:
    """One process's use of the stack. Both methods block."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._home = settings.private_home()
        self._locks = Locks(self._home)
        self._use: IO[str] | None = None
        self._keeper: subprocess.Popen[str] | None = None

    def join(self, *, usual_ports: bool = False) -> Stack:
        """Start the stack unless it runs. With `usual_ports` it takes 7233 and 8233 if they are free."""
        with self._locks.take("gate"):
            self._use = self._locks.take("users", shared=True)
            if self._locks.is_free("keeper"):
                self._start(usual_ports)
            stack = self._stack()
        if stack.fingerprint != fingerprint(self._settings):
            raise InvalidSettings(
                f"The stack in {self._home} is running with another key, database or blob store. "
                "Stop the command that started it, or use the same ENGROSS_* settings."
            )
        return stack

    def leave(self) -> bool:
        """The last one out stops the stack. Returns whether it did."""
        if self._use is None:
            return False
        with self._locks.take("gate"):
            self._use.close()
            self._use = None
            last = self._locks.is_free("users")
            if last and not self._locks.is_free("keeper"):
                with suppress(ProcessLookupError):
                    os.kill(self._stack().keeper, signal.SIGTERM)
                self._locks.take("keeper").close()
        if last and self._keeper:
            self._keeper.wait()
        return last

    def _stack(self) -> Stack:
        return Stack(**json.loads((self._home / "stack.json").read_text()))

    def _start(self, usual_ports: bool) -> None:
        server = shutil.which("temporal") or temporal_program()
        command = [sys.executable, "-P", "-m", "engross.runtime.keeper", str(self._home), str(server)]
        command += [fingerprint(self._settings), "usual" if usual_ports else "any"]
        log = self._home / "stack.log"
        with log.open("w") as output:
            self._keeper = subprocess.Popen(
                command,
                env={**os.environ, **self._settings.environment(), **({} if usual_ports else _NO_MONITOR)},
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=output,
                text=True,
                start_new_session=True,
            )
        assert self._keeper.stdout is not None
        with self._keeper.stdout as report:
            line = report.readline()  # The worker's: that it is ready, or why it cannot be.
        if not line:
            raise Unavailable(f"The embedded Temporal server or its worker did not start. See {log}.")
        if error := json.loads(line).get("error"):
            raise EngrossError.from_code(**error)


def fingerprint(settings: Settings) -> str:
    """Stands for the settings that decide what the stack's worker signs with and where it stores."""
    shared = [pair for pair in settings.environment().items() if any(part in pair[0] for part in _MUST_AGREE)]
    return hashlib.sha256(json.dumps(shared).encode()).hexdigest()
