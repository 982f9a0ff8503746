"""Requests to URLs that users give, which must not reach the platform's own network."""

import socket
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from engross.schemas.errors import NotAllowed

if TYPE_CHECKING:
    import aiohttp

_NAT64 = ip_network("64:ff9b::/96")


def is_public(text: str) -> bool:
    """Whether an IP address is on the open internet, also when it is an IPv4 address wrapped in IPv6."""
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        translated = IPv4Address(int(address) & 0xFFFFFFFF) if address in _NAT64 else None
        address = address.ipv4_mapped or address.sixtofour or translated or address
    is_site_local = isinstance(address, IPv6Address) and address.is_site_local
    return address.is_global and not (address.is_multicast or address.is_reserved or is_site_local)


def is_plainly_private(url: str) -> bool:
    """What can be told without asking DNS."""
    host = urlsplit(url).hostname or ""
    try:
        return not is_public(host)
    except ValueError:
        return host.rstrip(".").rpartition(".")[2] == "localhost"


def session(seconds: float, *, allow_private: bool) -> aiohttp.ClientSession:
    """Checks each address as its socket is made, so no spelling, DNS answer or redirect gets round it."""
    import aiohttp

    def open_socket(found: tuple[Any, ...]) -> socket.socket:
        family, kind, protocol, _, (address, *_) = found
        if not (allow_private or is_public(address)):
            raise NotAllowed("The URL leads to a private or link-local address, which is not allowed.")
        return socket.socket(family, kind, protocol)

    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(socket_factory=open_socket),
        timeout=aiohttp.ClientTimeout(total=seconds),
    )
