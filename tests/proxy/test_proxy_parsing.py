"""The pure parts: whatever bytes come, the answer is a value or a refusal."""

import ssl
from contextlib import suppress
from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_proxy._messages import RequestReader
from judgefetch_proxy._rules import parse_authority, tls_name

ORIGIN = parse_authority("docs.test:443")
REQUESTS = b"\r\nGET /a HTTP/1.1\r\nHost: x\r\n\r\nHEAD /b HTTP/1.0\n\nGET /c HTTP/1.1\r\n\r\n"


def client_hello():
    sent = ssl.MemoryBIO()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    with suppress(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), sent, server_hostname="docs.test").do_handshake()
    return sent.read()


HELLO = client_hello()


def spoilt(original):
    def change(at, new):
        return original[:at] + new + original[at + len(new) :]

    return st.builds(change, st.integers(0, min(len(original), 250)), st.binary(max_size=4))


@given(
    st.builds(
        ProxyStatus,
        reason=st.none() | st.sampled_from(Reason),
        attempt=st.sampled_from([None, "att_12ab"]),
        address=st.none() | st.ip_addresses().map(str),
        status=st.none() | st.integers(100, 999),
        status_is_cause=st.booleans(),
        flags=st.lists(st.sampled_from(["query_stripped", "address_unchecked"])).map(tuple),
        retried=st.booleans(),
        inspected=st.booleans(),
    )
)
def test_proxy_status_is_read_as_written(status):
    assert ProxyStatus.parse([str(status)]) == status


@pytest.mark.parametrize(
    "values", [[], ["judgefetch"] * 2, ["judgefetch, squid"], ["judgefetch; error=dns_error"]]
)
def test_any_other_proxy_status_is_not_ours(values):
    assert ProxyStatus.parse(values) is None


@given(st.sets(st.integers(0, len(REQUESTS))))
def test_requests_are_the_same_however_they_are_split(cuts):
    reader, targets, edges = RequestReader(), [], sorted({0, len(REQUESTS), *cuts})
    for start, end in pairwise(edges):
        reader.buffer += REQUESTS[start:end]
        targets += [request.target for request in iter(reader.take, None)]
    assert targets == ["/a", "/b", "/c"]


@given(spoilt(REQUESTS))
def test_a_spoilt_request_is_read_or_refused(data):
    reader = RequestReader()
    reader.buffer += data
    try:
        assert all(request.target.isprintable() for request in iter(reader.take, None))
    except ToolRefused as error:
        assert error.reason == "protocol_not_allowed"


def read(data):
    reader = RequestReader()
    reader.buffer += data
    return reader.take()


@pytest.mark.parametrize("hosts", [[], ["a.test"], ["a.test", "b.test"]])
def test_every_host_header_is_left_for_the_rules_to_check(hosts):
    fields = "".join(f"hOST: {host}\r\n" for host in hosts)
    assert read(f"GET / HTTP/1.1\r\n{fields}\r\n".encode()).headers.get_all("host") == hosts


def test_a_target_in_utf_8_is_kept_as_it_was_sent():
    assert read("GET /café?q=中 HTTP/1.1\r\n\r\n".encode()).target == "/café?q=中"


@pytest.mark.parametrize(
    ("rest", "is_last"),
    [
        ("HTTP/1.1", False),
        ("HTTP/1.0", True),
        ("HTTP/1.0\r\nConnection: keep-alive", False),
        ("HTTP/1.1\r\nConnection: close", True),
        ("HTTP/1.1\r\nContent-Length: 0", False),
        ("HTTP/1.1\r\nContent-Length: 1", True),
        ("HTTP/1.1\r\nTransfer-Encoding: Chunked", True),
    ],
)
def test_a_connection_ends_after_a_body_or_when_the_client_asks(rest, is_last):
    assert read(f"GET / {rest}\r\n\r\n".encode()).is_last == is_last


@pytest.mark.parametrize(
    "head",
    [
        b"GET /\xff HTTP/1.1",
        b"G\xc3\xa9T / HTTP/1.1",
        b"G3T / HTTP/1.1",
        b"GET / HTTP/1.2",
        b"GET / HTTP/1.1\r\n folded: before any header",
        b"GET / HTTP/1.1\r\nContent-Length : 5",
        b"GET / HTTP/1.1\r\nContent-Length: 0\r\nContent-Length: 5",
        b"GET / HTTP/1.1\r\nTransfer-Encoding: gzip",
        b"GET / HTTP/1.1\r\nX: a\rHost: b.test",
    ],
)
def test_a_malformed_head_is_refused(head):
    with pytest.raises(ToolRefused, match="protocol_not_allowed"):
        read(head + b"\r\n\r\n")


@pytest.mark.parametrize("byte", [b"\0", b"\v", b"\f", b"\r"])
def test_a_header_that_takes_h11_quadratic_time_never_reaches_it(byte, monkeypatch):
    monkeypatch.setattr("h11.Connection", lambda _: pytest.fail("h11 was given the header"))
    with pytest.raises(ToolRefused, match="protocol_not_allowed"):
        read(b"GET / HTTP/1.1\r\nX:" + b" " * 100_000 + byte + b"\r\n\r\n")


@given(spoilt(HELLO))
def test_a_spoilt_handshake_passes_only_if_it_still_names_the_host(data):
    with suppress(ToolRefused):
        assert tls_name(data, ORIGIN) != ORIGIN or b"docs.test" in data.lower()


def test_a_handshake_is_judged_only_once_it_is_whole():
    assert [tls_name(HELLO[:n], ORIGIN) for n in (1, 50, -1, None)] == [None] * 3 + [ORIGIN]


def test_an_endless_handshake_is_refused():
    with pytest.raises(ToolRefused, match="protocol_not_allowed"):
        tls_name(b"\x16\x03\x01\xff\xff" + bytes(20_000), ORIGIN)
