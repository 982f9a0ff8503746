"""Results as plain text."""

from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from engross.schemas.jobs import Job


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    """Columns are never cut or wrapped, so that ids can be copied."""
    lines = [list(header), *([cell(value) for value in row] for row in rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    return "\n".join("  ".join(map(str.ljust, line, widths, strict=True)).rstrip() for line in lines)


def fields(values: dict[str, object]) -> str:
    """One name and value a line, leaving out those that are None."""
    width = max(map(len, values))
    return "\n".join(f"{name:{width}}  {cell(value)}" for name, value in values.items() if value is not None)


def cell(value: object) -> str:
    if isinstance(value, datetime):
        return value.strftime("%Y-%m-%d %H:%M:%S %Z")
    return "" if value is None else str(value)


def job_record(job: Job) -> str:
    error = job.error and f"{job.error.code}: {job.error.message}"
    steps = ", ".join(f"{attempt.step} {attempt.outcome or 'running'}" for attempt in job.attempts)
    parties = ", ".join(f"{party.field} {party.state}" for party in job.parties)
    return fields(dict(job) | {"attempts": steps or None, "parties": parties or None, "error": error})
