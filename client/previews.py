"""The stored pictures of a school's template versions."""

import asyncio
from contextlib import suppress

from engross import temporal
from engross.client.context import Context
from engross.schemas.errors import NotFound
from engross.schemas.templates import Preview, Version, VersionId

_POLL_SECONDS = 0.2
_POLLS_PER_START = 10


class Previews:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._school = context.school

    async def all(self, name: str | None = None) -> dict[str, Preview]:
        """By version."""
        return await self._context.stored(lambda stores: stores.previews.all(self._school, name))

    async def status(self, reference: str) -> Preview:
        ids = self._ids(await self._version(reference))
        return await self._context.stored(lambda stores: stores.previews.status(ids))

    async def tile(self, reference: str) -> bytes:
        """A small PNG of the first page. Raises `NotFound`, with the reason, if the tile is blank."""
        return await self._picture(reference, None)

    async def page(self, reference: str, number: int) -> bytes:
        """A PNG. Pages count from 1, through all the samples."""
        return await self._picture(reference, number)

    async def refill(self, reference: str | None = None) -> list[Version]:
        """Start one version's preview afresh, or that of every version whose tile is blank."""
        if reference:
            versions = [await self._version(reference)]
        else:
            every = await self._context.stored(lambda stores: stores.versions.all(self._school))
            previews = await self.all()
            versions = [version for version in every if previews[version.version].state != "ready"]
        for ids in map(self._ids, versions):
            client = await self._context.temporal()
            await asyncio.to_thread(self._context.services.stores().previews.forget, ids)
            await temporal.templates.start_preview(client, ids)
        return versions

    async def wait(self, reference: str, seconds: float | None = None) -> Preview:
        """The preview once it has ended, in whatever way, or as it stands after `seconds`."""
        ids, polls = self._ids(await self._version(reference)), 0
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while (await self._context.stored(lambda s: s.previews.status(ids))).state == "pending":
                    if polls % _POLLS_PER_START == 0:  # It may never have started, or have been terminated.
                        await temporal.templates.start_preview(await self._context.temporal(), ids)
                    polls += 1
                    await asyncio.sleep(_POLL_SECONDS)
        return await self._context.stored(lambda stores: stores.previews.status(ids))

    async def _picture(self, reference: str, page: int | None) -> bytes:
        ids = self._ids(await self._version(reference))
        return await self._context.stored(lambda stores: stores.previews.picture(ids, page))

    async def _version(self, reference: str) -> Version:
        version = await self._context.stored(lambda stores: stores.versions.look_up(self._school, reference))
        if version is None:
            raise NotFound(f"School {self._school} has no preview of {reference!r} until it publishes it.")
        return version

    def _ids(self, version: Version) -> VersionId:
        return VersionId(school=self._school, version=version.version)
