"""The built-in renderer: `documents`, run in child processes."""

import asyncio

from engross.activities.protocols import Measured, Rendered, Source
from engross.runtime.calls import rendering
from engross.runtime.children import Children
from engross.settings import Settings


class ChildRenderer:
    def __init__(self, settings: Settings, processes: int) -> None:
        self.children = Children(processes, settings.render_memory_mb, settings.render_seconds)

    async def warm_up(self) -> None:
        await self.children.run(rendering.warm_up)

    async def render(
        self, source: Source, data: bytes, watermark: str | None = None, checks: rendering.Checks = "template"
    ) -> Rendered:
        done = await self.children.run(rendering.render, source.version, None, data, watermark, checks)
        if done.value is None:
            files = dict(await asyncio.to_thread(source.files))
            done = await self.children.run(rendering.render, source.version, files, data, watermark, checks)
        assert done.value is not None
        return Rendered(*done.value, done.peak_memory)

    async def measure(self, pdf: bytes) -> Measured:
        return Measured(*await self.children.run(rendering.measure, pdf))

    async def close(self) -> None:
        await self.children.close()
