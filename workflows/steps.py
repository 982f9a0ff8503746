"""Declaring a step: an activity's name on the wire, its types, its time limit and its retry policy.

A workflow calls the declaration, and a worker registers `step.served_by(function)`. mypy holds both to the
declared types. So neither workflows nor the clients that start them import any activity's code.
"""

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from functools import wraps
from typing import Any, Protocol, get_type_hints

from temporalio import activity, workflow
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError

from engross.schemas.errors import Cancelled, TimedOut
from engross.schemas.jobs import JobError

type Activity = Callable[..., Awaitable[object]]

FOR_EVER = 0
NOTHING = RawValue(Payload(metadata={"encoding": b"binary/null"}))
"""The default of a workflow's one argument. A start without it would otherwise hang the run."""
_HEARTBEAT = timedelta(seconds=8)
"""A step whose worker dies is retried this soon, whatever its time limit."""


@dataclass(frozen=True)
class Step[**P, R]:
    name: str
    summary: str | None
    result_type: Any
    timeout: float
    attempts: int
    first_pause: float
    longest_pause: float
    queue: str | None = None
    """Without it, the workflow's own."""

    async def __call__(self, *arguments: P.args, **_: P.kwargs) -> R:
        result: R = await workflow.execute_activity(
            self.name,
            args=arguments,
            result_type=self.result_type,
            summary=self.summary,
            task_queue=self.queue,
            start_to_close_timeout=timedelta(seconds=self.timeout),
            heartbeat_timeout=_HEARTBEAT,
            retry_policy=RetryPolicy(
                initial_interval=timedelta(seconds=self.first_pause),
                maximum_interval=timedelta(seconds=self.longest_pause),
                maximum_attempts=self.attempts,
            ),
        )
        return result

    def served_by(self, function: Callable[P, Awaitable[R]]) -> Activity:
        @activity.defn(name=self.name)
        @wraps(function)
        async def serve(*arguments: P.args, **options: P.kwargs) -> R:
            return await function(*arguments, **options)

        return serve


class _Declaring(Protocol):
    def __call__[**P, R](self, signature: Callable[P, Awaitable[R]], /) -> Step[P, R]: ...


def step(
    name: str,
    timeout: float,
    attempts: int,
    first_pause: float = 1,
    longest_pause: float = 15,
    queue: str | None = None,
) -> _Declaring:
    """Declare a step by its signature. The docstring is its summary in the Temporal UI.

    Times are seconds, and pauses between attempts double. With the heartbeat, the usual longest pause keeps
    the wait for a killed worker's step under 30 s.
    """

    def declare[**P, R](signature: Callable[P, Awaitable[R]]) -> Step[P, R]:
        result_type = get_type_hints(signature)["return"]
        return Step(
            name, signature.__doc__, result_type, timeout, attempts, first_pause, longest_pause, queue
        )

    return declare


@contextmanager
def failing_with_its_code() -> Iterator[None]:
    """A step that fails in the block fails the workflow, with the same error code."""
    try:
        yield
    except ActivityError as failure:
        raise failure_of(reason_for(failure)) from None


def reason_for(failure: ActivityError | asyncio.CancelledError) -> JobError:
    if not isinstance(failure, ActivityError) or isinstance(failure.cause, CancelledError):
        return JobError.of(Cancelled("The workflow was cancelled."))
    if isinstance(failure.cause, ApplicationError) and failure.cause.type:
        return JobError(code=failure.cause.type, message=failure.cause.message)
    return JobError.of(TimedOut(f"The last attempt to {failure.activity_type} ran out of time."))


def failure_of(reason: JobError, *details: object) -> ApplicationError:
    """What a workflow raises, so that its caller finds the error code as the failure's type."""
    return ApplicationError(reason.message, *details, type=reason.code, non_retryable=True)
