"""`proxy --observe` forwards and records. Its only way out is the lab's CONNECT proxy."""

import gzip
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing, suppress

import httpx
import pytest

from judgefetch import Fetcher, ToolRefused
from judgefetch_fixtures import Lab, Reply
from proxy_process import COMMAND, Proxy, eventually, exchange, reason_in

ALLOWLIST = ["docs.test", "https://exact.test/one?a=1"]
SETTINGS = {"tunnel_hosts": ["api.test"]}
OBSERVE = ["--observe"]

# The direct route, with the lab in the place of the machine's network.
DIRECT = """
import sys, types
from functools import partial
from unittest.mock import patch
from judgefetch._cli import main
from judgefetch_fixtures import Lab
dial = partial(Lab.dial, types.SimpleNamespace(_door_port=int(sys.argv.pop(1))))
with patch("judgefetch._egress.observing.dial_address", dial):
    sys.exit(main())
"""
# The named function raises, with a message that must not be kept.
BROKEN = """
import sys
from unittest.mock import patch
from judgefetch._cli import main
with patch(sys.argv.pop(1), side_effect=RuntimeError("s3cret")):
    sys.exit(main())
"""


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        for host in ("docs.test", "other.test", "api.test", "exact.test"):
            lab.route(f"https://{host}/*", lambda request: Reply(request.body or b"page"))
        lab.host("inside.test", ["10.0.0.7"])
        lab.host("mixed.test", ["93.184.9.9", "10.0.0.7"])
        lab.host("forged.test", certificate_for="other.test")
        lab.unreachable(lab.host("down.test")[0])
        yield lab


@pytest.fixture(scope="module")
def proxy(lab, tmp_path_factory):
    with Proxy(lab, tmp_path_factory.mktemp("o"), ALLOWLIST, options=OBSERVE, **SETTINGS) as proxy:
        yield proxy


@pytest.fixture(scope="module")
def enforcing(lab, tmp_path_factory):
    with Proxy(lab, tmp_path_factory.mktemp("e"), ALLOWLIST, **SETTINGS) as proxy:
        yield proxy


@pytest.fixture(autouse=True)
def logged(proxy, lab):
    """Waits for this test's lines of the log, and gives the last."""
    for seen in (lab.requests, lab.lookups, lab.dialled):
        seen.clear()
    before = len(proxy.lines())
    return lambda count=1: eventually(lambda: proxy.lines()[before + count - 1 :])[0]


def everything_kept(proxy):
    return b"".join(path.read_bytes() for path in proxy.folder.iterdir() if path.is_file())


def until_closed(sock):
    received = b""
    with suppress(OSError):
        while data := sock.recv(65_536):
            received += data
    return received


def test_it_says_that_it_is_not_enforcing(proxy):
    eventually(lambda: "NOT ENFORCING" in proxy.stderr)
    assert proxy.own_page("/healthz").text == "ok\n"


@pytest.mark.parametrize("origin", ["https://other.test", "http://other.test:8080"])
def test_a_request_and_its_reply_pass_unchanged(proxy, lab, logged, origin):
    packed = gzip.compress(b"\0" * 1000)
    headers = {"Content-Encoding": "gzip", "Location": "/next", "X-Reply": "r"}
    lab.page("https://other.test/a b", packed, status=302, content_type="a/b", headers=headers)
    body = bytes(range(256)) * 4000
    with proxy.client() as client:
        request = client.build_request("PUT", f"{origin}/a%20b?utm_x=%7e", content=body)
        reply = client.send(request)
    assert (reply.status_code, reply.content) == (302, b"\0" * 1000)
    assert reply.headers == {"content-type": "a/b", "content-length": str(len(packed))} | headers
    (seen,) = lab.requests
    assert (seen.method, seen.target, seen.body) == ("PUT", "/a%20b?utm_x=%7e", body)
    assert seen.headers == dict(request.headers)
    assert (seen.tls, seen.port) == ((True, 443) if "https" in origin else (False, 8080))
    line = logged()
    assert (line["outcome"], line["status"], line["address"]) == ("fetched", 302, seen.address)
    assert (line["sent_bytes"], line["bytes"]) == (len(body), len(packed))
    assert (line["observed"], line["flags"], line["url"]) == (True, ["not_enforced"], None)


def test_a_chunked_upload_arrives_whole(proxy, logged):
    with proxy.client() as client:
        for _ in range(2):
            assert client.post("https://other.test/", content=iter([b"a", b"b"])).text == "ab"
    assert logged(2)["sent_bytes"] == 2


