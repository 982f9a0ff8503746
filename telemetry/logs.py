"""Logs: structlog on stderr, with ids and never contract data."""

import logging
import sys
from functools import cache

import structlog

from engross.schemas.errors import shareable
from engross.settings import Settings


def configure(settings: Settings) -> None:
    as_json = settings.log_format == "json" or (settings.log_format is None and settings.production)
    context: list[structlog.typing.Processor] = [
        structlog.contextvars.merge_contextvars,
        structlog.stdlib.add_log_level,
        structlog.processors.TimeStamper(fmt="iso"),
        _without_exception_text,
    ]
    renderer = structlog.processors.JSONRenderer() if as_json else structlog.dev.ConsoleRenderer(colors=False)
    structlog.configure(
        processors=[*context, renderer],
        wrapper_class=structlog.make_filtering_bound_logger(logging.INFO),
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )
    # Libraries log payloads below this level.
    libraries = logging.StreamHandler(sys.stderr)
    libraries.setFormatter(structlog.stdlib.ProcessorFormatter(renderer, foreign_pre_chain=context))
    logging.basicConfig(level=logging.WARNING, handlers=[libraries], force=True)
    # The SDK would repeat each failed attempt, which the activities log themselves.
    logging.getLogger("temporalio.activity").setLevel(logging.ERROR)


@cache
def forward_temporal_core() -> None:
    """Left alone, the SDK's Rust core writes coloured text to stdout, where a command's JSON goes.

    A program that has not called `configure` keeps its own arrangements.
    """
    from temporalio.runtime import LogForwardingConfig, LoggingConfig, Runtime, TelemetryConfig

    if _without_exception_text not in structlog.get_config()["processors"]:
        return
    forwarding = LogForwardingConfig(logging.getLogger("temporalio"))
    telemetry = TelemetryConfig(logging=LoggingConfig(LoggingConfig.default.filter, forwarding))
    Runtime.set_default(Runtime(telemetry=telemetry), error_if_already_set=False)


def _without_exception_text(
    _logger: object, _method: str, entry: structlog.typing.EventDict
) -> structlog.typing.EventDict:
    info = entry.pop("exc_info", None)
    if isinstance(info, tuple) and info[1] is not None:
        entry["error"] = str(shareable(info[1]))
    return entry
