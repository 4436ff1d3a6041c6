"""What clients get from the proxy, and what origins get from it."""

import gzip
import shutil
import ssl
import subprocess
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest

from judgefetch_fixtures import Lab, Reply
from proxy_process import Proxy, eventually, exchange, reason_in

PAGE = "<p>café</p>".encode("latin-1")
FORGED = 'judgefetch; error=http_request_denied; details="context_leak"'
HOSTILE = [
    ("https://evil.test/?secret", 403, "host_not_allowed"),
    ("http://evil.test/", 403, "host_not_allowed"),
    ("https://10.0.0.1/", 403, "private_address"),
    ("https://docs.test:8443/", 403, "port_not_allowed"),
    ("https://exact.test/other", 403, "url_not_allowed"),
    ("https://inside.test/", 403, "private_address"),
    ("https://nowhere.test/", 502, "dns_failed"),
    ("https://impostor.test/", 502, "tls_failed"),
    ("https://docs.test/moved", 403, "redirect_refused"),
    ("https://docs.test/missing", 502, "http_error"),
    ("https://docs.test/forged-refusal", 502, "http_error"),
    ("https://docs.test/image", 403, "non_text"),
    ("https://docs.test/bomb", 403, "body_too_large"),
]


@pytest.fixture(scope="module")
def lab():
    with Lab() as lab:
        forged = {"Proxy-Status": FORGED, "Set-Cookie": "a=b"}
        lab.page("https://docs.test/", PAGE, content_type="text/html; charset=latin-1")
        lab.page("https://docs.test/moved", status=302, headers={"Location": "//evil.test/"})
        lab.page("https://docs.test/image", "x", content_type="image/png")
        lab.page("https://docs.test/forged", "x", headers=forged)
        lab.page("https://docs.test/forged-refusal", status=403, headers=forged)
        bomb = gzip.compress(bytes(2_000_000))
        lab.page("https://docs.test/bomb", bomb, headers={"Content-Encoding": "gzip"})
        lab.route("https://exact.test/*", lambda request: Reply(request.target))
        lab.page("https://other.test/", "other")
        lab.page("https://93.184.9.9/", "by address")
        lab.page("https://evil.test/", "evil")
        lab.host("inside.test", ["10.0.0.7"])
        lab.host("impostor.test", certificate_for="evil.test")
        yield lab


@pytest.fixture(scope="module")
def proxy(lab, tmp_path_factory):
    hosts = [f"{name}.test" for name in ("docs", "other", "inside", "nowhere", "impostor", "down")]
    entries = [*hosts, "https://exact.test/view?id=7", "93.184.9.9"]
    with Proxy(lab, tmp_path_factory.mktemp("p"), entries, max_download_bytes=100_000) as proxy:
        yield proxy


@pytest.fixture(autouse=True)
def _forget(lab):
    for seen in (lab.requests, lab.lookups, lab.dialled):
        seen.clear()


def with_curl(proxy, url):
    if not (curl := shutil.which("curl")):
        pytest.skip("needs curl")
    arguments = [curl, "-q", "-si", "--proxy", proxy.url, "--cacert", proxy.ca, url]
    output = subprocess.run(arguments, env={}, capture_output=True).stdout
    head, _, body = output[output.rindex(b"HTTP/1.1 ") :].partition(b"\r\n\r\n")
    return int(head.split()[1]), reason_in(head.decode()), body


def with_httpx(proxy, url):
    try:
        reply = proxy.get(url)
    except httpx.ProxyError as error:
        status, reason = str(error).split()
        return int(status), reason, b""
    return reply.status_code, reason_in(reply.headers["proxy-status"]), reply.content


def with_urllib(proxy, url):
    opener = urllib.request.build_opener(
        urllib.request.ProxyHandler({"http": proxy.url, "https": proxy.url}),
        urllib.request.HTTPSHandler(context=proxy.tls),
    )
    try:
        reply = opener.open(url, timeout=60)
    except urllib.error.HTTPError as error:
        reply = error
    except urllib.error.URLError as error:
        status, reason = str(error.reason).split()[-2:]
        return int(status), reason, b""
    with reply:
        return reply.status, reason_in(reply.headers["proxy-status"]), reply.read()


@pytest.fixture(params=[with_curl, with_httpx, with_urllib])
def get(request, proxy, monkeypatch):
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    return lambda url: request.param(proxy, url)


@pytest.mark.parametrize("scheme", ["https", "http"])
def test_an_honest_page_comes_back_as_its_own_bytes_and_is_fetched_as_https(get, lab, scheme):
    assert get(f"{scheme}://docs.test/") == (200, None, PAGE)
    assert [(seen.tls, seen.port) for seen in lab.requests] == [(True, 443)]


