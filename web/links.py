"""Who is asking, when it is a party. They have no key: the token in the address is all."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from ipaddress import IPv6Address, ip_network
from time import monotonic
from typing import Annotated

from fastapi import Depends, Path, Request

from engross.client.parties import Parties
from engross.client.signing_links import SigningLink
from engross.schemas.errors import NotFound, TooManyRequests
from engross.schemas.parties import Link
from engross.web.limits import Rates


@dataclass(frozen=True)
class Holder:
    token: str
    link: SigningLink
    shown: Link
    """As things stood when the request came."""


class Links:
    """Opens links, and limits guessing without refusing a real link, which may share a guesser's address.

    Addresses that are past their limit wait in one line, which pauses after each wrong guess. So
    more connections buy no more answers.
    """

    def __init__(self, parties: Parties, rates: Rates) -> None:
        self._parties, self._rates = parties, rates
        self._guesses, self._uses = _MinuteCounts(), _MinuteCounts()
        self._line = asyncio.Lock()

    async def open(self, token: str, address: str) -> Holder:
        link, network = self._parties.link(token), network_of(address)
        if self._guesses.of(network) < self._rates.guesses_per_minute:
            try:
                return Holder(token, link, await link.open())
            except NotFound:
                # Guesses that came at once all found the count low.
                if self._guesses.add(network) <= self._rates.guesses_per_minute:
                    raise
        return Holder(token, link, await self._open_in_line(link))

    def count_use(self, holder: Holder) -> None:
        if self._uses.add(holder.token) > self._rates.link_per_minute:
            raise TooManyRequests(f"A link may be used {self._rates.link_per_minute} times a minute. Wait.")

    async def _open_in_line(self, link: SigningLink) -> Link:
        async with self._line:
            with suppress(NotFound):
                return await link.open()
            await asyncio.sleep(1 / self._rates.late_guesses_per_second)
        raise TooManyRequests("Too many unknown links came from your address. Check the link, and wait.")


class _MinuteCounts:
    """Forgets everything each minute, so that strangers cannot fill the memory."""

    def __init__(self) -> None:
        self._counts, self._since = Counter[str](), monotonic()

    def of(self, key: str) -> int:
        if monotonic() - self._since >= 60:
            self._counts, self._since = Counter(), monotonic()
        return self._counts[key]

    def add(self, key: str) -> int:
        count = self.of(key) + 1
        self._counts[key] = count
        return count


def network_of(address: str) -> str:
    """One subscriber has a whole /64 of IPv6."""
    with suppress(ValueError):
        return str(IPv6Address(address).ipv4_mapped or ip_network((address, 64), strict=False))
    return address


async def holder_of(
    request: Request, token: Annotated[str, Path(description="What follows `/sign/` in the party's link.")]
) -> Holder:
    links: Links = request.app.state.links
    holder = await links.open(token, request.client.host if request.client else "")
    request.state.holder = holder
    links.count_use(holder)
    return holder


LinkHolder = Annotated[Holder, Depends(holder_of)]
