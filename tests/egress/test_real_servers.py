"""What servers and networks really do: throttle, redirect in circles, mislabel and hang up."""

import asyncio
import gzip
import os
import socket
import ssl
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from fetching import PAGE, fetch, head, reason
from judgefetch import FetchError
from judgefetch._egress import lookup
from judgefetch._egress.tls import tls_context
from judgefetch_fixtures import Reply


def error_of(fetcher, url=PAGE):
    with pytest.raises(FetchError) as caught:
        fetch(fetcher, url)
    return caught.value


def redirect(lab, url, location):
    lab.page(url, status=301, headers={"Location": location})


@pytest.mark.parametrize(("listed", "other"), [("www.x.test", "x.test"), ("x.test", "www.x.test")])
def test_a_hop_is_judged_as_the_server_spelled_it(lab, listed, other):
    redirect(lab, f"https://{listed}/a", f"https://{other}/a")
    lab.page(f"https://{other}/a", "words")
    error = error_of(lab.fetcher([listed], max_redirects=5), f"https://{listed}/a")
    assert (error.reason, len(lab.requests)) == ("host_not_allowed", 1)
    assert f"add {other} to the allowlist" in error.hint
    assert reason(lab.fetcher([listed, other], max_redirects=5), f"https://{listed}/a") is None


@pytest.mark.parametrize("back", [PAGE, "/b?session=1"])
def test_a_loop_is_named_and_not_followed_round(lab, back):
    redirect(lab, PAGE, "/b")
    redirect(lab, "https://ref.example/b", back)
    error = error_of(lab.fetcher(max_redirects=9))
    assert (error.reason, len(lab.requests)) == ("redirect_refused", 2)
    assert "loop" in error.hint


@pytest.mark.parametrize(("raw", "sent"), [(b"\xe9", "%E9"), ("é".encode(), "%C3%A9")])
def test_a_location_s_bytes_are_sent_back_as_they_came(lab, raw, sent):
    lab.route(PAGE, lambda _: [b"HTTP/1.1 302 Found\r\nLocation: /th" + raw + b"\r\n\r\n"])
    lab.page("https://ref.example/*", "words")
    assert reason(lab.fetcher(max_redirects=1)) is None
    assert lab.requests[1].target == f"/th{sent}"


@pytest.mark.parametrize(
    ("body", "headers"),
    [('<meta http-equiv="refresh" content="0; url=/b">', {}), ("", {"Refresh": "0;url=/b"})],
)
def test_a_refresh_stub_is_a_redirect(lab, body, headers):
    lab.page(PAGE, body, headers=headers)
    lab.page("https://ref.example/b", "<p>The article.</p>")
    assert reason(lab.fetcher()) == "redirect_refused"
    assert fetch(lab.fetcher(max_redirects=1)).untrusted_text == "The article."


def test_a_page_that_refreshes_to_itself_is_read(lab):
    lab.page(PAGE, '<meta http-equiv="refresh" content="1; url=/a"><p>Score: 2 to 1.</p>')
    assert fetch(lab.fetcher()).untrusted_text == "Score: 2 to 1."


@pytest.mark.parametrize("label", ["UTF-8", "none", "ISO-8859-1", "identity, utf8"])
def test_a_charset_in_content_encoding_is_ignored(lab, label):
    lab.page(PAGE, "<p>words</p>", headers={"Content-Encoding": label})
    assert fetch(lab.fetcher()).untrusted_text == "words"


@pytest.mark.parametrize("status", [429, 503])
def test_a_long_retry_after_stops_every_request_to_that_host(lab, status, monkeypatch):
    lab.page("https://ref.example/*", status=status, headers={"Retry-After": "3600"})
    lab.page("https://other.example/", "words")
    fetcher = lab.fetcher()
    reasons = [reason(fetcher, f"https://ref.example/{n}") for n in range(20)]
    assert (reasons, len(lab.requests)) == (["http_error"] + ["circuit_open"] * 19, 1)
    assert reason(fetcher, "https://other.example/") is None
    lab.page("https://ref.example/*", "words")
    clock = time.monotonic
    monkeypatch.setattr(time, "monotonic", lambda: clock() + 61)
    assert reason(fetcher) is None


def test_a_short_retry_after_holds_back_the_host_s_other_pages(lab):
    times, throttled = [], threading.Event()

    def serve(request):
        times.append(time.monotonic())
        return Reply("words", status=200 if times[1:] else 429, headers={"Retry-After": "2"})

    def later(number):
        throttled.wait()
        return reason(fetcher, f"https://ref.example/{number}")

    lab.route("https://ref.example/*", serve)
    fetcher = lab.fetcher(timeout_s=30)
    with ThreadPoolExecutor(5) as pool:
        first, others = pool.submit(reason, fetcher), pool.map(later, range(4))
        while not times:
            time.sleep(0.01)
        time.sleep(1)
        throttled.set()
        assert [first.result(), *others] == [None] * 5
    assert min(times[1:]) - times[0] >= 2


