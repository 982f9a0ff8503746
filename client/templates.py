"""A school's templates: writing, committing, approving and publishing them.

A reference is `name` or `name@version`, where 8 digits of the version are enough. Whatever parses or
renders a template runs in a child process, under the caps on memory and time.
"""

import asyncio
import builtins
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from engross import temporal
from engross.client import sources
from engross.client.context import Context
from engross.client.previews import Previews
from engross.client.sources import Unstored
from engross.documents import content
from engross.documents.authoring.findings import findings_of
from engross.processes import authoring, rendering
from engross.schemas import data as contract_data
from engross.schemas.base import now
from engross.schemas.errors import InvalidTemplate, LimitExceeded
from engross.schemas.templates import MAX_WORD_BYTES, Commit, Depth, Diff, Report, Version, WordImport

WATERMARK = "PREVIEW"
_LONGEST_REST_SECONDS = 1


class Templates:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._school = context.school
        self._renderer = context.services.renderer
        self.previews = Previews(context)

    async def commit(self, source: Unstored, note: str = "", *, bulk: bool = False) -> Version:
        """Make an immutable version, and start its preview. The same content again is the same version.

        A `bulk` commit gives way to contracts: while any is under way, it then rests as long as it took.
        """
        started = time.monotonic()
        staged = await self._stage(source, note, "logic")
        if isinstance(staged, Version):
            return staged
        version = await temporal.templates.commit(await self._context.temporal(), staged)
        if bulk and await self._context.stored(lambda stores: bool(stores.jobs.unfinished(now(), 1))):
            await asyncio.sleep(min(time.monotonic() - started, _LONGEST_REST_SECONDS))
        return version

    async def store(self, source: Unstored, note: str = "") -> Version:
        """`commit` for a folder that is being issued: it needs no Temporal, and tries no sample.

        The sweep starts the preview.
        """
        staged = await self._stage(source, note, "wording")
        if isinstance(staged, Version):
            return staged
        return await self._context.stored(
            lambda stores: stores.versions.commit(staged.caller, staged.name, staged.manifest, staged.note)
        )

    async def approve(self, reference: str) -> Version:
        """Approve another's version. A bare name is enough where it can mean only one."""
        version = (await self._proposed(reference)).version
        return await self._context.stored(
            lambda stores: stores.versions.approve(self._context.caller, version)
        )

    async def publish(self, reference: str) -> Version:
        """Make a version the one that its name means, if `check` finds no mistake in it."""
        version = await self._proposed(reference)
        await self._in_child(authoring.require_sound, await self._for_child(version.reference), "pages")
        return await self._context.stored(
            lambda stores: stores.versions.publish(self._context.caller, version.version)
        )

    async def rollback(self, name: str) -> Version:
        """Return to the version published before. Doing it again goes further back."""
        await self._context.require_school()
        return await self._context.stored(
            lambda stores: stores.versions.roll_back(self._context.caller, name)
        )

    async def resolve(self, reference: str) -> Version:
        """The version that a contract would get."""
        await self._context.require_school()
        return await self._context.stored(lambda stores: stores.versions.resolve(self._school, reference))

    async def pin(self, template: str | Path) -> Version:
        """`resolve`, or for a folder `store`."""
        return await (self.store(template) if isinstance(template, Path) else self.resolve(template))

    async def list(self, name: str | None = None) -> builtins.list[Version]:
        """By name, newest first. A built-in template is among them once the school has used it."""
        await self._context.require_school()
        return await self._context.stored(lambda stores: stores.versions.all(self._school, name))

    def builtin_names(self) -> builtins.list[str]:
        return content.builtin_names()

    async def files(self, template: str | Unstored) -> dict[str, bytes]:
        """The whole content, pinned fonts included. Committing it gives the same version."""
        return await sources.files_of(self._context, template)

    async def version_of(self, template: str | Unstored) -> str:
        return (await sources.source_of(self._context, template)).version

    async def samples(self, template: str | Unstored) -> dict[str, bytes]:
        files = await self.files(template)
        return {name: files[path] for path in sorted(files) if (name := content.sample_name(path))}

    async def new(self, name: str, template: str | Unstored = "enrolment") -> dict[str, bytes]:
        """The files of a template that starts as a copy of another."""
        return await self._in_child(authoring.renamed, await self._for_child(template), name)

    async def from_word(self, docx: bytes, name: str) -> WordImport:
        if len(docx) > MAX_WORD_BYTES:
            raise LimitExceeded(f"The Word file is over {MAX_WORD_BYTES >> 20} MiB. Compress its pictures.")
        return await self._in_child(authoring.from_word, docx, name)

    async def check(self, template: str | Unstored, *, extremes: bool = True) -> Report:
        """Mistakes by file and line. `extremes` also draws the extremes that the schema allows."""
        try:
            return await self._in_child(authoring.check, await self._for_child(template), extremes)
        except (InvalidTemplate, LimitExceeded) as error:
            return Report(findings=findings_of(error))

    async def diff(self, old: str | Unstored | None, new: str | Unstored, *, pictures: bool = True) -> Diff:
        """Without `old`, compare with what the new version's name means now."""
        after = await self._for_child(new)
        before = await self._for_child(await self._in_child(rendering.name_of, after) if old is None else old)
        return await self._in_child(authoring.compare, before, after, pictures)

    async def preview(self, template: str | Unstored, data: Mapping[str, object] | bytes) -> bytes:
        """An unsigned, watermarked PDF that has passed the same checks as a contract. Stores nothing."""
        async with self._renderer.pool.warming(rendering.warm_up):
            raw = await asyncio.to_thread(lambda: contract_data.serialize(contract_data.read(data)))
            source = await sources.source_of(self._context, template)
        if not isinstance(template, str):
            await self._in_child(
                authoring.require_sound, content.without_builtin_fonts(source.files()), "wording"
            )
        pdf = (await self._renderer.render(source, raw, WATERMARK, "all")).pdf
        await self._renderer.measure(pdf)
        return pdf

    async def pictures(self, pdf: bytes) -> builtins.list[bytes]:
        """A PNG of each page, up to 50."""
        return await self._in_child(authoring.page_pictures, pdf)

    async def _stage(self, source: Unstored, note: str, depth: Depth) -> Commit | Version:
        """Check the files, and store them unless they are a version already."""
        files = await sources.read(self._context, source)
        version = await asyncio.to_thread(sources.version_of, files)
        known = None
        if self._context.services.has_records:
            known = await self._context.stored(lambda stores: stores.versions.get(self._school, version))
        if known and depth == "wording":
            return known  # A repeated request must find its contract. A render refuses wrong text anyway.
        if sources.annexes_in(files):
            files |= await self._in_child(authoring.prepared_annexes, content.without_builtin_fonts(files))
        name = await self._in_child(authoring.require_sound, content.without_builtin_fonts(files), depth)
        if known:
            return known
        await self._context.require_school()
        manifest = await self._context.stored(lambda stores: stores.versions.stage(files))
        return Commit.of({"caller": self._context.caller, "name": name, "manifest": manifest, "note": note})

    async def _proposed(self, reference: str) -> Version:
        await self._context.require_school()
        return await self._context.stored(lambda stores: stores.versions.proposed(self._school, reference))

    async def _for_child(self, template: str | Unstored) -> dict[str, bytes]:
        return content.without_builtin_fonts(await self.files(template))

    async def _in_child[T](self, function: Callable[..., T], *arguments: Any) -> T:
        return (await self._renderer.pool.run(function, *arguments)).value
