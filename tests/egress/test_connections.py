"""TLS, the request, pooling, proxies and flaky hosts."""

import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fetching import PAGE, fetch, head, reason
from judgefetch import Fetcher, FetchFailed
from judgefetch_fixtures import Reply

PUBLIC = "93.184.216.34"


def in_turn(*replies):
    remaining = list(replies)
    return lambda request: remaining.pop(0)


def test_a_certificate_for_another_name_fails_also_on_a_pooled_address(lab):
    lab.host("ref.example", [PUBLIC])
    lab.host("twin.example", [PUBLIC], certificate_for="ref.example")
    lab.page(PAGE, "words")
    fetcher = lab.fetcher()
    assert reason(fetcher) is None
    assert reason(fetcher, "https://twin.example/a") == "tls_failed"
    assert [request.host for request in lab.requests] == ["ref.example"]


def test_the_environment_cannot_add_a_trusted_root(lab, monkeypatch):
    lab.page(PAGE, "words")
    monkeypatch.setenv("SSL_CERT_FILE", lab.settings()["ca_file"])
    assert reason(lab.fetcher(ca_file=None)) == "tls_failed"


def test_the_request_is_fixed_whatever_the_environment_and_the_last_reply(
    lab, monkeypatch, tmp_path
):
    (tmp_path / ".netrc").write_text("machine ref.example login me password secret")
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("HTTPS_PROXY", lab.settings()["upstream_proxy"])
    lab.page(PAGE, "words", headers={"Set-Cookie": "id=1"})
    fetcher = lab.fetcher()
    fetch(fetcher), fetch(fetcher)
    first, second = lab.requests
    assert first.headers == second.headers
    assert set(first.headers) == {"host", "user-agent", "accept", "accept-encoding"}
    assert (first.method, first.body, lab.proxied) == ("GET", b"", [])


def test_the_user_agent_names_the_product_and_can_be_set(lab):
    lab.route(
        PAGE, lambda r: Reply("ok", status=403 if "python" in r.headers["user-agent"] else 200)
    )
    assert reason(lab.fetcher()) is reason(lab.fetcher(user_agent="acme/1")) is None
    assert [r.headers["user-agent"].split("/")[0] for r in lab.requests] == ["judgefetch", "acme"]


def test_a_connection_is_reused_and_replaced_once_the_server_drops_it(lab):
    lab.page(PAGE, "words")
    fetcher = lab.fetcher()
    assert [reason(fetcher) for _ in range(5)] == [None] * 5
    assert (len(lab.dialled), len(lab.lookups)) == (1, 2)
    lab.hang_up()
    assert reason(fetcher) is None
    assert len(lab.dialled) == 2


def test_a_reply_that_nobody_asked_for_is_not_the_next_page(lab):
    def two_replies(request):
        yield head("Content-Length: 4") + b"real" + head("Content-Length: 6") + b"forged"
        lab.sleep(30)

    lab.route(PAGE, two_replies)
    lab.page("https://ref.example/b", "second", content_type="text/plain")
    fetcher = lab.fetcher()
    assert fetch(fetcher).untrusted_text == "real"
    assert fetch(fetcher, "https://ref.example/b").untrusted_text == "second"


@pytest.mark.parametrize(("address", "authority"), [(PUBLIC, PUBLIC), ("2606::1", "[2606::1]")])
def test_an_upstream_proxy_is_asked_for_the_checked_address(lab, address, authority):
    lab.host("ref.example", [address])
    lab.page(PAGE, "words")
    settings = lab.settings()
    settings["upstream_proxy"] = settings["upstream_proxy"].replace("//", "//me:p%40ss@")
    assert fetch(Fetcher(["ref.example"], **settings)).flags == ()
    assert lab.proxied[0].startswith(f"CONNECT {authority}:443 ")
    assert "Basic bWU6cEBzcw==" in lab.proxied[0]
    assert "proxy-authorization" not in lab.requests[0].headers


def test_a_page_is_flagged_where_the_upstream_proxy_resolves(lab):
    lab.page(PAGE, "words")
    fetcher = Fetcher(["ref.example"], unsafe_upstream_resolves=True, **lab.settings())
    assert fetch(fetcher).flags == ("address_unchecked",)
    assert (lab.lookups, lab.dialled) == ([], [("ref.example", 443)])


def test_a_dead_upstream_proxy_is_not_bypassed(lab):
    lab.page(PAGE, "words")
    assert reason(lab.fetcher(upstream_proxy="http://127.0.0.1:9")) == "connect_failed"
    assert lab.dialled == []


@pytest.mark.parametrize("first", [[], *(Reply(status=s) for s in (429, 502, 503, 504))])
def test_one_retry_goes_to_the_same_checked_address(lab, first):
    lab.host("ref.example", [PUBLIC], then=[["10.0.0.5"]])
    lab.route(PAGE, in_turn(first, Reply("words")))
    assert fetch(lab.fetcher()).untrusted_text == "words"
    assert {address for address, _ in lab.dialled} == {PUBLIC}
    assert len(lab.lookups) == 2


