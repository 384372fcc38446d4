"""Where a webhook may lead. An agency's admin must not reach the operator's own network."""

import re
import socket
from contextlib import suppress
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from django.conf import settings
from urllib3.exceptions import LocationParseError
from urllib3.util import Url, parse_url

Address = IPv4Address | IPv6Address

# Outside this lie mapped and translated IPv4 addresses, and all that is local.
_IPV6_INTERNET = ip_network("2000::/3")
# Tunnels, and services of the local network, that some releases of Python call global.
_NOT_PUBLIC = [
    ip_network(network)
    for network in ("192.0.0.0/24", "192.88.99.0/24", "168.63.129.16/32", "2001::/23", "2002::/16")
]


class Refused(ValueError):
    pass


def parsed(url: str) -> Url:
    """Refuses what can be refused without looking the name up."""
    try:
        parts = parse_url(url)
    except (LocationParseError, UnicodeError) as error:
        raise Refused("this is not a web address") from error
    host = host_of(parts)
    if parts.scheme not in ("https", "http") or parts.port == 0 or not _is_host(host):
        raise Refused("give a whole address, such as https://example.org/alerts")
    if parts.auth:
        raise Refused("leave the user name and password out; each call is signed instead")
    if literal := _literal(host):
        _check(literal, parts)
    elif parts.scheme == "http" and not settings.WEBHOOK_NETWORKS:
        raise Refused("the address must begin with https://")
    return parts


def host_of(parts: Url) -> str:
    return (parts.host or "").strip("[]")


def port_of(parts: Url) -> int:
    return parts.port or (443 if parts.scheme == "https" else 80)


def resolved(parts: Url) -> list[str]:
    """Connect to one of these, since a second look-up of the name could give another answer."""
    found = socket.getaddrinfo(host_of(parts), port_of(parts), type=socket.SOCK_STREAM)
    addresses = list(dict.fromkeys(str(entry[4][0]) for entry in found))
    for address in addresses:
        _check(ip_address(address), parts)
    return addresses


def _check(address: Address, parts: Url) -> None:
    if any(address in network for network in settings.WEBHOOK_NETWORKS):
        return
    if not _is_public(address):
        raise Refused("it leads to a private address, which the portal's operator has not allowed")
    if parts.scheme != "https":
        raise Refused("the address must begin with https://")


def _is_public(address: Address) -> bool:
    return (
        address.is_global
        and not address.is_multicast
        and (address.version == 4 or address in _IPV6_INTERNET)
        and not any(address in network for network in _NOT_PUBLIC)
    )


def _is_host(host: str) -> bool:
    return bool(_literal(host) or re.fullmatch(r"([\w-]{1,63}\.)*[\w-]{1,63}\.?", host, re.ASCII))


def _literal(host: str) -> Address | None:
    with suppress(ValueError):
        return ip_address(host)
    return None
