"""A child process: runs one pickled call at a time, under a cap on memory and time.

It ends when its parent closes the pipe or dies. It imports no more than its calls need.
"""

import gc
import os
import pickle
import resource
import signal
import struct
import sys
from pathlib import Path
from typing import Any, NamedTuple

from engross.schemas.errors import EngrossError, LimitExceeded, shareable

LENGTH = struct.Struct("!Q")
_LINUX = sys.platform == "linux"


class Reply(NamedTuple):
    value: Any
    error: EngrossError | None
    peak_memory: int | None


def frame(message: object) -> bytes:
    content = pickle.dumps(message, pickle.HIGHEST_PROTOCOL)
    return LENGTH.pack(len(content)) + content


def serve(memory_mb: int, seconds: int) -> None:
    gc.set_threshold(100_000)  # Imports and renders make many objects and few cycles.
    calls, replies = sys.stdin.buffer, os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # Whatever a library prints must not land among the replies.
    # A signal to the whole process group is for the parent, which lets work in hand finish.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if _LINUX:
        resource.setrlimit(resource.RLIMIT_AS, (memory_mb << 20, memory_mb << 20))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A core dump would hold contract data.
    while header := calls.read(LENGTH.size):
        # The alarm ends the process even inside C code, and even if the parent is gone.
        signal.alarm(seconds)
        reply = _answer(calls.read(*LENGTH.unpack(header)), memory_mb)
        signal.alarm(0)
        replies.write(frame(reply))
        replies.flush()


def _answer(call: bytes, memory_mb: int) -> Reply:
    value = None
    error: EngrossError | None = None
    try:
        function, arguments = pickle.loads(call)
        value = function(*arguments)
    except MemoryError:
        error = LimitExceeded(
            f"The document needs more than {memory_mb} MB. "
            "Make it smaller, or raise ENGROSS_RENDER_MEMORY_MB."
        )
    except Exception as raised:
        error = shareable(raised)
    return Reply(value, error, _take_peak_memory())


def _take_peak_memory() -> int | None:
    """The most bytes that were resident since this was last asked. See proc(5)."""
    try:
        status = Path("/proc/self/status").read_bytes()
        Path("/proc/self/clear_refs").write_bytes(b"5")
    except OSError:
        return None
    return int(status.partition(b"VmHWM:")[2].split(maxsplit=1)[0]) << 10
