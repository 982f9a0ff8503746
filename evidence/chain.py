"""A school's audit chain, on plain values.

The rules:

1. Entries are numbered from 1, without gaps.
2. An entry's seal is the digest of its 32 random bytes of salt followed by its body.
3. Its link is the digest of the previous link followed by the seal, both as `sha256:<hex>` text.
   The link before the first entry is `GENESIS`.
4. Erasure destroys salt and body together. Seal and link stay, and give nothing to guess at.
5. Every erased entry is listed by number in the `erases` field of a later entry, so that blanking
   an entry is no way to hide it.
6. A head that was noted earlier, as in a checkpoint, is still part of the chain. Only this rule
   exposes a chain that was cut short or written anew.
"""

import json
import secrets
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from engross.schemas.digests import digest_of
from engross.schemas.errors import VerificationFailed

GENESIS = "sha256:" + "0" * 64
SALT_BYTES = 32


class Entry(NamedTuple):
    sequence: int
    seal: str
    link: str
    salt: bytes | None = None
    body: bytes | None = None


class Head(NamedTuple):
    """How many entries a chain has, and the link of the last."""

    length: int
    link: str


def encode_body(body: Mapping[str, object]) -> bytes:
    """Canonical JSON: UTF-8, sorted keys, no spaces."""
    text = json.dumps(dict(body), ensure_ascii=False, allow_nan=False, sort_keys=True, separators=(",", ":"))
    return text.encode()


def new_salt() -> bytes:
    return secrets.token_bytes(SALT_BYTES)


def seal(salt: bytes, body: bytes) -> str:
    return digest_of(salt + body)


def link(previous: str, seal: str) -> str:
    return digest_of((previous + seal).encode())


def check_chain(entries: Iterable[Entry], earlier_heads: Iterable[Head] = ()) -> Head:
    """Check a whole chain in one pass. Raises `VerificationFailed`, naming the first bad entry."""
    awaited = sorted(earlier_heads, reverse=True)
    unexplained: set[int] = set()
    length, last = 0, GENESIS
    for entry in entries:
        length += 1
        if entry.sequence != length:
            raise _bad(length, f"is missing or out of order: entry {entry.sequence} is in its place")
        if entry.salt is None and entry.body is None:
            unexplained.add(length)
        else:
            check_seal(entry)
            if unexplained:
                unexplained.difference_update(_erased_by(entry))
        last = link(last, entry.seal)
        if entry.link != last:
            raise _bad(length, "does not follow from the entry before it")
        while awaited and awaited[-1].length <= length:
            if awaited.pop() not in (Head(length, last), Head(0, GENESIS)):
                raise _bad(length, "differs from its checkpoint: the chain was rewritten at or before it")
    if awaited and awaited[0].length > length:
        raise _bad(length + 1, f"is missing: a checkpoint counts {awaited[0].length} entries")
    if unexplained:
        raise _bad(min(unexplained), "has lost its content, and no later entry records an erasure")
    return Head(length, last)


def check_seal(entry: Entry) -> None:
    """Check that an entry's content is what was sealed."""
    salt, body = entry.salt, entry.body
    if salt is None or body is None or len(salt) != SALT_BYTES or seal(salt, body) != entry.seal:
        raise _bad(entry.sequence, "was changed after it was written")


def _erased_by(entry: Entry) -> list[int]:
    try:
        return [int(sequence) for sequence in json.loads(entry.body or b"{}").get("erases", [])]
    except ValueError, TypeError, AttributeError:
        raise _bad(entry.sequence, "is not an audit entry") from None


def _bad(sequence: int, fault: str) -> VerificationFailed:
    return VerificationFailed(f"Audit entry {sequence} {fault}.")
