"""Tunnel hosts pass unopened, to the checked address and under their own name only."""

import ssl
import sys

import httpx
import pytest

from judgefetch_fixtures import Lab, Reply
from proxy_process import Proxy, eventually, exchange

# The direct route, with the lab in the place of the machine's network.
DIRECT = """
import sys, types
from judgefetch._cli import main
from judgefetch._egress import network
from judgefetch_fixtures import Lab
door = types.SimpleNamespace(_door_port=int(sys.argv.pop(1)))
assert network.dial_address
network.dial_address = lambda *where: Lab.dial(door, *where)
sys.exit(main())
"""


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        lab.route("https://api.test/*", lambda request: Reply(request.body))
        lab.page("https://docs.test/", "docs")
        lab.host("inside.test", ["10.0.0.7"])
        lab.unreachable(lab.host("down.test")[0])
        yield lab


@pytest.fixture(scope="module", params=["upstream_proxy", "direct"])
def proxy(request, lab, tmp_path_factory):
    settings = {"tunnel_hosts": ["api.test", "inside.test", "down.test", "moving.test"]}
    if request.param == "direct":
        door = lab.settings()["upstream_proxy"].rpartition(":")[2]
        settings |= {"upstream_proxy": None, "command": [sys.executable, "-c", DIRECT, door]}
    with Proxy(lab, tmp_path_factory.mktemp("p"), ["docs.test"], **settings) as proxy:
        yield proxy


@pytest.fixture
def logged(proxy, lab):
    """Waits for this test's one line of the log."""
    for seen in (lab.requests, lab.lookups, lab.dialled):
        seen.clear()
    before = len(proxy.lines())
    return lambda: eventually(lambda: proxy.lines()[before:])[0]


@pytest.fixture
def real_roots(lab):
    """Trusts the origins and not the proxy, so an opened connection would fail."""
    return ssl.create_default_context(cafile=lab.settings()["ca_file"])


def test_a_tunnel_passes_unopened_and_its_bytes_are_recorded(proxy, lab, real_roots, logged):
    body = bytes(range(256)) * 8000
    with proxy.client(real_roots) as client:
        reply = client.post("https://api.test/v1?a=b", content=body, headers={"X-Key": "k"})
        under_way = proxy.ledger()[-1]
        assert (under_way["outcome"], under_way["address"]) == ("unfinished", lab.dialled[0][0])
    assert reply.content == body
    assert (lab.requests[0].target, lab.requests[0].headers["x-key"]) == ("/v1?a=b", "k")
    line = logged()
    assert (line["tunnel"], line["reason"]) == (True, None)
    assert lab.dialled == [(line["address"], 443)]
    assert len(body) < line["bytes"] < len(body) * 1.1
    assert len(body) < line["sent_bytes"] < len(body) * 1.1
    assert proxy.ledger()[-1]["bytes"] == line["bytes"]


def test_a_tunnel_is_pinned_to_the_checked_address(proxy, lab, real_roots, logged):
    lab.host("moving.test", ["93.184.7.7"], then=[["10.0.0.7"]])
    with proxy.client(real_roots) as client:
        client.get("https://moving.test/")
    assert logged()["address"] == "93.184.7.7"
    assert lab.dialled == [("93.184.7.7", 443)]


@pytest.mark.parametrize(
    ("url", "line", "dials"),
    [
        ("https://inside.test/", "403 private_address", 0),
        ("https://api.test:22/", "403 port_not_allowed", 0),
        ("https://sub.api.test/", "403 host_not_allowed", 0),
        ("https://down.test/", "502 connect_failed", 1),
    ],
)
def test_a_tunnel_that_cannot_open_says_why(proxy, lab, logged, url, line, dials):
    with pytest.raises(httpx.ProxyError, match=line):
        proxy.get(url)
    assert (logged()["reason"], len(lab.dialled)) == (line[4:], dials)


@pytest.mark.parametrize("name", ["docs.test", None])
def test_a_tunnel_takes_no_other_tls_name(proxy, lab, real_roots, logged, name):
    real_roots.check_hostname = False
    with proxy.connect("api.test:443") as sock, pytest.raises(ssl.SSLError, match="ACCESS_DENIED"):
        real_roots.wrap_socket(sock, server_hostname=name)
    assert (logged()["reason"], logged()["sent_bytes"]) == ("host_mismatch", 0)


def test_a_tunnel_takes_only_tls(proxy, lab, logged):
    with proxy.connect("api.test:443") as sock:
        sock.sendall(b"POST / HTTP/1.1\r\nHost: api.test\r\n\r\n")
        assert logged()["reason"] == "protocol_not_allowed"
    assert not lab.requests


def test_naming_a_tunnel_host_in_tls_does_not_make_a_tunnel(proxy, lab, logged):
    with proxy.tls.wrap_socket(proxy.connect("docs.test:443"), server_hostname="api.test") as tls:
        assert exchange(tls, b"POST / HTTP/1.1\r\nHost: api.test\r\n\r\n") == (403, "host_mismatch")
    assert not lab.dialled


def test_a_tunnel_host_is_not_thereby_allowlisted(proxy, logged):
    assert proxy.get("http://api.test/").reason_phrase == "host_not_allowed"
