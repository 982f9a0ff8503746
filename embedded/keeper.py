"""The process that runs the embedded Temporal server and worker for as long as anyone uses them.

It reads a `Stack` on stdin, and answers on stdout with the worker's first report: that it is ready, or why
it cannot be. Once they have worked, it restarts the part that ends. It stops when the last user says so, or
has died. Its users restart the keeper itself.
"""

import asyncio
import ctypes
import json
import os
import signal
import socket
import sys
import time
from asyncio.subprocess import PIPE, Process
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from engross.embedded import temporal_file
from engross.embedded.locks import Locks
from engross.embedded.stack import Stack

_SERVER_SETTINGS = [
    "history.transferProcessorMaxPollRPS=2000",
    "system.enableActivityEagerExecution=true",
    # A run can be deleted only after this much time has confirmed that it closed.
    'history.transferProcessorUpdateAckInterval="1s"',
    'history.visibilityProcessorUpdateAckInterval="1s"',
    # Fairness between schools is exact only with one partition.
    "matching.enableFairness=true",
    "matching.numTaskqueueReadPartitions=1",
    "matching.numTaskqueueWritePartitions=1",
]
_PR_SET_PDEATHSIG = 1
_LONGEST_PAUSE_SECONDS = 30


def server_command(program: str | Path, port: int, ui_port: int) -> list[str]:
    """Run it in the folder of its database. It would read #, ? and % in a path as parts of a URI."""
    return [
        *(str(program), "server", "start-dev", "--log-level", "error", "--db-filename", temporal_file.NAME),
        *("--ip", "127.0.0.1", "--port", str(port), "--ui-port", str(ui_port)),
        *("--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=full"),
        *("--sqlite-pragma", "secure_delete=on"),
        *(f"--dynamic-config-value={setting}" for setting in _SERVER_SETTINGS),
    ]


def free_port(preferred: int = 0) -> int:
    """A port that the system gives to nobody else for a minute, though a server may ask for it by number.

    Temporal's server asks for any free port several times before it listens on those it was told to.
    """
    try:
        with socket.create_server(("127.0.0.1", preferred)) as listener:
            with socket.create_connection(listener.getsockname()):
                listener.accept()[0].close()  # The side that closes first stays in TIME_WAIT.
            return int(listener.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return free_port()


class Backoff:
    """The pauses between restarts. They double while what was restarted does not last."""

    def __init__(self) -> None:
        self._seconds, self._due = 0.0, 0.0

    def pause(self) -> float:
        lasted = time.monotonic() - self._due > _LONGEST_PAUSE_SECONDS
        self._seconds = 0.25 if lasted else min(2 * self._seconds, _LONGEST_PAUSE_SECONDS)
        self._due = time.monotonic() + self._seconds
        return self._seconds


class Keeper:
    def __init__(self, home: Path, program: str, stack: Stack, gate: IO[str]) -> None:
        """`gate` is held until the stack works, so that nobody joins half of one if its starter dies."""
        self._home, self._program, self._stack, self._gate = home, program, stack, gate
        self._locks = Locks(home)
        self._parts = self._locks.take("parts")
        self._server: Process | None = None
        self._worker: Process | None = None
        self._has_worked = False

    async def run(self) -> None:
        self._stack.write(self._home)
        tasks = [asyncio.create_task(self._supervise()), asyncio.create_task(self._until_unused())]
        asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, tasks[1].cancel)
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)
        await _stop(self._worker, 20 if _is_running(self._server) else 0)
        # All that the server has acknowledged is on disk, and its own orderly stop takes seconds.
        await _stop(self._server, 0)
        for task in tasks:
            if not task.cancelled():
                task.result()

    async def _until_unused(self) -> None:
        while True:
            await asyncio.sleep(0.25)
            with suppress(BlockingIOError), self._locks.take("gate", wait=False) as gate:
                if self._locks.is_free("users"):
                    os.dup(gate.fileno())  # Newcomers wait until this process is gone.
                    return

    async def _supervise(self) -> None:
        backoff = Backoff()
        while True:
            await self._run_until_a_part_ends()
            if not self._has_worked:
                return
            part, pause = "worker" if _is_running(self._server) else "Temporal server", backoff.pause()
            _tell(sys.stderr, f"The {part} ended. It starts again in {pause:g} s.\n")
            await asyncio.sleep(pause)

    async def _run_until_a_part_ends(self) -> None:
        """A new server gets a new worker, whose report shows that both work."""
        if self._server is None or self._server.returncode is not None:
            temporal_file.prepare(self._home)
            command = server_command(self._program, *self._stack.ports)
            self._server = await self._spawn(command, cwd=self._home, stdout=sys.stderr)
        variables = {
            "ENGROSS_TEMPORAL_ADDRESS": self._stack.address,
            "ENGROSS_MONITOR_ADDRESS": self._stack.monitor_address,
            "ENGROSS_CONNECT_SECONDS": "120",
        }
        command = [sys.executable, "-P", "-m", "engross.worker", "--json"]
        self._worker = await self._spawn(command, env=os.environ | variables, stdout=PIPE)
        parts = asyncio.create_task(self._server.wait()), asyncio.create_task(self._follow(self._worker))
        try:
            await asyncio.wait(parts, return_when=asyncio.FIRST_COMPLETED)
        finally:
            for part in parts:
                part.cancel()
        await _stop(self._worker, 0)

    async def _follow(self, worker: Process) -> None:
        assert worker.stdout is not None
        report = (await worker.stdout.readline()).decode()
        if not report or "error" in json.loads(report):
            if not self._has_worked:
                _tell(sys.stdout, report)
            return
        with self._locks.take("ready"):
            if not self._has_worked:
                self._has_worked = True
                _tell(sys.stdout, report)
                self._gate.close()
            await worker.wait()

    async def _spawn(self, command: list[str], **options: Any) -> Process:
        return await asyncio.create_subprocess_exec(
            *command, pass_fds=[self._parts.fileno()], preexec_fn=_die_with_parent, **options
        )


def _tell(output: IO[str], text: str) -> None:
    """The reader may have died, and the disk may be full."""
    with suppress(OSError):
        os.write(output.fileno(), text.encode())


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _is_running(process: Process | None) -> bool:
    return process is not None and process.returncode is None


async def _stop(process: Process | None, grace_seconds: float) -> None:
    if process is None:
        return
    with suppress(ProcessLookupError):
        process.terminate()
        with suppress(TimeoutError):
            await asyncio.wait_for(process.wait(), grace_seconds)
        process.kill()
    await process.wait()


def main(home: str, program: str, gate: str) -> None:
    """`gate` is the descriptor of that lock. The keeper's own lock is inherited too, and never closed."""
    os.umask(0o077)
    try:
        stack = Stack(*json.load(sys.stdin))._replace(keeper=os.getpid())
        asyncio.run(Keeper(Path(home), program, stack, os.fdopen(int(gate), "a")).run())
    except Exception as error:
        _tell(sys.stderr, f"The keeper stopped: {error}\n")
        sys.exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
