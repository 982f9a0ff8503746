"""Changing how a worker takes a step, through the interceptors that `worker.serve` accepts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import timedelta
from functools import partial

from temporalio import activity
from temporalio.worker import (
    ActivityInboundInterceptor,
    Interceptor,
    WorkflowInboundInterceptor,
    WorkflowOutboundInterceptor,
)


@dataclass(frozen=True, kw_only=True)
class Alteration:
    """Times are seconds. The hooks are async, and an error in one counts as the activity's own."""

    attempts: int | None = None
    pause: float | None = None
    """Between any two attempts."""
    timeout: float | None = None
    before: Callable | None = None
    """Awaited before each attempt. `Gate` holds the step there, and `raising` fails it."""
    after: Callable | None = None
    """Awaited once an attempt has done its work, and before Temporal hears of it."""
    instead: Callable | None = None
    """Takes the step's arguments in place of the worker's own activity."""
    around: Callable | None = None
    """Is given the attempt as a function to await, and returns the step's result."""

    def schedule(self, call):
        if self.timeout is not None:
            call.start_to_close_timeout = timedelta(seconds=self.timeout)
        if self.attempts is not None:
            call.retry_policy = replace(call.retry_policy, maximum_attempts=self.attempts)
        if self.pause is not None:
            pause = timedelta(seconds=self.pause)
            call.retry_policy = replace(call.retry_policy, initial_interval=pause, maximum_interval=pause)

    async def attempt(self, function, *arguments):
        work = partial(self.instead or function, *arguments)
        if self.before:
            await self.before()
        result = await (self.around(work) if self.around else work())
        if self.after:
            await self.after()
        return result


class Alterations(Interceptor):
    """A change holds from the next time that the step is scheduled or attempted."""

    def __init__(self):
        self._by_name = {}

    def set(self, step, **changes):
        self._by_name[step.name] = Alteration(**changes)

    def intercept_activity(self, next):
        by_name = self._by_name

        class Attempting(ActivityInboundInterceptor):
            async def execute_activity(self, input):
                # Wrapping the function leaves the worker's heartbeats and error handling around the hooks.
                if alteration := by_name.get(activity.info().activity_type):
                    input.fn = partial(alteration.attempt, input.fn)
                return await super().execute_activity(input)

        return Attempting(next)

    def workflow_interceptor_class(self, input):
        by_name = self._by_name

        class Scheduling(WorkflowOutboundInterceptor):
            def start_activity(self, input):
                if alteration := by_name.get(input.activity):
                    alteration.schedule(input)
                return super().start_activity(input)

        class Running(WorkflowInboundInterceptor):
            def init(self, outbound):
                super().init(Scheduling(outbound))

        return Running
