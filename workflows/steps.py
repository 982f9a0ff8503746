"""Calling activities: each one's time limit per attempt and its retry policy."""

import asyncio
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from temporalio import workflow
from temporalio.api.common.v1 import Payload
from temporalio.common import RawValue, RetryPolicy
from temporalio.exceptions import ActivityError, ApplicationError, CancelledError

from engross.schemas.errors import Cancelled, TimedOut
from engross.schemas.jobs import JobError

FOR_EVER = 0
NOTHING = RawValue(Payload(metadata={"encoding": b"binary/null"}))
"""The default of a workflow's one argument. A start without it would otherwise hang the run."""
_HEARTBEAT = timedelta(seconds=8)
"""A step whose worker dies is retried this soon, whatever its time limit."""


@dataclass
class Step:
    """Pauses between attempts double from `first_pause` to `longest_pause`. All times are seconds."""

    name: str
    summary: str
    timeout: float
    attempts: int
    first_pause: float = 1
    longest_pause: float = 15
    """With the heartbeat, this keeps the wait for a killed worker's step under 30 s."""

    async def __call__[T](self, result_type: type[T], *arguments: Any) -> T:
        result: T = await workflow.execute_activity(
            self.name,
            args=arguments,
            result_type=result_type,
            summary=self.summary,
            start_to_close_timeout=timedelta(seconds=self.timeout),
            heartbeat_timeout=_HEARTBEAT,
            retry_policy=RetryPolicy(
                initial_interval=timedelta(seconds=self.first_pause),
                maximum_interval=timedelta(seconds=self.longest_pause),
                maximum_attempts=self.attempts,
            ),
        )
        return result


def reason_for(failure: ActivityError | asyncio.CancelledError) -> JobError:
    if not isinstance(failure, ActivityError) or isinstance(failure.cause, CancelledError):
        return JobError.of(Cancelled("The workflow was cancelled."))
    if isinstance(failure.cause, ApplicationError) and failure.cause.type:
        return JobError(code=failure.cause.type, message=failure.cause.message)
    return JobError.of(TimedOut(f"The last attempt to {failure.activity_type} ran out of time."))


def failure_of(reason: JobError, *details: object) -> ApplicationError:
    """What a workflow raises, so that its caller finds the error code as the failure's type."""
    return ApplicationError(reason.message, *details, type=reason.code, non_retryable=True)
