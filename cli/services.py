"""Commands that keep running."""

import asyncio
import os
import sys
from typing import Literal

from cyclopts import App

from engross.cli import text
from engross.cli.shell import Shell

commands = App()


@commands.command
async def dev(*, shell: Shell) -> None:
    """Run the whole embedded stack until Ctrl-C."""
    connection = shell.engross.context.services.connection
    await connection.client(usual_ports=True)
    places: dict[str, object] = {"temporal_address": connection.address, "temporal_ui": connection.ui_url}
    shell.show(places, text.fields(places))
    shell.note("Running. Ctrl-C stops it.")
    await asyncio.Event().wait()


@commands.command
async def worker(*, queue: Literal["contracts", "previews"] | None = None, shell: Shell) -> None:
    """Run a worker until SIGTERM or Ctrl-C, then finish the steps in hand.

    Parameters
    ----------
    queue
        Serve only this queue.
    """
    options = [*(["--queue", queue] if queue else []), *(["--json"] if shell.as_json else [])]
    os.execv(sys.executable, [sys.executable, "-P", "-m", "engross.worker", *options])
