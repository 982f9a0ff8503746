"""Queue delay, durations, page counts and failures, by template version."""

from datetime import timedelta

from engross.client.context import Context
from engross.schemas.base import now
from engross.schemas.statistics import Figures


class Statistics:
    def __init__(self, context: Context) -> None:
        self._context = context

    async def figures(self, period: timedelta) -> Figures:
        """Of the jobs admitted in the last `period`, or of the newest 10,000 of them."""
        return await self._context.stored(
            lambda stores: stores.statistics.figures(self._context.school, now() - period)
        )
