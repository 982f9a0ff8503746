"""Stopping workflow runs at a chosen step, and leaving them open there."""

import asyncio
from collections import defaultdict, deque
from datetime import timedelta

from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import ActivityInboundInterceptor, Interceptor

PAUSE = timedelta(minutes=1)


async def let_pass(work):
    return await work()


async def postpone(work):
    """The step is not begun, and Temporal will offer it again after `PAUSE`."""
    raise ApplicationError("A service is down.", type="Unavailable", next_retry_delay=PAUSE)


async def refuse(work):
    raise ApplicationError("The step cannot be done.", type="NotAllowed", non_retryable=True)


async def lose_reply(work):
    """The step is done, and Temporal never hears of it."""
    await work()
    activity.raise_complete_async()


class Stops(Interceptor):
    """Give it to a worker as one of its `interceptors`."""

    def __init__(self):
        self._waiting = defaultdict(deque)
        self._treatments = {}

    def next_at(self, step, treatment=postpone):
        """Treat the next run that reaches `step` so, at each attempt. The future gives the step's info."""
        reached = asyncio.get_running_loop().create_future()
        self._waiting[step].append((treatment, reached))
        return reached

    def intercept_activity(self, next):
        return _Stopping(next, self)

    async def treat(self, work):
        info, reached = activity.info(), None
        place, waiting = (info.workflow_run_id, info.activity_type), self._waiting[info.activity_type]
        if place not in self._treatments and waiting:
            self._treatments[place], reached = waiting.popleft()
        try:
            return await self._treatments.get(place, let_pass)(work)
        finally:
            if reached:
                reached.set_result(info)


class _Stopping(ActivityInboundInterceptor):
    def __init__(self, next, stops):
        super().__init__(next)
        self._stops = stops

    async def execute_activity(self, input):
        return await self._stops.treat(lambda: self.next.execute_activity(input))
