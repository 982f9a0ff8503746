"""The steps for template versions: committing on the contracts queue, and previewing on a queue apart."""

import asyncio

import structlog
from temporalio import activity
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from engross.activities.sweeping import SETTLING_TIME
from engross.documents import content
from engross.runtime import template_runs
from engross.runtime.calls import authoring
from engross.runtime.children import Children
from engross.schemas import data
from engross.schemas.base import Request, now
from engross.schemas.errors import shareable
from engross.schemas.jobs import JobError
from engross.schemas.templates import Commit, Version, VersionId
from engross.storage.stores import Stores

_PREVIEWS_PER_SWEEP = 200

log = structlog.get_logger()


class Committing:
    def __init__(self, stores: Stores) -> None:
        self._stores = stores

    @activity.defn
    async def commit_version(self, request: RawValue) -> Version:
        commit = _read(Commit, request)
        await asyncio.to_thread(self._stores.schools.require, commit.caller.school)
        return await asyncio.to_thread(
            self._stores.versions.commit, commit.caller, commit.name, commit.manifest, commit.note
        )

    @activity.defn
    async def start_previews(self) -> int:
        """A chore of the sweep, for built-in versions and those that `issue` made from a folder."""
        settled = now() - SETTLING_TIME
        waiting = await asyncio.to_thread(self._stores.previews.never_run, settled, _PREVIEWS_PER_SWEEP)
        return sum([await template_runs.start_preview(activity.client(), ids) for ids in waiting])


class Previewing:
    def __init__(self, stores: Stores, children: Children) -> None:
        self._stores = stores
        self._children = children

    @activity.defn
    async def draw_preview(self, request: RawValue) -> None:
        try:
            await self._draw(_read(VersionId, request))
        except Exception as raised:
            # This form passes the guard unlogged, so that a failure is logged once, by `leave_blank`.
            error = shareable(raised)
            raise ApplicationError(
                str(error),
                type=error.code,
                non_retryable=not error.retryable,
                category=ApplicationErrorCategory.BENIGN,
            ) from None

    @activity.defn
    async def leave_blank(self, request: RawValue, error: JobError) -> None:
        ids = _read(VersionId, request)
        if await asyncio.to_thread(self._stores.previews.record_failure, ids, error):
            log.warning("preview failed", **dict(ids), code=error.code)

    async def _draw(self, ids: VersionId) -> None:
        if (await asyncio.to_thread(self._stores.previews.status, ids)).state != "pending":
            return
        files = await asyncio.to_thread(self._stores.versions.files, ids.school, ids.version)
        drawn = await self._children.run(authoring.sample_pictures, content.without_builtin_fonts(files))
        await asyncio.to_thread(self._stores.previews.record, ids, *drawn.value)


def _read[R: Request](kind: type[R], request: RawValue) -> R:
    """A workflow takes its input raw, because Temporal would retry one of the wrong shape for ever."""
    return kind.of(data.parse(request.payload.data, "the workflow's input"))
