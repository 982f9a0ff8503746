"""A pool of child processes for work that may crash, hang or eat memory.

Its processes share nothing, so one that dies, busy or idle, fails only its own call.
"""

import asyncio
import os
import pickle
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from typing import Any, NamedTuple

from engross.processes.child import LENGTH, Reply, frame
from engross.schemas.errors import InternalError, LimitExceeded

_INHERITED = ("PYTHON", "LD_", "DYLD_", "LANG", "LC_", "HOME", "TMPDIR")
"""The processes parse strangers' files, so they get what Python needs and no password."""


class Done[T](NamedTuple):
    value: T
    peak_memory: int | None


class ProcessPool:
    """Its processes start when they are first needed. Use the pool within one event loop."""

    def __init__(self, size: int, memory_mb: int, seconds: int, niceness: int = 0) -> None:
        """With a `niceness`, the children give way to other processes."""
        self._memory_mb, self._seconds, self._niceness = memory_mb, seconds, niceness
        # Last in, first out: the child that worked last has the warmest caches.
        self._idle: asyncio.LifoQueue[Process | None] = asyncio.LifoQueue()
        for _ in range(size):
            self._idle.put_nowait(None)
        self._alive: set[Process] = set()

    async def run[T](self, function: Callable[..., T], *arguments: Any) -> Done[T]:
        """Call a module-level function in a child. Cancelling the call kills the child."""
        child = await self._idle.get()
        reusable = False
        try:
            if child is None or child.returncode is not None:
                await self._stop(child)
                child = await self._start()
            reply = await self._ask(child, frame((function, arguments)))
            # A swollen child is replaced, so that what it has cached cannot fail the next document.
            swollen = (reply.peak_memory or 0) > self._memory_mb << 19
            reusable = not swollen and not isinstance(reply.error, LimitExceeded | InternalError)
        finally:
            self._idle.put_nowait(child if reusable else None)
            if not reusable:
                await self._stop(child)
        if reply.error:
            raise reply.error
        return Done(reply.value, reply.peak_memory)

    @asynccontextmanager
    async def warming(self, warm_up: Callable[[], None]) -> AsyncIterator[None]:
        """If there is no child yet, have one load its libraries while the block does other work."""
        if self._alive:
            yield
            return
        loading = asyncio.create_task(self.run(warm_up))
        try:
            yield
            await loading
        finally:
            loading.cancel()
            await asyncio.gather(loading, return_exceptions=True)

    async def close(self) -> None:
        """A call under way fails."""
        children = list(self._alive)
        for child in children:
            _kill(child)
        await asyncio.gather(*(child.wait() for child in children))

    async def _start(self) -> Process:
        program = f"from engross.processes.child import serve; serve({self._memory_mb}, {self._seconds})"
        environment = {name: value for name, value in os.environ.items() if name.startswith(_INHERITED)}
        # Libraries quote their input when they complain, so the child's stderr goes nowhere.
        child = await asyncio.create_subprocess_exec(
            sys.executable,
            "-P",
            "-c",
            program,
            stdin=PIPE,
            stdout=PIPE,
            stderr=DEVNULL,
            env=environment,
            limit=1 << 20,
        )
        self._alive.add(child)
        if self._niceness:
            with suppress(ProcessLookupError):
                os.setpriority(os.PRIO_PROCESS, child.pid, os.nice(0) + self._niceness)
        return child

    async def _ask(self, child: Process, call: bytes) -> Reply:
        assert child.stdin is not None
        assert child.stdout is not None
        try:
            child.stdin.write(call)
            await child.stdin.drain()
            header = await child.stdout.readexactly(LENGTH.size)
            reply: Reply = pickle.loads(await child.stdout.readexactly(*LENGTH.unpack(header)))
        except asyncio.IncompleteReadError, ConnectionError:
            if await child.wait() == -signal.SIGALRM:
                raise LimitExceeded(
                    f"The document took more than {self._seconds} s. "
                    "Make it smaller, or raise ENGROSS_RENDER_SECONDS."
                ) from None
            raise InternalError(f"The rendering process ended with status {child.returncode}.") from None
        return reply

    async def _stop(self, child: Process | None) -> None:
        if child is not None:
            _kill(child)
            await child.communicate()  # It counts as ended only once its pipe is drained.
            self._alive.discard(child)


def _kill(child: Process) -> None:
    with suppress(ProcessLookupError):
        child.kill()
