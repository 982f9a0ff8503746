"""Programs from conda-forge, fetched once into the user's cache."""

import asyncio
import re
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from filelock import FileLock
from platformdirs import user_cache_path

from engross.schemas.errors import Unavailable


def cache_folder() -> Path:
    return user_cache_path("engross", ensure_exists=True)


def conda_program(package: str, name: str) -> Path:
    """The path of the program `name`. `package` may carry a version, such as `postgresql=18`."""
    prefix = cache_folder() / re.sub(r"[^\w.]+", "-", package)
    complete = prefix / ".complete"
    with FileLock(f"{prefix}.lock"):
        if not complete.exists():
            print(f"Fetching {package} from conda-forge (once)…", file=sys.stderr, flush=True)
            # A thread of its own, because the caller may be inside an event loop.
            with ThreadPoolExecutor(1) as thread:
                thread.submit(asyncio.run, _install(package, prefix)).result()
            complete.touch()
    return prefix / "bin" / name


async def _install(package: str, prefix: Path) -> None:
    import rattler

    try:
        records = await rattler.solve(
            ["conda-forge"], [package], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)
    except Exception as error:  # rattler's errors share no base class.
        raise Unavailable(f"Could not fetch {package} from conda-forge: {error}") from None
