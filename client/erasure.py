"""Erasing a contract's personal data."""

from engross.client.context import Context
from engross.schemas.jobs import Job


class Erasure:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def erase(self, key: str) -> Job:
        """Erase a job and those that it replaced, and return when all is gone. Safe to repeat.

        The records are erased first, at once. Whatever stops the rest, the workers' sweep finishes it.
        """
        from engross.erasure import erase

        context = self._context
        stores = await context.stored(lambda stores: stores)
        job_id = await erase(context.caller, key, stores, context.services.settings, context.temporal)
        return await stores.run(stores.jobs.get, context.school, job_id)