@pytest.mark.parametrize(
    ("method", "url", "headers", "reason"),
    [
        ("GET", "https://docs.test/a?q=1", {}, None),
        ("HEAD", "http://docs.test/a", {}, None),
        ("GET", "https://exact.test/one?a=1", {}, None),
        ("GET", "https://exact.test/two", {}, "url_not_allowed"),
        ("GET", "https://other.test/", {}, "host_not_allowed"),
        ("POST", "https://other.test/", {}, "host_not_allowed"),
        ("POST", "http://other.test/", {}, "method_not_allowed"),
        ("POST", "https://docs.test/", {}, "method_not_allowed"),
        ("GET", "https://docs.test:8443/", {}, "port_not_allowed"),
        ("GET", "https://docs.test/", {"Host": "other.test"}, "host_mismatch"),
        ("POST", "https://api.test/v1", {}, None),
        ("GET", "https://api.test:8443/", {}, "port_not_allowed"),
        ("GET", "http://api.test/", {}, "host_not_allowed"),
    ],
)
def test_would_refuse_is_what_enforcing_says(
    proxy, enforcing, lab, logged, method, url, headers, reason
):
    with proxy.client() as client:
        assert client.request(method, url, headers=headers).status_code == 200
    assert (logged()["would_refuse"], logged()["reason"]) == (reason, None)
    enforcing.tls.load_verify_locations(lab.settings()["ca_file"])
    with enforcing.client() as client:
        try:
            reply = client.request(method, url, headers=headers)
            said = reason_in(reply.headers.get("proxy-status", ""))
        except httpx.ProxyError as error:
            said = str(error).removeprefix("403 ")
    assert said == reason


def test_a_reply_streams(proxy, lab, logged):
    first_was_read = threading.Event()

    def events(_):
        yield b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n4\r\none\n\r\n"
        yield b"4\r\ntwo\n\r\n0\r\n\r\n" if first_was_read.wait(30) else b""

    lab.route("https://api.test/stream", events)
    with proxy.client() as client, client.stream("POST", "https://api.test/stream") as reply:
        lines = reply.iter_lines()
        assert next(lines) == "one"
        assert proxy.ledger()[-1]["outcome"] == "unfinished"
        first_was_read.set()
        assert list(lines) == ["two"]
    assert logged()["bytes"] == 8


def test_one_lookup_serves_a_connection_and_is_dialled_as_checked(proxy, lab, logged):
    lab.host("moving.test", ["93.184.7.7"], then=[["10.0.0.7"]])
    with proxy.client() as client:
        assert [client.get("https://moving.test/").status_code for _ in range(3)] == [404] * 3
    assert logged(3)["address"] == "93.184.7.7"
    assert (lab.lookups, lab.dialled) == (["moving.test"] * 2, [("93.184.7.7", 443)])
    assert proxy.get("https://moving.test/").reason_phrase == "private_address"
    assert logged(4)["reason"] == "private_address"


def test_a_connection_is_reused_only_for_the_same_host_port_and_scheme(proxy, lab, logged):
    urls = ["http://docs.test:443/", "https://docs.test/", "http://docs.test/", "http://api.test/"]
    with proxy.dial() as sock:
        for url in urls:
            request = f"GET {url} HTTP/1.1\r\nHost: {url.split('/')[2]}\r\n\r\n"
            sock.sendall(request.encode())
            received = b""
            while not received.endswith(b"page"):
                received += sock.recv(4096) or pytest.fail("closed")
    logged(4)
    reached = [(seen.tls, seen.port) for seen in lab.requests]
    assert reached == [(False, 443), (True, 443), (False, 80), (False, 80)]
    assert lab.requests[2].address != lab.requests[3].address


def test_a_server_that_hung_up_is_dialled_again(proxy, lab, logged):
    lab.route("https://docs.test/once", lambda _: [b"HTTP/1.1 204 No Content\r\n\r\n"])
    with proxy.client() as client:
        assert client.get("https://docs.test/once").status_code == 204
        logged()
        proxy.ledger()  # Time for the close to arrive.
        assert client.get("https://docs.test/").text == "page"
    assert (logged(2)["reason"], len(lab.dialled)) == (None, 2)


