"""`engross erase`."""

import asyncio
import sys
from typing import TYPE_CHECKING

from cyclopts import App

from engross.cli import text
from engross.cli.shell import Shell
from engross.schemas.errors import InvalidRequest

if TYPE_CHECKING:
    pass

commands = App()


@commands.command
async def erase(key: str, /, *, yes: bool = False, shell: Shell) -> None:
    """Remove a contract's PDFs, data and history for good. Its key then answers `erased`.

    Parameters
    ----------
    key
        A key or a job id. Jobs that it replaced under the same key are erased too.
    yes
        Do not ask first.
    """
    job = await shell.engross.contracts.status(key)
    if not yes:
        if not sys.stdin.isatty():
            raise InvalidRequest("Erasure cannot be undone, and there is no terminal to ask on. Add --yes.")
        shell.note(f"Erase the {job.status} job {job.key!r} of {job.school}? This cannot be undone. [y/N]")
        if (await _answer()).lower() not in ("y", "yes"):
            raise InvalidRequest("Nothing was erased. Answer y to erase.")
    job = await shell.engross.erasure.erase(job.job_id)
    shell.show(job, text.job_record(job))


async def _answer() -> str:
    """A blocking read would hold a Ctrl-C back until the line had been typed."""
    loop, typed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, typed.set)
    try:
        await typed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    return sys.stdin.readline().strip()
