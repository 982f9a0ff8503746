"""Drawing a version's preview, on a queue apart from contracts."""

import structlog
from temporalio.common import RawValue
from temporalio.exceptions import ApplicationError, ApplicationErrorCategory

from engross.activities.inputs import fields_in
from engross.documents import content
from engross.processes import authoring
from engross.processes.pool import ProcessPool
from engross.schemas.errors import shareable
from engross.schemas.jobs import JobError
from engross.schemas.templates import VersionId
from engross.storage.stores import Stores

log = structlog.get_logger()


class PreviewActivities:
    def __init__(self, stores: Stores, pool: ProcessPool) -> None:
        self._stores = stores
        self._pool = pool

    async def draw_preview(self, request: RawValue) -> None:
        try:
            await self._draw(VersionId.of(fields_in(request)))
        except Exception as raised:
            # This form passes the guard unlogged, so that a failure is logged once, by `leave_blank`.
            error = shareable(raised)
            raise ApplicationError(
                str(error),
                type=error.code,
                non_retryable=not error.retryable,
                category=ApplicationErrorCategory.BENIGN,
            ) from None

    async def leave_blank(self, request: RawValue, error: JobError) -> None:
        ids = VersionId.of(fields_in(request))
        if await self._stores.run(self._stores.previews.record_failure, ids, error):
            log.warning("preview failed", **dict(ids), code=error.code)

    async def _draw(self, ids: VersionId) -> None:
        if (await self._stores.run(self._stores.previews.status, ids)).state != "pending":
            return
        files = await self._stores.run(self._stores.versions.files, ids.school, ids.version)
        drawn = await self._pool.run(authoring.sample_pictures, content.without_builtin_fonts(files))
        await self._stores.run(self._stores.previews.record, ids, *drawn.value)
