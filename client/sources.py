"""From a folder, uploaded files or a reference to the whole content of a version. Stores nothing."""

import asyncio
from collections.abc import Iterator, Mapping
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from engross import outbound
from engross.client.context import Context
from engross.documents import content
from engross.processes import authoring
from engross.processes.renderer import Source
from engross.schemas.digests import digest_of
from engross.schemas.errors import InvalidTemplate, NotAllowed
from engross.schemas.templates import Files, RemoteAsset

if TYPE_CHECKING:
    from engross.storage.stores import Stores

Unstored = Path | Files
"""A folder, or files in memory. Those may be a stranger's, so they reach no private address."""

MAX_REMOTE_BYTES = 32 * 1024 * 1024
_FETCH_SECONDS = 60


async def source_of(context: Context, template: str | Unstored) -> Source:
    if not isinstance(template, str):
        files = await read(context, template)
        return Source(await asyncio.to_thread(version_of, files), lambda: files)
    if context.services.has_records:
        if found := await context.stored(lambda stores: stores.versions.look_up(context.school, template)):
            versions = context.services.stores().versions
            return Source(found.version, partial(versions.files, context.school, found.version))
    elif template not in content.builtin_names():
        from engross.storage.templates import references

        raise references.unknown(context.school, template)
    files, version = await asyncio.to_thread(content.builtin, template)
    return Source(version, lambda: files)


async def files_of(context: Context, template: str | Unstored) -> dict[str, bytes]:
    return dict(await asyncio.to_thread((await source_of(context, template)).files))


def version_of(files: Files) -> str:
    return content.version_of(content.digests_of(files))


async def read(context: Context, template: Unstored) -> dict[str, bytes]:
    """With the library's clauses and the remote assets that it lacks, and any annex that is prepared."""
    library = context.services.settings.clause_library
    if isinstance(template, Mapping):
        files = await asyncio.to_thread(content.from_files, template, library)
    else:
        files = await asyncio.to_thread(content.read_folder, template, library)
    files = await _with_remote_assets(context, files, isinstance(template, Path))
    if (annexes := annexes_in(files)) and context.services.has_records:
        files |= await context.stored(
            lambda stores: dict(_prepared(stores, [files[each] for each in annexes]))
        )
    return files


def annexes_in(files: Files) -> list[str]:
    return [path for path in files if content.can_be_named("annex", path)]


def _prepared(stores: Stores, annexes: list[bytes]) -> Iterator[tuple[str, bytes]]:
    for path in (content.prepared_path(digest_of(annex)) for annex in annexes):
        if found := stores.versions.derived(path):
            yield path, found


async def _with_remote_assets(
    context: Context, files: dict[str, bytes], allow_private: bool
) -> dict[str, bytes]:
    if b"remote" not in files[content.MANIFEST]:
        return files
    assets, _ = await context.services.renderer.pool.run(authoring.remote_assets, files[content.MANIFEST])
    for path, asset in assets.items():
        if path not in files:
            fetched = await _held(context, asset) or await _fetch(path, asset, allow_private)
            files = await asyncio.to_thread(content.from_files, files | {path: fetched})
    return files


async def _held(context: Context, asset: RemoteAsset) -> bytes | None:
    if not context.services.has_records:
        return None
    return await context.stored(lambda stores: stores.versions.held(context.school, asset.sha256))


async def _fetch(path: str, asset: RemoteAsset, allow_private: bool) -> bytes:
    import aiohttp

    def refusal(fault: str) -> InvalidTemplate:
        return InvalidTemplate("A remote asset cannot be used:", [(content.MANIFEST, f"{path}: {fault}")])

    fetched = bytearray()
    try:
        async with (
            outbound.session(_FETCH_SECONDS, allow_private=allow_private) as session,
            session.get(asset.url, raise_for_status=True) as response,
        ):
            async for chunk in response.content.iter_any():
                fetched += chunk
                if len(fetched) > MAX_REMOTE_BYTES:
                    raise refusal(f"is larger than {MAX_REMOTE_BYTES >> 20} MiB; use a smaller file")
    except NotAllowed:
        raise refusal("its URL leads to a private address; upload the file itself") from None
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        reason = f"status {error.status}" if isinstance(error, aiohttp.ClientResponseError) else None
        raise refusal(
            f"could not be fetched ({reason or type(error).__name__}); check its URL, or add the file itself"
        ) from None
    if (found := digest_of(bytes(fetched))) != asset.sha256:
        raise refusal(f"the file at its URL has {found}, which is not its sha256; check which is right")
    return bytes(fetched)
