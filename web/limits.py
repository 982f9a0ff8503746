"""The limits of size and rate. Counts are kept by each server process for itself."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction

from engross.schemas import data
from engross.schemas.errors import TooManyRequests, Unavailable
from engross.schemas.parties import MAX_SCAN_BYTES

MIB = 1 << 20
SMALL_BYTES = 64 * 1024
CONTRACT_BYTES = data.MAX_BYTES
BATCH_BYTES = data.MAX_BYTES
LARGE_BYTES = 4 * MIB
"""Parsing takes many times a body's size in memory, so only a few larger ones are in hand at once."""
PREVIEW_BYTES = LARGE_BYTES
UPLOAD_BYTES = 64 * MIB
ANSWER_BYTES = 512 * 1024
"""A party's answer: room for the most points that a drawn signature may have, at a float's full length."""
SCAN_FORM_BYTES = MAX_SCAN_BYTES + SMALL_BYTES
WAIT_SECONDS = 60


@dataclass(frozen=True)
class Rates:
    per_second: float = 100
    """Requests of one key."""
    burst: int = 1000
    heavy_per_school: int = 8
    """Requests in hand that draw or read a document."""
    heavy_in_all: int = 24
    large_per_school: int = 2
    large_in_all: int = 4
    medium_mib_per_school: int = 64
    """The bodies in hand that are neither small nor large, added up."""
    medium_mib_in_all: int = 256
    body_seconds: float = 120
    """How long a body may take to arrive."""
    link_per_minute: int = 1200
    """Requests with one signing link."""
    reading_per_link: int = 16
    """Requests in hand for a signing link's page or file."""
    reading_in_all: int = 128
    guesses_per_minute: int = 20
    """Unknown signing links from one address."""
    late_guesses_per_second: float = 50
    """Of all addresses together that are past that limit."""


class Gate:
    """Refuses at once what it has no room for, so that nothing queues without bound."""

    def __init__(self, work: str, per_owner: int, in_all: int, owner: str = "Your school") -> None:
        self._work, self._per_owner, self._in_all, self._owner = work, per_owner, in_all, owner
        self._inside: defaultdict[str, Fraction] = defaultdict(Fraction)

    @contextmanager
    def passing(self, owner: str, share: Fraction = Fraction(1)) -> Iterator[None]:
        if self._inside.get(owner, 0) + share > self._per_owner:
            raise TooManyRequests(
                f"{self._owner} has {self._per_owner} {self._work} in hand, which is the limit. "
                "Try again in a moment."
            )
        if sum(self._inside.values()) + share > self._in_all:
            raise Unavailable(f"The server has no room for more {self._work}. Try again in a moment.")
        self._inside[owner] += share
        try:
            yield
        finally:
            self._inside[owner] -= share
            if not self._inside[owner]:
                del self._inside[owner]


def size(count: int) -> str:
    return f"{count // MIB} MiB" if count >= MIB else f"{count >> 10} KiB"
