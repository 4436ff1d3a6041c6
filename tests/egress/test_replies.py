"""Status, type, size and time."""

import itertools
import tracemalloc

import pytest

from fetching import PAGE, fetch, head, reason, zipped
from judgefetch import ToolRefused

GZIP = {"Content-Encoding": "gzip"}


@pytest.mark.parametrize("status", [300, 301, 302, 303, 304, 307, 308])
def test_a_redirect_is_refused_by_default(lab, status):
    lab.page(PAGE, status=status, headers={"Location": "/b"})
    assert reason(lab.fetcher()) == "redirect_refused"
    assert len(lab.requests) == 1


@pytest.mark.parametrize(
    ("location", "wanted"),
    [
        ("/b", None),
        ("http://other.example/b", None),
        ("/a", "redirect_refused"),
        ("", "redirect_refused"),
        ("http://169.254.169.254/", "private_address"),
        ("https://inside.example/", "private_address"),
        ("https://evil.test/", "host_not_allowed"),
        ("https://other.example:8443/", "port_not_allowed"),
        ("file:///etc/passwd", "scheme_not_allowed"),
        ("https://[bad", "invalid_url"),
        ("/account-4417-1234", "context_leak"),
    ],
)
def test_each_hop_passes_the_steps_again(lab, location, wanted):
    lab.page(PAGE, status=302, headers={"Location": location})
    lab.page("https://ref.example/b", "words")
    lab.page("https://other.example/b", "words")
    lab.host("inside.example", ["10.0.0.5"])
    assert reason(lab.fetcher(max_redirects=2), protect=["account-4417-1234"]) == wanted
    assert len(lab.requests) <= 3
    assert {request.target for request in lab.requests} <= {"/a", "/b"}


def test_a_followed_redirect_names_its_last_url_and_loses_its_query(lab):
    lab.page(PAGE, status=301, headers={"Location": "/書?d=1"})
    lab.page("https://ref.example/書", "words")
    page = fetch(lab.fetcher(max_redirects=1))
    assert (page.url, page.flags) == ("https://ref.example/%E6%9B%B8", ("query_stripped",))


@pytest.mark.parametrize(
    "kind", ["application/pdf", "image/svg+xml", "application/octet-stream", "textual/x", "", None]
)
def test_what_is_not_text_is_refused(lab, kind):
    lab.page(PAGE, "words", content_type=kind)
    assert reason(lab.fetcher()) == "non_text"


@pytest.mark.parametrize("kind", ["TEXT/Plain ; x=y", "text/csv", "application/atom+xml"])
def test_text_types_are_read(lab, kind):
    lab.page(PAGE, "words", content_type=kind)
    assert fetch(lab.fetcher()).untrusted_text == "words"


@pytest.mark.parametrize("after", [b"", b"\r\n"])
def test_two_gzip_members_are_both_read(lab, after):
    body = zipped(b"one ") + zipped(b"two") + after
    lab.page(PAGE, body, content_type="text/plain", headers=GZIP)
    assert fetch(lab.fetcher()).untrusted_text == "one two"


@pytest.mark.parametrize(
    "raw",
    [
        head("Content-Encoding: gzip") + zipped(b"words " * 99)[:-9],
        head("Content-Encoding: gzip") + b"not gzip",
        head("Content-Encoding: gzip") + b" ",
        head("Content-Encoding: gzip, gzip") + zipped(b"words", 2),
        head("Content-Encoding: gzip", "Content-Encoding: gzip") + zipped(b"words", 2),
        head("Content-Encoding: br") + b"words",
        head("Content-Length: 99") + b"cut short",
        head("Content-Length: 1", "Content-Length: 2") + b"ab",
        head("Content-Length: " + "9" * 5000),
        head("Transfer-Encoding: chunked") + b"5\r\nwords\r\n",
        head(status="206 Partial Content") + b"part",
        head("Upgrade: websocket", status="101 Switching Protocols"),
        head("X: " + "a" * 300_000),
        b"\x00\xffnot HTTP\r\n\r\n",
    ],
    ids=range(14),
)
def test_a_broken_reply_is_never_a_page(lab, raw):
    lab.route(PAGE, lambda _: [raw])
    assert reason(lab.fetcher()) == "http_error"


@pytest.mark.parametrize(("size", "wanted"), [(1000, None), (1001, "body_too_large")])
@pytest.mark.parametrize("setting", ["max_download_bytes", "max_text_bytes"])
@pytest.mark.parametrize("framing", ["length", "close", "gzip"])
def test_each_size_limit_is_exact(lab, framing, setting, size, wanted):
    body = "é".encode() * 500 + b"a" * (size - 1000)
    raw = {
        "length": head(f"Content-Length: {size}") + body,
        "close": head() + body,
        "gzip": head("Content-Encoding: gzip") + zipped(body),
    }
    lab.route(PAGE, lambda _: [raw[framing].replace(b"plain", b"plain; charset=utf-8")])
    assert reason(lab.fetcher(**{setting: 1000})) == wanted


def test_an_endless_body_is_refused_with_the_setting_named(lab):
    lab.route(PAGE, lambda _: itertools.chain([head()], itertools.repeat(b"a" * 65_536, 1000)))
    with pytest.raises(ToolRefused) as refusal:
        fetch(lab.fetcher(max_download_bytes=100_000))
    assert "max_download_bytes" in refusal.value.hint


def test_a_gzip_bomb_is_never_unpacked(lab):
    lab.page(PAGE, zipped(bytes(1_000_000)) * 80, content_type="text/plain", headers=GZIP)
    fetcher = lab.fetcher(max_download_bytes=100_000)
    tracemalloc.start()
    try:
        assert reason(fetcher) == "body_too_large"
        assert tracemalloc.get_traced_memory()[1] < 20_000_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("start", "drop", "end"),
    [
        (b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\nX: ", b"a", b"\r\n\r\nwords"),
        (head(), b"a", b""),
        (b"", b"HTTP/1.1 103 Early Hints\r\n\r\n", head() + b"words"),
    ],
    ids=["headers", "body", "early hints"],
)
def test_a_reply_that_drips_meets_the_deadline(lab, start, drop, end):
    def drip(request):
        yield start
        for _ in range(100):
            lab.sleep(0.05)
            yield drop
        yield end

    lab.route(PAGE, drip)
    assert reason(lab.fetcher(timeout_s=0.5)) == "timeout"


def test_a_read_late_in_the_reply_gets_only_the_time_that_is_left(lab):
    def late(request):
        lab.sleep(0.7)
        yield head() + b"a"
        lab.sleep(0.7)  # within the timeout, but not within what is left of it
        yield b"b" * 2_000  # If this were read, it would be refused for its size.

    lab.route(PAGE, late)
    assert reason(lab.fetcher(timeout_s=1.0, max_download_bytes=1_000)) == "timeout"


def test_a_connection_that_never_opens_meets_the_deadline(lab):
    lab.unreachable(lab.host("ref.example")[0], silent=True)
    assert reason(lab.fetcher(timeout_s=0.5)) == "timeout"