@pytest.mark.parametrize(
    ("url", "status", "reason", "dials"),
    [
        ("https://inside.test/", 403, "private_address", 0),
        ("http://mixed.test/", 403, "private_address", 0),
        ("http://10.0.0.7/", 403, "private_address", 0),
        ("http://mitm.it/", 502, "dns_failed", 0),
        ("https://down.test/", 502, "connect_failed", 1),
        ("https://forged.test/", 502, "tls_failed", 1),
    ],
)
def test_the_address_and_certificate_rules_stay(proxy, lab, logged, url, status, reason, dials):
    with proxy.client() as client:
        reply = client.post(url, content=b"x" * 3_000_000)
    assert (reply.status_code, reason_in(reply.headers["proxy-status"])) == (status, reason)
    assert (logged()["reason"], len(lab.dialled), lab.requests) == (reason, dials, [])


def test_a_private_address_is_refused_inside_a_connect(proxy, lab, logged):
    with proxy.tls.wrap_socket(proxy.connect("[fd00::7]:443"), server_hostname="fd00::7") as tls:
        assert exchange(tls, b"GET / HTTP/1.0\r\n\r\n") == (403, "private_address")
    assert (logged()["would_refuse"], lab.dialled) == ("private_address", [])


def test_it_dials_for_itself_where_there_is_no_upstream_proxy(lab, tmp_path):
    door = lab.settings()["upstream_proxy"].rpartition(":")[2]
    settings = {"command": [sys.executable, "-c", DIRECT, door], "upstream_proxy": None}
    connects = len(lab.proxied)
    with Proxy(lab, tmp_path, ALLOWLIST, options=OBSERVE, **settings) as proxy:
        assert proxy.get("https://other.test/").text == "page"
        assert lab.dialled == [(eventually(proxy.lines)[0]["address"], 443)]
    assert len(lab.proxied) == connects


def test_a_refusal_does_not_wait_for_the_upload(proxy, logged):
    head = b"POST http://inside.test/ HTTP/1.1\r\nContent-Length: 99999999999\r\n\r\n"
    with proxy.dial() as sock:
        assert exchange(sock, head) == (403, "private_address")
    assert logged()["sent_bytes"] == 0


def test_a_connect_alone_looks_nothing_up(proxy, lab, logged):
    with proxy.tls.wrap_socket(proxy.connect("other.test:443"), server_hostname="other.test"):
        assert proxy.own_page("/healthz").is_success
    assert (lab.lookups, lab.dialled) == ([], [])


def test_only_the_connect_host_is_dialled_and_vouched_for(proxy, lab, logged):
    with proxy.connect("docs.test:443") as sock, pytest.raises(OSError, match="mismatch"):
        proxy.tls.wrap_socket(sock, server_hostname="api.test")
    assert logged()["reason"] == "tls_failed"
    with proxy.tls.wrap_socket(proxy.connect("docs.test:443"), server_hostname="docs.test") as tls:
        tls.sendall(b"GET https://inside.test/x HTTP/1.0\r\nHost: docs.test\r\n\r\n")
        assert until_closed(tls).endswith(b"page")
    assert (logged(2)["host"], logged(2)["would_refuse"]) == ("docs.test", "host_mismatch")
    assert (set(lab.lookups), lab.requests[0].target) == ({"docs.test"}, "/x")


def test_plain_http_may_follow_a_connect(proxy, lab, logged):
    with proxy.connect("docs.test:80") as sock:
        sock.sendall(b"GET / HTTP/1.0\r\nHost: docs.test\r\n\r\n")
        assert until_closed(sock).endswith(b"page")
    assert (lab.requests[0].port, logged()["would_refuse"]) == (80, "port_not_allowed")


NOT_HTTP = {
    "ssh": b"SSH-2.0-OpenSSH_9.9\r\n",
    "dns": b"\x00\x1d\xab\xcd\x01\x00\x00\x01",
    "tabs": b"POST\t/\tHTTP/1.1\r\nHost: other.test\r\n\r\n",
    "http2": b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n",
    "websocket": b"GET / HTTP/1.1\r\nHost: other.test\r\nUpgrade: websocket\r\n\r\n",
    "nested": b"CONNECT other.test:22 HTTP/1.1\r\n\r\n",
    "smuggled": b"POST / HTTP/1.1\r\nContent-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n",
    "endless": b"GET / HTTP/1.1\r\n" + b"A: b\r\n" * 30_000,
}


