"""Writing files so that each appears whole or not at all."""

import ctypes
import os
import secrets
import sys
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import IO

_FLUSHED_TOGETHER = 8
"""From this many files on, one flush of their whole file system is cheaper than one for each."""


@contextmanager
def replacing(path: Path, *, mode: int = 0o666, prefix: str = ".", flush: bool = True) -> Iterator[IO[bytes]]:
    """A link in its place is replaced, not followed. What a crash leaves is named `<prefix>*.partial`."""
    unfinished = path.with_name(f"{prefix}{secrets.token_hex(8)}.partial")
    try:
        with open(unfinished, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            if flush:
                os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path.parent)) from None
    finally:
        unfinished.unlink(missing_ok=True)


def replace_all(contents: Mapping[Path, bytes], *, mode: int = 0o666, named: bool = False) -> None:
    """Replace files of one file system, and return once they and their names are on the disk.

    What a crash leaves of a `named` file starts with its name.
    """
    folders = {path.parent for path in contents}
    together = sys.platform == "linux" and len(contents) >= _FLUSHED_TOGETHER
    with ExitStack() as renames:
        for path, content in contents.items():
            prefix = f"{path.name}." if named else "."
            file = renames.enter_context(replacing(path, mode=mode, prefix=prefix, flush=not together))
            file.write(content)
            file.flush()
        if together:  # Before any takes its name, since it may replace a file that is in use.
            _flush(min(folders), whole_file_system=True)
    for folder in [min(folders)] if together else folders:
        _flush(folder, whole_file_system=together)


def flush_names(folder: Path) -> None:
    _flush(folder, whole_file_system=False)


def _flush(folder: Path, *, whole_file_system: bool) -> None:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        if not whole_file_system:
            os.fsync(descriptor)
        elif ctypes.CDLL(None, use_errno=True).syncfs(descriptor):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()), str(folder))
    finally:
        os.close(descriptor)
