"""The platform's library of clauses, as one school's templates hold it."""

import asyncio
from itertools import groupby
from operator import attrgetter
from pathlib import Path

from engross.client import sources
from engross.client.context import Context
from engross.client.templates import Templates
from engross.documents import content
from engross.schemas.digests import digest_of
from engross.schemas.errors import InvalidSettings
from engross.schemas.templates import MAX_NOTE, Files, Outdated, Version


class Clauses:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._templates = Templates(context)

    async def outdated(self) -> list[Outdated]:
        """Each template whose wording of a clause is not the library's.

        A template is its published version, or its newest if none is published.
        """
        library, found = self._library(), []
        for _, group in groupby(await self._templates.list(), attrgetter("name")):
            versions = list(group)
            current = next((each for each in versions if each.published), versions[0])
            if clauses := await self._differing(current, library):
                renewed = await asyncio.to_thread(sources.version_of, await self._renewed(current, library))
                proposed = next((each for each in versions if each.version == renewed), None)
                found.append(Outdated(version=current, clauses=clauses, proposed=proposed))
        return found

    async def update(self, outdated: Outdated, note: str = "") -> Version:
        """Commit the version with the library's wording. The school approves and publishes it."""
        files = await self._renewed(outdated.version, self._library())
        note = note or f"Takes the library's wording of {', '.join(outdated.clauses)}"[:MAX_NOTE]
        return await self._templates.commit(files, note, bulk=True)

    def _library(self) -> Path:
        if library := self._context.services.settings.clause_library:
            return library
        raise InvalidSettings("There is no library of clauses. Name its folder in ENGROSS_CLAUSE_LIBRARY.")

    async def _differing(self, version: Version, library: Path) -> list[str]:
        manifest = await self._context.stored(lambda s: s.versions.manifest(version.school, version.version))
        wordings = await asyncio.to_thread(_wordings, list(manifest), library)
        return sorted(path for path, wording in wordings.items() if digest_of(wording) != manifest[path])

    async def _renewed(self, version: Version, library: Path) -> Files:
        files = await self._templates.files(version.reference)
        return await asyncio.to_thread(
            lambda: content.from_files(files | _wordings(list(files), library), library)
        )


def _wordings(paths: list[str], library: Path) -> dict[str, bytes]:
    """A clause that has left the library stays as the version has it."""
    found = {
        path: content.library_clause(library, path) for path in paths if path.startswith(content.LIBRARY)
    }
    return {path: wording for path, wording in found.items() if wording is not None}
