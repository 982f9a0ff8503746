"""Saving a contract where its user may since have saved something that engross cannot make again."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from engross.schemas.errors import NotAllowed


def save_contract(path: Path, pdf: bytes) -> bool:
    """False if the file was kept, because it is this contract with more added, such as a signature."""
    if path.is_file() and (present := path.read_bytes()).startswith(pdf):
        return present == pdf
    refuse_if_countersigned(path)
    with replacing(path) as file:
        file.write(pdf)
    return True


def refuse_if_countersigned(path: Path) -> None:
    """A signature's dictionary cannot be compressed, so its entries can be counted without a parser."""
    if path.is_file():
        content = path.read_bytes()
        if content.count(b"/ByteRange") - content.count(b"/ETSI.RFC3161") > 1:
            raise NotAllowed(
                f"{path} holds another party's signature, which would be lost. Choose another name."
            )


@contextmanager
def replacing(path: Path) -> Iterator[IO[bytes]]:
    """The file appears whole or not at all. A link in its place is replaced, not followed."""
    partial = path.with_name(f".{secrets.token_hex(8)}.partial")
    try:
        with partial.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        partial.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path.parent)) from None
    finally:
        partial.unlink(missing_ok=True)
