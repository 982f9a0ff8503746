"""One contract's audit entries, with the proof that they are part of the chain.

The proof is the link before the contract's first entry, and the seal of every entry from there to a
checkpoint. Of other contracts it shows only how many entries lie between.
"""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from engross.evidence.chain import Entry, Head, link, seal
from engross.schemas.digests import Digest
from engross.schemas.errors import VerificationFailed

SEAL_BYTES = 32


class OpenEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    sequence: int = Field(ge=1)
    salt: str = Field(pattern="^[0-9a-f]{64}$")
    body: str
    """The sealed text itself, so that no reader has to spell JSON the way its writer did."""


class Excerpt(BaseModel):
    model_config = ConfigDict(extra="forbid")

    previous_link: Digest
    entries: list[OpenEntry] = Field(min_length=1)

    @classmethod
    def of(cls, entries: Sequence[Entry], previous_link: str) -> Excerpt:
        opened = [
            OpenEntry(sequence=entry.sequence, salt=entry.salt.hex(), body=entry.body.decode())
            for entry in entries
            if entry.salt and entry.body
        ]
        return cls(previous_link=previous_link, entries=opened)

    def bodies(self) -> list[dict[str, Any]]:
        return [json.loads(entry.body) for entry in self.entries]

    def check(self, seals: bytes, head: Head) -> None:
        """Raise unless every entry has its place in the chain that ends in `head`."""
        numbers = [entry.sequence for entry in self.entries]
        if numbers != sorted(set(numbers)):
            raise VerificationFailed("The audit entries are out of order, or one is repeated.")
        first = numbers[0]
        if numbers[-1] > head.length or len(seals) != (head.length - first + 1) * SEAL_BYTES:
            raise VerificationFailed("The seals do not span from the first audit entry to the checkpoint.")
        for entry in self.entries:
            sealed = _seal_at(seals, (entry.sequence - first) * SEAL_BYTES)
            if seal(bytes.fromhex(entry.salt), entry.body.encode()) != sealed:
                raise VerificationFailed(f"Audit entry {entry.sequence} is not what was sealed in its place.")
        last = self.previous_link
        for offset in range(0, len(seals), SEAL_BYTES):
            last = link(last, _seal_at(seals, offset))
        if last != head.link:
            raise VerificationFailed("The audit entries do not lead to the link that the checkpoint signs.")


def pack_seals(seals: Iterable[str]) -> bytes:
    packed = bytearray()
    for each in seals:
        packed += bytes.fromhex(each.removeprefix("sha256:"))
    return bytes(packed)


def _seal_at(seals: bytes, offset: int) -> str:
    return f"sha256:{seals[offset : offset + SEAL_BYTES].hex()}"
