"""The sweep's chore of finishing erasures that were cut short."""

from temporalio import activity
from temporalio.client import Client

from engross import erasure
from engross.settings import Settings
from engross.storage.stores import Stores

_ERASURES_PER_SWEEP = 50
_PATIENCE_SECONDS = 15


class ErasureActivities:
    def __init__(self, stores: Stores, settings: Settings) -> None:
        self._stores = stores
        self._settings = settings

    async def finish_erasures(self) -> int:
        async def temporal() -> Client:
            return activity.client()

        due = await self._stores.run(self._stores.erasures.due, _ERASURES_PER_SWEEP)
        if not due:
            return 0
        return await erasure.finish(due, self._stores, self._settings, temporal, _PATIENCE_SECONDS)
