"""What a renderer is, and the built-in one."""

import asyncio
from collections.abc import Callable, Mapping
from typing import NamedTuple, Protocol

from engross.processes import rendering
from engross.processes.pool import ProcessPool
from engross.settings import Settings


class Source(NamedTuple):
    """A template version. `files` blocks, and need not be called for a version that is loaded already."""

    version: str
    files: Callable[[], Mapping[str, bytes]]


class Rendered(NamedTuple):
    pdf: bytes
    renderer_build: str
    peak_memory: int | None = None


class Measured(NamedTuple):
    page_count: int
    peak_memory: int | None = None


class Renderer(Protocol):
    async def render(self, source: Source, data: bytes) -> Rendered:
        """`data` is JSON. The PDF must have an empty signature field named `school`."""

    async def measure(self, pdf: bytes) -> Measured:
        """Raise `LayoutFault` for a PDF that must not be signed."""


class ChildRenderer:
    """The built-in renderer: `documents`, run in child processes."""

    def __init__(self, settings: Settings, processes: int, niceness: int = 0) -> None:
        self.pool = ProcessPool(processes, settings.render_memory_mb, settings.render_seconds, niceness)

    async def warm_up(self) -> None:
        await self.pool.run(rendering.warm_up)

    async def render(
        self, source: Source, data: bytes, watermark: str | None = None, checks: rendering.Checks = "template"
    ) -> Rendered:
        done = await self.pool.run(rendering.render, source.version, None, data, watermark, checks)
        if done.value is None:
            files = dict(await asyncio.to_thread(source.files))
            done = await self.pool.run(rendering.render, source.version, files, data, watermark, checks)
        assert done.value is not None
        return Rendered(*done.value, done.peak_memory)

    async def measure(self, pdf: bytes) -> Measured:
        return Measured(*await self.pool.run(rendering.measure, pdf))

    async def close(self) -> None:
        await self.pool.close()
