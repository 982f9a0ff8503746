"""How a command's error reaches its user."""

import json
import sys
from contextlib import suppress

from engross.home import fault_of
from engross.schemas.errors import EngrossError, InvalidRequest, Unavailable, shareable
from engross.schemas.jobs import JobError
from engross.settings import Settings


def report(raised: Exception, *, as_json: bool) -> int:
    """Print the error without a traceback, and return the exit code."""
    error = _explain(raised)
    print(f"{error.code}: {error}", file=sys.stderr)
    if as_json:
        print(json.dumps({"error": JobError.of(error).model_dump()}), flush=True)
    return error.exit_code


def _explain(raised: Exception) -> EngrossError:
    while isinstance(raised, ExceptionGroup):
        raised = raised.exceptions[0]
    error = shareable(raised)
    if isinstance(raised, OSError) and raised.filename:
        if isinstance(error, Unavailable):
            return Unavailable(f"{raised.filename}: {error}")
        return InvalidRequest(f"{raised.filename}: {raised.strerror}. Check the path and its permissions.")
    if isinstance(error, Unavailable) and (fault := _fault_of_stack()) and fault not in str(error):
        return Unavailable(f"{error}\n{fault}")
    return error


def _fault_of_stack() -> str | None:
    """Temporal's server does not tell its callers that its disk is full."""
    with suppress(EngrossError, OSError):
        settings = Settings.load()
        if settings.temporal_address is None and settings.temporal_file.exists():
            return fault_of(settings.home)
    return None
