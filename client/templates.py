"""A school's templates: committing and publishing versions, and previewing them."""

import asyncio
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from engross.activities import in_child
from engross.activities.protocols import Source
from engross.client.context import Context
from engross.documents import content
from engross.schemas import data as contract_data
from engross.schemas.templates import Version

WATERMARK = "PREVIEW"


class Templates:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._school = context.school
        self._renderer = context.services.renderer

    async def store(self, folder: Path, note: str = "") -> Version:
        """Check a folder and make it a version, without Temporal."""
        files = await asyncio.to_thread(content.read_folder, folder)
        name, _ = await self._renderer.children.run(in_child.check, files)
        await self._context.stored(lambda stores: stores.schools.require(self._school))
        manifest = await self._context.stored(lambda stores: stores.versions.stage(files))
        return await self._context.stored(
            lambda stores: stores.versions.commit(self._context.caller, name, manifest, note)
        )

    async def resolve(self, reference: str) -> Version:
        await self._context.stored(lambda stores: stores.schools.require(self._school))
        return await self._context.stored(lambda stores: stores.versions.resolve(self._school, reference))

    async def publish(self, reference: str) -> Version:
        """Make `name@version` the version that its name means. A bare built-in name means this release's."""
        if reference in content.builtin_names():
            await self._context.stored(lambda stores: stores.schools.require(self._school))
            version = await self._context.stored(
                lambda stores: stores.versions.commit_builtin(self._school, reference)
            )
        else:
            version = await self.resolve(reference)
        return await self._context.stored(
            lambda stores: stores.versions.publish(self._context.caller, version.version)
        )

    async def preview(self, template: str | Path, data: Mapping[str, object] | bytes) -> bytes:
        """An unsigned, watermarked PDF that has passed the same checks as a contract. Stores nothing."""
        raw = await asyncio.to_thread(lambda: contract_data.serialize(contract_data.read(data)))
        pdf = (await self._renderer.render(await self._source(template), raw, WATERMARK)).pdf
        await self._renderer.measure(pdf)
        return pdf

    async def _source(self, template: str | Path) -> Source:
        if isinstance(template, str) and not self._context.services.has_records:
            template = content.builtin_folder(template) or template
        if isinstance(template, Path):
            files = await asyncio.to_thread(content.read_folder, template)
            return Source(content.version_of(content.digests_of(files)), lambda: files)
        version = (await self.resolve(template)).version
        return Source(version, partial(self._context.services.stores().versions.files, self._school, version))