def test_a_cancelled_fetch_that_is_still_queued_is_never_sent(lab):
    arrived, release = threading.Event(), threading.Event()

    def held(request):
        arrived.set()
        release.wait(30)
        return Reply("words")

    lab.route("https://ref.example/*", held)
    urls = [f"https://ref.example/{n}" for n in range(6)]
    fetcher = lab.fetcher(max_per_host=1, timeout_s=30)

    async def cancel(call):
        tasks = [asyncio.create_task(call.afetch(url)) for url in urls]
        await asyncio.to_thread(arrived.wait, 30)
        await asyncio.sleep(0.3)
        for task in tasks:
            task.cancel()
        await asyncio.wait(tasks)

    with fetcher.grading_call(answer=" ".join(urls), max_fetches=9) as call:
        asyncio.run(cancel(call))
        release.set()
        call.fetch(urls[0])  # It is last in the queue.
    assert len(lab.requests) == 2


def test_a_servfail_is_asked_again_and_the_server_is_not_dropped(lab):
    class FailsOnce(list):
        def append(self, name):
            super().append(name)
            host.fault = "servfail" if len(self) == 1 else None

    lab.page(PAGE, "words")
    host, lab._names.lookups = lab._names.hosts["ref.example"], FailsOnce()
    assert reason(lab.fetcher()) is None
    assert len(lab._names.lookups) == 3


def test_the_system_s_nameservers_are_followed_and_an_odd_file_is_named(lab, monkeypatch, tmp_path):
    asked, exchange = [], lookup._exchange
    lab_server = ("127.0.0.1", int(lab.settings()["nameservers"][0].rpartition(":")[2]))

    def in_the_lab(query, server, end):
        asked.append(server[0])
        return exchange(query, lab_server, end)

    monkeypatch.setattr(lookup, "_exchange", in_the_lab)
    monkeypatch.setattr(lookup, "RESOLV_CONF", str(path := tmp_path / "resolv.conf"))
    lab.page(PAGE, "words", headers={"Connection": "close"})
    fetcher = lab.fetcher(nameservers=[])
    for server in ("127.0.0.8", "127.0.0.9"):
        path.write_text(f"nameserver {server}\n")
        assert (reason(fetcher), asked[-1]) == (None, server)
    for odd in (b"nameserver not-an-address\n", b"# none\n", b"\xff\xfe", b"search a..b\n"):
        path.write_bytes(odd)
        error = error_of(fetcher)
        assert (error.reason, str(path) in error.hint) == ("dns_failed", True)


def test_the_only_address_with_a_route_gets_the_rest_of_the_deadline(lab):
    lab.host("ref.example", ["93.184.0.9", "2606:2800::9"])
    lab.page(PAGE, "words")

    def slow_ipv4(address, port, timeout):
        if ":" in address:
            raise OSError("Network is unreachable")
        if timeout < 3:
            time.sleep(timeout)
            raise TimeoutError
        return lab.dial(address, port, timeout)

    assert reason(lab.fetcher(_dial=slow_ipv4, timeout_s=20)) is None


def test_a_slow_handshake_is_not_given_up_for_another_family(lab, monkeypatch):
    lab.host("ref.example", ["93.184.0.9", "2606:2800::9"])
    lab.page(PAGE, "words")
    wrap = lab._certificates.wrap
    monkeypatch.setattr(lab._certificates, "wrap", lambda *a: (time.sleep(2.2), wrap(*a))[1])
    assert reason(lab.fetcher(timeout_s=20)) is None
    assert lab.dialled == [("93.184.0.9", 443)]


@pytest.mark.parametrize(
    ("reply", "abrupt", "flagged"),
    [
        (head() + b"Some words", True, True),
        (head() + b"Some words", False, False),
        (head("Content-Length: 10") + b"Some words", True, False),
        (head("Content-Encoding: gzip") + gzip.compress(b"Some words", mtime=0), True, False),
    ],
)
def test_a_body_that_may_have_been_cut_is_flagged(lab, monkeypatch, reply, abrupt, flagged):
    def without_close_notify(tls):
        with socket.socket(fileno=os.dup(tls.fileno())) as raw:
            raw.shutdown(socket.SHUT_WR)

    lab.route(PAGE, lambda _: [reply])
    if abrupt:
        monkeypatch.setattr(ssl.SSLSocket, "unwrap", without_close_notify)
    page = fetch(lab.fetcher())
    assert (page.untrusted_text, "possibly_truncated" in page.flags) == ("Some words", flagged)


def test_a_company_ca_is_not_held_to_the_strict_profile(lab):
    context = tls_context(lab.settings()["ca_file"])
    assert not context.verify_flags & ssl.VERIFY_X509_STRICT
    assert (context.verify_mode, context.check_hostname) == (ssl.CERT_REQUIRED, True)
