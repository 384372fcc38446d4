"""The guard on webhooks. Names are answered by a stand-in, and no socket is ever opened."""

import socket
from ipaddress import ip_network

import pytest
from urllib3.exceptions import NewConnectionError

from shm_portal.alerts import addresses, webhooks

PUBLIC = "93.184.215.14"
PRIVATE = [
    *("127.0.0.1", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.1.1", "100.64.0.1"),
    *("0.0.0.0", "224.0.0.1", "255.255.255.255", "192.0.0.200", "198.18.0.1"),
    *("::1", "::", "fe80::1", "fd00::1", "fec0::1", "ff0e::1", "::ffff:10.0.0.1"),
    *(f"::ffff:{PUBLIC}", "::10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "2001::1"),
]


class Network:
    def __init__(self):
        self.answers, self.looked_up, self.dialled = [], [], []

    def getaddrinfo(self, host, port, **options):
        self.looked_up.append(host)
        return [(0, socket.SOCK_STREAM, 0, "", (address, port)) for address in self.answers]


@pytest.fixture(autouse=True)
def network(monkeypatch):
    network = Network()

    def dial(connection):
        name = getattr(connection, "server_hostname", None)
        network.dialled.append((connection.host, connection.port, name))
        raise NewConnectionError(connection, "this test has no network")

    monkeypatch.setattr(socket, "getaddrinfo", network.getaddrinfo)
    monkeypatch.setattr(socket, "socket", lambda *arguments: pytest.fail("a socket was opened"))
    monkeypatch.setattr("urllib3.connection.HTTPConnection._new_conn", dial)
    return network


def call(url):
    return webhooks.call(url, "whsec_c2VjcmV0", "id", "{}")


@pytest.mark.parametrize("address", PRIVATE)
def test_a_private_address_is_refused_by_name_and_by_number(network, address):
    network.answers = [PUBLIC, address]
    result = call("https://hooks.example.org/")
    assert not result.succeeded and "private address" in result.words
    assert network.dialled == []
    with pytest.raises(addresses.Refused, match="private"):
        addresses.parsed(f"https://[{address}]/" if ":" in address else f"https://{address}/")


def test_it_dials_the_addresses_that_were_checked(network):
    network.answers = ["2606:2800:21f::1", PUBLIC]
    with pytest.raises(NewConnectionError):
        call("https://hooks.example.org:8443/")
    assert network.looked_up == ["hooks.example.org"]
    assert network.dialled == [(address, 8443, "hooks.example.org") for address in network.answers]


def test_the_operator_allows_only_the_networks_listed(network, settings):
    settings.WEBHOOK_NETWORKS = [ip_network("10.1.0.0/16")]
    for address, cause in (("10.2.0.1", "private"), (PUBLIC, "https://")):
        network.answers = [address]
        assert cause in call("http://hooks.example.org/").words
    network.answers = ["10.1.2.3"]
    with pytest.raises(NewConnectionError):
        call("http://hooks.example.org/")
    assert network.dialled == [("10.1.2.3", 80, None)]


@pytest.mark.parametrize(
    "url",
    [
        *("", "example.org", "ftp://example.org", "file:///etc/hosts", "http://example.org"),
        *("https://", "https://a:b@example.org", "https://example.org:99999", "https://[::1"),
        *("https://a..example.org", f"https://{'a' * 64}.example.org", "https://example.org:0"),
    ],
)
def test_a_malformed_address_is_refused_without_a_look_up(network, url):
    with pytest.raises(addresses.Refused):
        addresses.parsed(url)
    assert network.looked_up == []
