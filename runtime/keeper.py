"""The process that runs the embedded Temporal server and worker for as long as anyone uses them.

It stops when the last user says so, when the last user has died, or when either child ends.
"""

import ctypes
import json
import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

from engross.runtime.locks import Locks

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


def server_command(program: str | Path, database: Path, port: int, ui_port: int) -> list[str]:
    return [
        *(str(program), "server", "start-dev", "--log-level", "error", "--db-filename", str(database)),
        *("--ip", "127.0.0.1", "--port", str(port), "--ui-port", str(ui_port)),
        *("--sqlite-pragma", "journal_mode=wal", "--sqlite-pragma", "synchronous=full"),
        *("--sqlite-pragma", "secure_delete=on"),
        *(f"--dynamic-config-value={setting}" for setting in _SERVER_SETTINGS),
    ]


def free_port(preferred: int = 0) -> int:
    try:
        with socket.create_server(("127.0.0.1", preferred)) as listener:
            return int(listener.getsockname()[1])
    except OSError:
        if not preferred:
            raise
        return free_port()


def keep(home: Path, server: str, fingerprint: str, usual_ports: bool) -> None:
    locks = Locks(home)
    stopping = threading.Event()
    signal.signal(signal.SIGTERM, lambda *_: stopping.set())
    port, ui_port = (free_port(usual if usual_ports else 0) for usual in (7233, 8233))
    stack = {"address": f"127.0.0.1:{port}", "ui_url": f"http://127.0.0.1:{ui_port}"}
    (home / "stack.json").write_text(json.dumps({**stack, "keeper": os.getpid(), "fingerprint": fingerprint}))
    with ExitStack() as last_to_go, locks.take("keeper"):
        temporal = _spawn(
            server_command(server, home / "temporal.db", port, ui_port), stdout=sys.stderr.fileno()
        )
        worker = _spawn(
            [sys.executable, "-P", "-m", "engross.worker", "--json"],
            ENGROSS_TEMPORAL_ADDRESS=stack["address"],
            ENGROSS_CONNECT_SECONDS="120",
        )
        os.close(sys.stdout.fileno())  # Only the worker reports, so its death ends the reader's wait.
        while not stopping.wait(0.25) and temporal.poll() is None and worker.poll() is None:
            with suppress(BlockingIOError):
                gate = locks.take("gate", wait=False)
                if locks.is_free("users"):
                    last_to_go.enter_context(gate)  # Newcomers wait until the stack is gone.
                    break
                gate.close()
        _stop(worker, 20 if temporal.poll() is None else 0)
        # All that the server has acknowledged is on disk, and its own orderly stop takes seconds.
        _stop(temporal, 0)


def _spawn(command: list[str], stdout: int | None = None, **variables: str) -> subprocess.Popen[bytes]:
    return subprocess.Popen(command, env=os.environ | variables, stdout=stdout, preexec_fn=_die_with_parent)


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _stop(process: subprocess.Popen[bytes], grace_seconds: float) -> None:
    process.terminate()
    with suppress(subprocess.TimeoutExpired):
        process.wait(grace_seconds)
    process.kill()
    process.wait()


if __name__ == "__main__":
    keep(Path(sys.argv[1]), sys.argv[2], sys.argv[3], sys.argv[4] == "usual")