@pytest.mark.parametrize(
    ("reply", "requests"),
    [
        (Reply(status=503), 2),
        (Reply(status=503, headers={"Retry-After": "soon"}), 2),
        (Reply(status=429, headers={"Retry-After": "3600"}), 1),
        (Reply(status=429, headers={"Retry-After": "120.5"}), 1),
        (Reply(status=429, headers={"Retry-After": "9" * 5000}), 1),
        (Reply(status=429, headers={"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), 1),
        (Reply(status=404), 1),
        (Reply(status=500), 1),
    ],
)
def test_how_often_a_failing_page_is_asked_for(lab, reply, requests):
    lab.route(PAGE, lambda _: reply)
    with pytest.raises(FetchFailed, match="says nothing about") as failure:
        fetch(lab.fetcher())
    assert (failure.value.reason, failure.value.status) == ("http_error", reply.status)
    assert len(lab.requests) == requests


def test_retry_after_is_waited_for(lab):
    times = []

    def busy_once(request):
        times.append(time.monotonic())
        return Reply("ok", status=200 if times[1:] else 429, headers={"Retry-After": "1"})

    lab.route(PAGE, busy_once)
    assert reason(lab.fetcher()) is None
    assert times[1] - times[0] >= 1


def test_a_host_that_keeps_failing_is_rested_and_others_are_not(lab):
    lab.unreachable(lab.host("ref.example")[0])
    lab.page("https://other.example/", "words")
    fetcher = lab.fetcher()
    assert [reason(fetcher) for _ in range(7)] == ["connect_failed"] * 5 + ["circuit_open"] * 2
    assert len(lab.dialled) == 5
    assert reason(fetcher, "https://other.example/") is None


def test_a_rested_host_is_tried_again(lab, monkeypatch):
    lab.unreachable(lab.host("ref.example")[0])
    fetcher = lab.fetcher()
    assert [reason(fetcher) for _ in range(6)][-1] == "circuit_open"
    lab.host("ref.example")
    lab.page(PAGE, "words")
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 31)
    assert reason(fetcher) is None


def test_bad_pages_do_not_shut_out_their_host(lab):
    lab.page(PAGE, "words")
    lab.route("https://ref.example/bad", lambda _: [])
    fetcher = lab.fetcher()
    assert {reason(fetcher, "https://ref.example/bad") for _ in range(6)} == {"http_error"}
    assert reason(fetcher) is None


def test_requests_to_one_host_are_limited(lab):
    under_way, peaks, three = [], [], threading.Barrier(3, timeout=20)

    def slow(request):
        under_way.append(1)
        three.wait()
        lab.sleep(0.05)
        peaks.append(len(under_way))
        under_way.pop()
        return Reply("words", content_type="text/plain")

    lab.route(PAGE, slow)
    fetcher = lab.fetcher(max_per_host=3, timeout_s=30)
    with ThreadPoolExecutor(12) as pool:
        assert list(pool.map(lambda _: reason(fetcher), range(12))) == [None] * 12
    assert max(peaks) == 3


@pytest.mark.parametrize("blank", [b" ", b"\t", b" \r\n"])
@pytest.mark.parametrize(
    "start",
    [
        b"HTTP/1.1 200 OK\r\nX:",
        head("Transfer-Encoding: chunked") + b"0\r\nX:",
        head("Transfer-Encoding: chunked") + b"1;",
    ],
)
def test_a_padded_line_is_refused_before_it_can_stall_the_parser(lab, start, blank):
    blank = b" " if start.endswith(b";") and b"\n" in blank else blank
    lab.route(PAGE, lambda _: [start + blank * 20_000 + b"\0\nx\r\n\r\n"])
    with pytest.raises(FetchFailed) as failure:
        fetch(lab.fetcher())
    assert "padded with white space" in failure.value.hint


def test_white_space_in_a_chunked_body_is_text(lab):
    text = b"a" + b" " * 20_000 + b"b"
    chunked = b"%x\r\n%s\r\n0\r\n\r\n" % (len(text), text)
    lab.route(PAGE, lambda _: [head("Transfer-Encoding: chunked") + chunked])
    assert fetch(lab.fetcher()).untrusted_text.split() == ["a", "b"]


@pytest.mark.skipif(os.sysconf("SC_OPEN_MAX") < 1024, reason="the limit on open files is low")
def test_each_of_many_hosts_keeps_its_connection(lab):
    hosts = [f"h{n}.example" for n in range(140)]
    urls = [f"http://{host}/" for host in hosts]
    for url in urls:
        lab.page(url, "words")
    fetcher = lab.fetcher(hosts, max_fetches=280)
    with fetcher.grading_call(answer="", citations=urls) as call:
        for url in urls * 2:
            call.fetch(url)
    assert (len(lab.requests), len(lab.dialled)) == (280, 140)
