"""The `engross` command. Modules here import little until a command runs, so that `--help` is quick."""

import atexit
import gc
import inspect
import signal
import sys
import warnings
from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from typing import Annotated

from cyclopts import App, CycloptsError, Parameter

from engross.cli import (
    access,
    audit,
    batches,
    contracts,
    erasure,
    events,
    evidence,
    operations,
    parties,
    schools,
    services,
    templates,
)
from engross.cli.shell import Shell

app = App(
    name="engross",
    help="Turn a versioned template and JSON data into exactly one signed, archival PDF.",
    help_epilogue="Exit codes: 0 done, 1 job or verification failed, 2 bad input, 3 key conflict, "
    "4 a service is unreachable.",
    version=lambda: version("engross"),
    default_parameter=Parameter(negative=()),
)
for module in (
    contracts,
    batches,
    parties,
    operations,
    evidence,
    audit,
    erasure,
    templates,
    schools,
    access,
    events,
    services,
):
    app.command(module.commands, name="*")


@app.meta.default
def _run(
    *tokens: Annotated[str, Parameter(show=False, allow_leading_hyphen=True)],
    json: Annotated[bool, Parameter(negative=())] = False,
    school: str = "default",
) -> int:
    """
    Parameters
    ----------
    json
        Print one JSON value. Progress and logs go to stderr.
    school
        The school to act for.
    """
    command, arguments, _ = app.parse_args(tokens, exit_on_error=False, print_error=False)
    if not inspect.iscoroutinefunction(command):  # Help, or the version.
        command(*arguments.args, **arguments.kwargs)
        return 0
    return Shell(school, as_json=json).run(partial(command, *arguments.args, **arguments.kwargs))


def main(tokens: Sequence[str] | None = None) -> int:
    # SIGTERM does what Ctrl-C does, even where a shell has started us with Ctrl-C ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    signal.signal(signal.SIGTERM, lambda *_: signal.raise_signal(signal.SIGINT))
    # Looking for cycles among the libraries as they load, and again at exit, is a quarter of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    warnings.filterwarnings("ignore", module="openpyxl")  # About parts of a workbook that nothing reads.
    return execute(sys.argv[1:] if tokens is None else tokens)


def execute(tokens: Sequence[str]) -> int:
    """The one place where errors become messages and exit codes."""
    try:
        return app.meta(tokens, exit_on_error=False, print_error=False, result_action="return_value") or 0
    except KeyboardInterrupt:
        return 130
    except BrokenPipeError:
        sys.stdout = None  # The reader has gone, as `head` does. Flushing at exit would only complain.
        return 0
    except Exception as error:
        from engross.schemas.errors import InvalidRequest
        from engross.telemetry.reporting import report

        mistake = InvalidRequest(f"{error} See --help.") if isinstance(error, CycloptsError) else error
        return report(mistake, as_json="--json" in tokens)