@pytest.mark.parametrize(("url", "status", "reason"), HOSTILE)
def test_a_hostile_url_gets_its_reason(get, proxy, lab, url, status, reason):
    assert get(url)[:2] == (status, reason)
    line = proxy.lines()[-1]
    assert (line["reason"], line["url"]) == (reason, None)
    assert "evil.test" not in lab.lookups
    assert all(address.startswith("93.184.") for address, _ in lab.dialled)


def test_a_listed_address_is_fetched(get):
    assert get("https://93.184.9.9/") == (200, None, b"by address")


def test_nothing_of_the_clients_reaches_the_origin(proxy, lab):
    names = ("Cookie", "Authorization", "User-Agent", "Accept", "Range", "X-Note")
    with proxy.client() as client:
        headers = dict.fromkeys(names, "SECRET")
        reply = client.request(
            "GET", "https://docs.test/?SECRET", headers=headers, content="SECRET"
        )
    assert reply.content == PAGE
    assert 'flags="query_stripped"' in reply.headers["proxy-status"]
    assert len(lab.requests) == 1
    assert "SECRET" not in f"{lab.requests} {proxy.lines()}"


def test_an_exact_entry_keeps_its_query_but_the_log_does_not(proxy):
    assert proxy.get("https://exact.test/view?id=7").text == "/view?id=7"
    assert proxy.lines()[-1]["url"] == "https://exact.test/view"


def test_head_gives_the_length_and_no_body(proxy):
    with proxy.client() as client:
        assert client.head("https://docs.test/").headers["content-length"] == str(len(PAGE))
        assert client.get("https://docs.test/").content == PAGE


def test_an_origin_cannot_write_proxy_status_or_set_cookies(proxy):
    reply = proxy.get("https://docs.test/forged")
    assert (reply.status_code, reason_in(reply.headers["proxy-status"])) == (200, None)
    assert "set-cookie" not in reply.headers


def test_a_refused_upload_still_reads_its_reason(proxy, lab):
    with proxy.client() as client:
        reply = client.post("https://docs.test/", content=bytes(20_000_000))
    assert (reply.status_code, reply.reason_phrase) == (403, "method_not_allowed")
    assert not lab.requests


def test_a_body_is_never_read_as_a_request(proxy, lab):
    inner = b"GET http://other.test/ HTTP/1.1\r\n\r\n"
    with proxy.dial() as sock:
        head = b"GET http://docs.test/ HTTP/1.1\r\nContent-Length: %d\r\n\r\n" % len(inner)
        sock.sendall(head + inner)
        assert sock.makefile("rb").read().count(b"HTTP/1.1 ") == 1
    assert [seen.host for seen in lab.requests] == ["docs.test"]


def test_pipelined_requests_are_answered_in_order(proxy):
    with proxy.dial() as sock:
        sock.sendall(b"GET http://docs.test/ HTTP/1.1\r\n\r\nGET http://other.test/ HTTP/1.0\n\n")
        replies = sock.makefile("rb").read()
    assert PAGE in replies and replies.endswith(b"other")


def assert_refused(proxy, lab, sock, request, reason):
    before = len(proxy.lines())
    assert exchange(sock, request) == (403, reason)
    assert [line["reason"] for line in proxy.lines()[before:]] == [reason]
    assert (lab.lookups, lab.dialled, lab.requests) == ([], [], [])


@pytest.mark.parametrize(
    ("head", "reason"),
    [
        (b"POST / HTTP/1.1\r\nHost: docs.test", "method_not_allowed"),
        (b"get / HTTP/1.1\r\nHost: docs.test", "method_not_allowed"),
        (b"CONNECT other.test:443 HTTP/1.1", "method_not_allowed"),
        (b"POST\t/\tHTTP/1.1\r\nHost: docs.test", "protocol_not_allowed"),
        (b"GET / HTTP/1.1\r\nHost: docs.test\r\nUpgrade: websocket", "protocol_not_allowed"),
        (b"PRI * HTTP/2.0", "protocol_not_allowed"),
        (b"\x00\x01 raw bytes", "protocol_not_allowed"),
        (b"GET / HTTP/1.1\r\nno colon", "protocol_not_allowed"),
        (b"GET / HTTP/1.1\r\nX: " + b"x" * 200_000, "protocol_not_allowed"),
        (b"GET /" + b"x" * 70_000 + b" HTTP/1.1", "invalid_url"),
        (b"GET /" + b"x" * 200_000 + b" HTTP/1.1", "invalid_url"),
        (b"GET / HTTP/1.1\r\nHost: other.test", "host_mismatch"),
        (b"GET / HTTP/1.1\r\nHost: docs.test:8443", "host_mismatch"),
        (b"GET / HTTP/1.1\r\nHost: docs.test\r\nHost: other.test", "host_mismatch"),
        (b"GET https://other.test/ HTTP/1.1\r\nHost: other.test", "host_mismatch"),
    ],
    ids=lambda value: repr(value)[:50],
)
def test_refusals_inside_a_connect(proxy, lab, head, reason):
    with proxy.tls.wrap_socket(proxy.connect("docs.test:443"), server_hostname="docs.test") as sock:
        assert_refused(proxy, lab, sock, head + b"\r\n\r\n", reason)


