"""Templates under edit. A draft belongs to the actor who opened it."""

import asyncio
import builtins
from collections.abc import Mapping, Sequence

from engross.client.context import Context
from engross.client.templates import Templates
from engross.documents import content
from engross.schemas.drafts import Draft
from engross.schemas.errors import InvalidTemplate
from engross.schemas.templates import Files, Version


class Drafts:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._caller = context.caller

    async def open(self, name: str, files: Files, remarks: Sequence[str] = ()) -> Draft:
        manifest = await self._stage(files)
        return await self._context.stored(lambda s: s.drafts.open(self._caller, name, manifest, remarks))

    async def list(self) -> builtins.list[Draft]:
        return await self._context.stored(lambda stores: stores.drafts.all(self._caller))

    async def read(self, draft_id: str) -> tuple[Draft, dict[str, bytes]]:
        return await self._context.stored(lambda stores: stores.drafts.read(self._caller, draft_id))

    async def save(self, draft_id: str, revision: int, edits: Mapping[str, str]) -> Draft:
        """Keep the new text of some files, mistakes and all. Carry on with the draft that is returned."""
        return await self._context.stored(lambda s: s.drafts.save(self._caller, draft_id, revision, edits))

    async def add_file(self, draft_id: str, path: str, added: bytes) -> None:
        """Add or replace a picture or a font."""
        _, files = await self.read(draft_id)
        manifest = await self._stage(files | {path: added})
        await self._context.stored(lambda stores: stores.drafts.refer(self._caller, draft_id, manifest))

    async def commit(self, draft_id: str, note: str = "") -> Version:
        """Make the draft a version, and discard it. A draft with a mistake stays as it is."""
        templates = Templates(self._context)
        draft, files = await self.read(draft_id)
        report = await templates.check(files, extremes=False)
        if mistakes := [(each.place, each.message) for each in report.findings if each.severity == "error"]:
            raise InvalidTemplate("Your draft is kept. Correct it to save it as a version.", mistakes)
        version = await templates.commit(files, note)
        await self.discard(draft_id, draft.revision)
        return version

    async def discard(self, draft_id: str, revision: int | None = None) -> None:
        """With `revision`, only if nothing was saved since."""
        await self._context.stored(lambda stores: stores.drafts.discard(self._caller, draft_id, revision))

    async def _stage(self, files: Files) -> dict[str, str]:
        whole = await asyncio.to_thread(
            content.from_files, files, self._context.services.settings.clause_library
        )
        await self._context.require_school()
        return await self._context.stored(lambda stores: stores.versions.stage(whole))