@pytest.mark.parametrize("tls", [False, True])
@pytest.mark.parametrize("kind", NOT_HTTP)
def test_only_http_passes(proxy, lab, logged, kind, tls):
    sock = proxy.connect("other.test:53")
    with proxy.tls.wrap_socket(sock, server_hostname="other.test") if tls else sock as sock:
        assert exchange(sock, NOT_HTTP[kind]) == (403, "protocol_not_allowed")
    assert (logged()["reason"], lab.lookups) == ("protocol_not_allowed", [])


def test_a_later_request_is_read_as_strictly_as_the_first(proxy, lab, logged):
    with proxy.dial() as sock:
        sock.sendall(b"GET http://docs.test/ HTTP/1.1\r\nHost: docs.test\r\n\r\n\r\nSSH-2.0\r\n")
        assert b"pageHTTP/1.1 403 protocol_not_allowed" in until_closed(sock)
    assert (logged(2)["reason"], len(lab.requests)) == ("protocol_not_allowed", 1)


def test_an_offer_of_h2c_is_dropped(proxy, lab, logged):
    offer = {"Upgrade": "h2c", "Connection": "Upgrade, HTTP2-Settings", "HTTP2-Settings": "AA"}
    assert proxy.get("http://docs.test/", headers=offer).text == "page"
    assert not {"upgrade", "http2-settings"} & set(lab.requests[0].headers)
    logged()


@pytest.mark.parametrize(
    ("sent", "reason"),
    [
        (b"HTTP/1.1 101 Switching\r\nUpgrade: ssh\r\n\r\n", "protocol_not_allowed"),
        (b"HTTP/1.1 103 Early Hints\r\n\r\n", "http_error"),
        (b"Set-Cookie: s3cret\r\n", "http_error"),
    ],
)
def test_a_reply_that_is_not_http_is_not_relayed(proxy, lab, logged, sent, reason):
    lab.route("https://other.test/odd", lambda _: [sent])
    assert proxy.get("https://other.test/odd").reason_phrase == logged()["reason"] == reason
    assert b"s3cret" not in everything_kept(proxy)


def test_endless_lines_are_cut(proxy, lab, logged):
    def endless(_):
        yield b"HTTP/1.1 200 OK\r\nA: " + b"b" * 2_000_000
        lab.sleep(600)

    lab.route("https://other.test/endless", endless)
    with pytest.raises(httpx.TransportError, match=r"reset|disconnected"):
        proxy.get("https://other.test/endless")
    assert logged()["reason"] == "http_error"
    with proxy.dial() as sock:
        with suppress(OSError):
            sock.sendall(b"POST http://other.test/ HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n")
            sock.sendall(b"1" * 1_000_000)
        assert logged(2)["reason"] == "http_error"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_no_credential_is_kept_and_the_proxys_own_is_not_sent_on(proxy, lab, logged, scheme):
    lab.page("https://docs.test/login", "ok", headers={"Set-Cookie": "id=s3cret"})
    names = ("Authorization", "X-Api-Key", "Cookie", "X-Unheard-Of")
    headers = dict.fromkeys([*names, "Proxy-Authorization"], "s3cret")
    with proxy.client() as client:
        reply = client.post(f"{scheme}://docs.test/login", headers=headers, content="s3cret")
    assert reply.headers["set-cookie"] == "id=s3cret"
    sent_on = {name for name, value in lab.requests[0].headers.items() if value == "s3cret"}
    assert sent_on == {name.lower() for name in names}
    with proxy.dial() as sock:
        request = f"GET {scheme}://me:s3cret@docs.test/ HTTP/1.1\r\n\r\n".encode()
        assert exchange(sock, request) == (403, "userinfo_in_url")
    assert logged(2)["host"] == "docs.test"
    assert b"s3cret" not in everything_kept(proxy)


def test_the_log_has_no_query(proxy, logged):
    proxy.get("https://docs.test/a?key=k")
    assert logged()["url"] == proxy.ledger()[-1]["url"] == "https://docs.test/a"


def test_the_tool_does_not_take_it_for_a_sidecar(proxy, lab):
    with (
        Fetcher(allowlist=ALLOWLIST, sidecar=proxy.url, ca_file=proxy.ca) as fetcher,
        pytest.raises(ToolRefused, match="protocol_not_allowed"),
    ):
        fetcher.grading_call(answer="https://docs.test/").fetch("https://docs.test/")
    assert not lab.requests


