"""What surrounds every workflow and activity: heartbeats, metrics, and errors that are safe to keep."""

import asyncio
import time
from typing import Any

import structlog
from temporalio import activity
from temporalio.exceptions import ApplicationError
from temporalio.worker import (
    ActivityInboundInterceptor,
    ExecuteActivityInput,
    ExecuteWorkflowInput,
    Interceptor,
    WorkflowInboundInterceptor,
    WorkflowInterceptorClassInput,
)

from engross.schemas.errors import InvalidRequest, shareable
from engross.telemetry import metrics

log = structlog.get_logger()


class WorkerInterceptor(Interceptor):
    def intercept_activity(self, next: ActivityInboundInterceptor) -> ActivityInboundInterceptor:
        return _Guarded(next)

    def workflow_interceptor_class(
        self, input: WorkflowInterceptorClassInput
    ) -> type[WorkflowInboundInterceptor]:
        return _OneArgument


class _OneArgument(WorkflowInboundInterceptor):
    """The SDK would retry a call with too many arguments for ever."""

    async def execute_workflow(self, input: ExecuteWorkflowInput) -> Any:
        if len(input.args) > 1:
            raise ApplicationError("The workflow takes one JSON object.", type=InvalidRequest.__name__)
        return await super().execute_workflow(input)


class _Guarded(ActivityInboundInterceptor):
    async def execute_activity(self, input: ExecuteActivityInput) -> Any:
        info = activity.info()
        structlog.contextvars.bind_contextvars(workflow_id=info.workflow_id, activity=info.activity_type)
        waited = info.started_time - info.current_attempt_scheduled_time
        metrics.QUEUE_DELAY.labels(info.activity_type).observe(max(waited.total_seconds(), 0))
        pulse = asyncio.create_task(_beat(info))
        started, outcome = time.monotonic(), "abandoned"
        try:
            result = await super().execute_activity(input)
            outcome = "ok"
            return result
        except ApplicationError as deliberate:
            outcome = deliberate.type or "waiting"
            raise
        except Exception as raised:
            error = shareable(raised)
            outcome = error.code
            log.warning("activity failed", attempt=info.attempt, code=error.code, error=str(error))
            raise ApplicationError(str(error), type=error.code, non_retryable=not error.retryable) from None
        finally:
            pulse.cancel()
            metrics.ATTEMPTS.labels(info.activity_type, outcome).inc()
            metrics.STEP_TIME.labels(info.activity_type).observe(time.monotonic() - started)


async def _beat(info: activity.Info) -> None:
    """Lets Temporal tell slow work from a dead worker. Quick work is over before the first beat."""
    while info.heartbeat_timeout:
        await asyncio.sleep(info.heartbeat_timeout.total_seconds() / 4)
        activity.heartbeat()
