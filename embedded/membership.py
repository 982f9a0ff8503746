"""Joining and leaving the embedded stack: a Temporal server and a worker, run by a keeper process."""

import hashlib
import json
import os
import shutil
import signal
import subprocess
import sys
import threading
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import IO

import structlog

from engross.embedded.keeper import Backoff, free_port
from engross.embedded.locks import Locks
from engross.embedded.programs import temporal_program
from engross.embedded.stack import Stack
from engross.home import fault_of, require_writable
from engross.schemas.errors import EngrossError, InvalidSettings, Unavailable, shareable
from engross.settings import Settings

_MUST_AGREE = ("DATABASE_", "BLOB_", "SIGNING_", "TIMESTAMP_", "PAYLOAD_", "TEMPORAL_NAMESPACE")
_MAY_BE_PATHS = ("_KEY", "_CERTIFICATE", "_AUTHORITIES", "BLOB_URL")
_STARTS = 3
"""A start that ends without a word is tried again: a part was killed, or another program took its port."""
_WATCH_SECONDS = 0.25

log = structlog.get_logger()


class Membership:
    """One process's use of the stack. While it lasts, a keeper that dies is replaced."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._home = settings.private_home()
        self._fingerprint = fingerprint(settings)
        self._locks = Locks(self._home)
        self._log = self._home / "stack.log"
        self._use: IO[str] | None = None
        self._keeper: subprocess.Popen[bytes] | None = None
        self._left = threading.Event()
        self._turn = threading.Lock()

    def join(self, *, usual_ports: bool = False) -> Stack:
        """Start the stack unless it runs. With `usual_ports` it takes 7233 and 8233 if free. Blocks."""
        require_writable(self._home)
        with self._turn, self._locks.take("gate") as gate:
            is_running = not self._locks.is_free("keeper")
            # The users of a keeper that has just died still hold its address, and rely on its key.
            stack = Stack.read(self._home) if is_running or not self._locks.is_free("users") else None
            if stack and stack.fingerprint != self._fingerprint:
                raise InvalidSettings(
                    f"The stack in {self._home} is running with another key, database or blob store. "
                    "Stop the command that started it, or use the same ENGROSS_* settings."
                )
            if is_running and not stack:
                raise Unavailable(
                    f"{self._home / 'stack.json'} is gone. Stop the commands that use the home."
                )
            if not (is_running and stack):
                stack = self._start(gate, stack, usual_ports)
            if self._use is None:
                self._use, self._left = self._locks.take("users", shared=True), threading.Event()
                threading.Thread(target=self._watch, args=(stack, self._left), daemon=True).start()
        return stack

    def leave(self) -> bool:
        """The last one out stops the stack. Returns whether it did. Blocks."""
        with self._turn:  # After Ctrl-C, `join` may still be at work in its thread.
            use, self._use = self._use, None
        if use is None:
            return False
        self._left.set()
        with self._locks.take("gate"):
            use.close()
            last = self._locks.is_free("users")
            if last and not self._locks.is_free("keeper") and (stack := Stack.read(self._home)):
                with suppress(ProcessLookupError):
                    os.kill(stack.keeper, signal.SIGTERM)
                self._locks.take("keeper").close()
                if self._keeper:
                    self._keeper.wait()
        return last

    def is_ready(self) -> bool:
        """Whether the server and the worker both work, and can store what they do."""
        try:
            return not self._locks.is_free("ready") and not fault_of(self._home)
        except OSError:
            return False

    def failure(self) -> Unavailable:
        """Why the stack does not work, as far as can be told."""
        fault = fault_of(self._home) or f"See {self._log}."
        return Unavailable(f"The embedded Temporal server or its worker is not working. {fault}")

    def _watch(self, stack: Stack, left: threading.Event) -> None:
        backoff, pause = Backoff(), _WATCH_SECONDS
        while not left.wait(pause):
            pause = _WATCH_SECONDS
            try:
                if self._locks.is_free("keeper"):
                    with self._locks.take("gate") as gate:
                        if self._locks.is_free("keeper") and not left.is_set():
                            log.warning("the embedded stack ended, and starts again")
                            self._start(gate, stack)
                    pause = backoff.pause()
            except (EngrossError, OSError) as error:
                pause = backoff.pause()
                log.error("the embedded stack is down", error=str(shareable(error)), retry_seconds=pause)

    def _start(self, gate: IO[str], former: Stack | None, usual_ports: bool = False) -> Stack:
        """In place of the `former` stack if anyone still uses that, and otherwise at a new address."""
        program = Path(shutil.which("temporal") or temporal_program()).absolute()
        if not former:
            self._log.unlink(missing_ok=True)
        for _ in range(1 if former else _STARTS):
            self._end_orphans()
            stack = former or self._plan(usual_ports)
            if report := self._run_keeper(program, stack, gate):
                if error := json.loads(report).get("error"):
                    self._locks.take("keeper").close()
                    raise self.failure() if fault_of(self._home) else EngrossError.from_code(**error)
                return Stack.read(self._home) or stack
        raise self.failure()

    def _plan(self, usual_ports: bool) -> Stack:
        port, ui_port = (free_port(usual if usual_ports else 0) for usual in (7233, 8233))
        # The monitor's address is for the worker that the user started, or for `dev`.
        monitor = (usual_ports and self._settings.monitor_address) or ""
        return Stack(f"127.0.0.1:{port}", f"http://127.0.0.1:{ui_port}", 0, self._fingerprint, monitor)

    def _end_orphans(self) -> None:
        """Only on Linux do the parts die with their keeper."""
        if self._keeper:
            self._keeper.wait()
        if not self._locks.is_free("parts") and (stack := Stack.read(self._home)):
            with suppress(ProcessLookupError):
                os.killpg(stack.keeper, signal.SIGKILL)

    def _run_keeper(self, program: Path, stack: Stack, gate: IO[str]) -> bytes:
        """The worker's report, or nothing. The keeper is born holding its lock, so there are never two."""
        private = partial(os.open, mode=0o600)
        command = [sys.executable, "-P", "-m", "engross.embedded.keeper", str(self._home), str(program)]
        with self._locks.take("keeper") as life, open(self._log, "a", opener=private) as output:
            self._keeper = keeper = subprocess.Popen(
                [*command, str(gate.fileno())],
                bufsize=0,
                env=os.environ | self._settings.environment(),
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                pass_fds=[gate.fileno(), life.fileno()],
                start_new_session=True,
            )
        assert keeper.stdin is not None
        assert keeper.stdout is not None
        # Not as arguments, which other users can read: the fingerprint would let them guess at passwords.
        with suppress(BrokenPipeError), keeper.stdin as orders:
            orders.write(json.dumps(stack).encode())
        with keeper.stdout as reports:
            return reports.readline()


def fingerprint(settings: Settings) -> str:
    """Stands for the settings that decide what the stack's worker signs with and where it stores."""
    shared = [
        # Commands in different folders share a home, and a relative path means something else to each.
        (name, os.path.realpath(value) if name.endswith(_MAY_BE_PATHS) and ":" not in value else value)
        for name, value in settings.environment().items()
        if any(part in name for part in _MUST_AGREE)
    ]
    return hashlib.sha256(json.dumps(shared).encode()).hexdigest()


def is_embedded(settings: Settings) -> bool:
    """Whether these settings lead to the home's own Temporal server, with its address or without."""
    if settings.temporal_address is None:
        return True
    stack = Stack.read(settings.home)
    has_its_port = stack is not None and settings.temporal_address.endswith(f":{stack.ports[0]}")
    return has_its_port and not Locks(settings.home).is_free("keeper")
