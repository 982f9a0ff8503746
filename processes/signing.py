"""The call that a signing child answers. Such a child runs no template."""

from functools import lru_cache
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from engross.documents.signing import PadesSigner


class KeyFile(NamedTuple):
    path: str
    password: str | None
    certificate: str | None
    changed: tuple[int, ...]
    """When its files were, so that a key which is replaced is loaded again."""


def sign(key: KeyFile, pdf: bytes, certificate: bytes) -> bytes:
    """The signature is checked against `certificate`, which is the one that the parent will record."""
    from engross.documents.signing.soundness import check_new_signature

    signed = _open(key).sign(pdf)
    check_new_signature(pdf, signed, certificate)
    return signed


@lru_cache(maxsize=256)
def _open(key: KeyFile) -> PadesSigner:
    from engross.documents.signing import open_signer

    return open_signer(key.path, key.password, certificate=key.certificate)