def test_what_cannot_be_recorded_is_not_sent_even_on_an_open_connection(lab, tmp_path):
    with Proxy(lab, tmp_path, ALLOWLIST, options=OBSERVE) as proxy, proxy.client() as client:
        client.get("https://other.test/")
        eventually(proxy.lines)
        with closing(sqlite3.connect(tmp_path / "judgefetch.db")) as db:
            db.execute("ALTER TABLE records RENAME TO gone")
        for url in ("https://other.test/", "http://docs.test/"):
            assert client.get(url).reason_phrase == "audit_failed"
        assert [line["reason"] for line in proxy.lines()] == [None, "audit_failed", "audit_failed"]
    assert (len(lab.requests), set(lab.lookups)) == (1, {"other.test"})


@pytest.mark.parametrize(
    "function",
    [
        "judgefetch_proxy._observe.addon.parse_authority",
        "judgefetch_proxy._observe.addon.tls_name",
        "judgefetch._for_proxy.observer.would_refuse",
        "judgefetch._egress.policy.require_allowed",
        "judgefetch_proxy._observe.addon._without_empty",
    ],
)
def test_an_exception_is_a_refusal(lab, tmp_path, function):
    command = [sys.executable, "-c", BROKEN, function]
    with Proxy(lab, tmp_path, ALLOWLIST, command=command, options=OBSERVE) as proxy:
        with suppress(httpx.TransportError):
            assert proxy.get("https://docs.test/").reason_phrase == "internal_error"
        assert eventually(proxy.lines)[0]["reason"] == "internal_error"
        assert not lab.requests
        assert b"s3cret" not in everything_kept(proxy)


def test_a_silent_reply_outlasts_idle_s_and_a_shutdown_records_it(lab, tmp_path):
    lab.route("https://api.test/slow", lambda _: lab.sleep(600))
    settings = {"idle_s": 0.5, "drain_s": 0.2}
    with Proxy(lab, tmp_path, ALLOWLIST, options=OBSERVE, **settings) as proxy:
        with proxy.dial() as waiting:
            waiting.sendall(b"GET http://api.test/slow HTTP/1.1\r\nHost: api.test\r\n\r\n")
            eventually(lambda: lab.requests)
            with proxy.dial() as idle:
                assert idle.recv(1) == b""
            with pytest.raises(BlockingIOError):
                waiting.setblocking(False)
                waiting.recv(1, socket.MSG_PEEK)
            proxy.process.send_signal(signal.SIGTERM)
            assert proxy.process.wait(30) == 0
        assert [entry["reason"] for entry in proxy.ledger()] == ["http_error"]


def test_only_the_flag_turns_it_on(lab, tmp_path, monkeypatch):
    config = lab.write_config(tmp_path, ALLOWLIST)
    start = [*COMMAND, "proxy", "--listen", "127.0.0.1:0"]
    plain = config.read_text()
    for text in (f"observe = true\n{plain}", f"{plain}\n[proxy]\nobserve = true\n"):
        config.write_text(text)
        ran = subprocess.run(start, capture_output=True, text=True, timeout=60)
        assert (ran.returncode, "observe" in ran.stderr) == (2, True)
    for name in ("JUDGEFETCH_OBSERVE", "JUDGEFETCH_PROXY_OBSERVE"):
        monkeypatch.setenv(name, "1")
    with Proxy(lab, tmp_path, ALLOWLIST) as proxy:
        reply = proxy.get("http://other.test/", headers={"Judgefetch-Observe": "1"})
    assert reply.reason_phrase == "host_not_allowed"


def test_it_will_not_leave_the_lookup_to_an_upstream_proxy(lab, tmp_path):
    lab.write_config(tmp_path, ALLOWLIST, unsafe_upstream_resolves=True)
    start = [*COMMAND, "proxy", "--observe", "--listen", "127.0.0.1:0"]
    ran = subprocess.run(start, capture_output=True, text=True, timeout=60)
    assert (ran.returncode, "unsafe_upstream_resolves" in ran.stderr) == (2, True)


@pytest.mark.parametrize("place", ["/{}", "/?token={}", "/?next=%2F{}"])
def test_a_token_in_a_url_is_not_forwarded(lab, proxy, logged, place):
    secret = "5e" * 32
    for token in (f"tok_0a1b.{secret}", f"tok%5F0a1b%2e{secret}"):
        assert proxy.get(f"https://docs.test{place.format(token)}").reason_phrase == "context_leak"
    assert (logged(2)["reason"], lab.lookups, lab.requests) == ("context_leak", [], [])
    assert secret.encode() not in everything_kept(proxy)
