"""Programs that are fetched once into the user's cache."""

import asyncio
import platform
import re
import shutil
import sys
from collections.abc import Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from engross.schemas.errors import Unavailable


def temporal_program() -> Path:
    """conda-forge has the Temporal CLI for x86-64 Linux. Elsewhere the SDK downloads it."""
    if (sys.platform, platform.machine()) == ("linux", "x86_64"):
        return conda_program("temporalio-cli", "temporal")
    return next(_fetched("temporal", _download_with_sdk).glob("temporal-cli-*"))


def conda_program(package: str, name: str) -> Path:
    """The path of the program `name`. `package` may carry a version, such as `postgresql=18`."""
    return _fetched(package, partial(_install_from_conda_forge, package)) / "bin" / name


def _fetched(package: str, fetch: Callable[[Path], Coroutine[None, None, None]]) -> Path:
    folder = user_cache_path("engross") / re.sub(r"[^\w.]+", "-", package)
    complete = folder / ".complete"
    if complete.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not complete.exists():
            print(f"Fetching {package} into {folder.parent} (once)…", file=sys.stderr, flush=True)
            shutil.rmtree(folder, ignore_errors=True)  # What a fetch that was cut short left.
            folder.mkdir(exist_ok=True)
            try:
                # A thread of its own, because the caller may be inside an event loop.
                with ThreadPoolExecutor(1) as thread:
                    thread.submit(asyncio.run, fetch(folder)).result()
            except Exception as error:  # rattler's errors share no base class.
                raise Unavailable(
                    f"Could not fetch {package} ({error}). Check the network, or put the program on PATH."
                ) from None
            complete.touch()
    return folder


async def _install_from_conda_forge(package: str, folder: Path) -> None:
    import rattler

    records = await rattler.solve(
        ["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, folder, show_progress=False)


async def _download_with_sdk(folder: Path) -> None:
    from temporalio.testing import WorkflowEnvironment

    server = await WorkflowEnvironment.start_local(download_dest_dir=str(folder))
    await server.shutdown()
