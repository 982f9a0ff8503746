"""Erasing a contract's personal data."""

import asyncio

from engross.client.context import Context
from engross.schemas.errors import Unavailable
from engross.schemas.jobs import Job

PATIENCE_SECONDS = 120.0
"""A cluster with default settings deletes a run only some tens of seconds after it has closed."""


class Erasure:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def erase(self, key: str) -> Job:
        """Erase a job and those that it replaced, and return when all is gone. Safe to repeat.

        The records are erased first, at once. Whatever stops the rest, the workers' sweep finishes it.
        """
        from engross.activities.forgetting import finish

        context, services = self._context, self._context.services
        erasures = await context.stored(lambda stores: stores.erasures.record(context.caller, key))
        job_id = erasures[-1].job_id
        try:
            lacks = services.stores().blobs.lacks_all_released
            if await asyncio.to_thread(
                lambda: any(each.is_settled and lacks(each.job_id) for each in erasures)
            ):
                raise Unavailable("This blob store does not hold its files. Check ENGROSS_BLOB_URL.")
            done = await finish(
                erasures, services.stores(), services.settings, context.temporal, PATIENCE_SECONDS
            )
            if done < len(erasures):
                raise Unavailable("Temporal or the blob store is still deleting.")
        except Unavailable as error:
            raise Unavailable(
                f"Job {job_id} is erased from the records, but not yet everywhere. {error} "
                "A worker's sweep will finish the erasure, and so will erasing it again."
            ) from None
        return await context.stored(lambda stores: stores.jobs.get(context.school, job_id))
