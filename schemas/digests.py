"""Digests, always written `sha256:<hex>`."""

import hashlib
from typing import Annotated

from pydantic import StringConstraints

Digest = Annotated[str, StringConstraints(pattern=r"^sha256:[0-9a-f]{64}$")]


def digest_of(content: bytes) -> str:
    return f"sha256:{hashlib.sha256(content).hexdigest()}"


def short(digest: str) -> str:
    """The first twelve hex digits: enough for a person to tell versions apart."""
    return digest.removeprefix("sha256:")[:12]
