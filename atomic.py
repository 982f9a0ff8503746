"""Writing a file so that it appears whole or not at all."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO


@contextmanager
def replacing(path: Path, *, mode: int = 0o666, prefix: str = ".") -> Iterator[IO[bytes]]:
    """A link in its place is replaced, not followed. What a crash leaves is named `<prefix>*.partial`."""
    unfinished = path.with_name(f"{prefix}{secrets.token_hex(8)}.partial")
    try:
        with open(unfinished, "xb", opener=partial(os.open, mode=mode)) as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path.parent)) from None
    finally:
        unfinished.unlink(missing_ok=True)