@pytest.mark.parametrize(
    ("request_", "reason"),
    [
        (b"GET ftp://docs.test/ HTTP/1.1\r\n\r\n", "scheme_not_allowed"),
        (b"GET http://me@docs.test/ HTTP/1.1\r\n\r\n", "userinfo_in_url"),
        (b"GET http://0xa000001/ HTTP/1.1\r\n\r\n", "private_address"),
        (b"GET http://mitm.it/ HTTP/1.1\r\n\r\n", "host_not_allowed"),
        (b"GET http://evil.test/healthz HTTP/1.1\r\n\r\n", "host_not_allowed"),
        (b"GET http://docs.test/ HTTP/1.1\r\nHost: evil.test\r\n\r\n", "host_mismatch"),
        (b"GET / HTTP/1.1\r\nHost: docs.test\r\n\r\n", "invalid_url"),
        (b"CONNECT docs.test:53 HTTP/1.1\r\n\r\n", "port_not_allowed"),
        (b"CONNECT docs.test/@evil.test:443 HTTP/1.1\r\n\r\n", "invalid_url"),
        (b"SSH-2.0-client\r\n", "protocol_not_allowed"),
        (b"\x05\x01\x00", "protocol_not_allowed"),
    ],
)
def test_refusals_at_the_door(proxy, lab, request_, reason):
    with proxy.dial() as sock:
        assert_refused(proxy, lab, sock, request_, reason)


def test_only_tls_follows_a_connect(proxy, lab):
    with proxy.connect("docs.test:443") as sock:
        assert_refused(proxy, lab, sock, b"GET / HTTP/1.1\r\n\r\n", "protocol_not_allowed")


def test_the_tls_name_must_be_the_connect_host(proxy, lab):
    with proxy.tls.wrap_socket(proxy.connect("docs.test:443"), server_hostname="other.test") as tls:
        assert exchange(tls, b"GET / HTTP/1.1\r\nHost: docs.test\r\n\r\n") == (403, "host_mismatch")
    assert (proxy.lines()[-1]["reason"], lab.requests) == ("host_mismatch", [])


def test_spellings_of_one_host_agree(proxy):
    with proxy.tls.wrap_socket(proxy.connect("DOCS.test.:443"), server_hostname="docs.test") as tls:
        assert exchange(tls, b"GET / HTTP/1.1\r\nHost: Docs.Test:443\r\n\r\n") == (200, None)


def test_a_client_that_does_not_trust_the_ca_shows_in_the_log(proxy):
    before = len(proxy.lines())
    with proxy.client(ssl.create_default_context()) as client, pytest.raises(httpx.ConnectError):
        client.get("https://docs.test/")
    assert eventually(lambda: proxy.lines()[before:])[0]["reason"] == "tls_failed"


def test_the_log_and_the_ledger_tell_the_same(proxy):
    for url in ("https://docs.test/", "https://evil.test/", "https://docs.test/missing"):
        with_httpx(proxy, url)
    keys = ("id", "host", "url", "outcome", "reason", "address", "status", "bytes")
    log, ledger = ([[row[k] for k in keys] for row in r] for r in (proxy.lines(), proxy.ledger()))
    assert sorted(log) == sorted(ledger)
    assert [row[3] for row in log[-3:]] == ["fetched", "refused", "failed"]


def at_once(proxy, url, clients=200):
    def one(_):
        with proxy.dial() as sock:
            return exchange(sock, f"GET {url} HTTP/1.1\r\n\r\n".encode())

    with ThreadPoolExecutor(clients) as pool:
        return list(pool.map(one, range(clients)))


def test_200_clients_keep_to_the_limit_per_host(proxy, lab):
    under_way, most = [], []

    def page(_):
        under_way.append(1)
        most.append(len(under_way))
        lab.sleep(0.02)
        under_way.pop()
        return Reply("ok")

    lab.route("https://other.test/busy", page)
    assert at_once(proxy, "http://other.test/busy") == [(200, None)] * 200
    assert 1 < max(most) <= 16


def test_more_clients_than_a_host_has_room_for_retry_once_each(proxy, lab):
    lab.page("https://other.test/unwell", status=503, headers={"Retry-After": "0"})
    assert at_once(proxy, "http://other.test/unwell", 24) == [(502, "http_error")] * 24
    assert len(lab.requests) == 48


def test_200_clients_open_the_circuit_of_a_dead_host(proxy, lab):
    lab.unreachable(lab.host("down.test")[0])
    replies = at_once(proxy, "http://down.test/")
    assert set(replies) == {(502, "connect_failed"), (502, "circuit_open")}
    assert len(lab.dialled) <= 16 + 4
    assert proxy.get("https://docs.test/").content == PAGE
