"""Saving a contract where its user may since have saved something that engross cannot make again."""

from pathlib import Path

from engross.atomic import replacing
from engross.schemas.errors import NotAllowed


def save_contract(path: Path, pdf: bytes) -> bool:
    """False if the file was kept, because it is this contract with more added, such as a signature."""
    if not must_write(path, pdf):
        return path.stat().st_size == len(pdf)
    with replacing(path) as file:
        file.write(pdf)
    return True


def must_write(path: Path, pdf: bytes) -> bool:
    """Whether the file lacks the contract. Raises if it holds another that would be lost."""
    held = path.read_bytes() if path.is_file() else b""
    if held.startswith(pdf):
        return False
    if not pdf.startswith(held):  # An earlier revision loses nothing.
        refuse_if_countersigned(path)
    return True


def refuse_if_countersigned(path: Path) -> None:
    """A signature's dictionary cannot be compressed, so its entries can be counted without a parser."""
    if path.is_file():
        content = path.read_bytes()
        if content.count(b"/ByteRange") - content.count(b"/ETSI.RFC3161") > 1:
            raise NotAllowed(
                f"{path} holds another party's signature, which would be lost. Choose another name."
            )
