"""The steps before the lookup."""

import httpx
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from fetching import PAGE, fetch, reason
from judgefetch import InputError, ToolRefused
from judgefetch_allowlist.corpus.files import read_allowlist
from judgefetch_allowlist.rules.entries import Allowlist
from judgefetch_allowlist.rules.urls import parse_url

ALLOWLIST = ["ref.example", "alt.example:8443", "https://paste.example/view?id=7"]


@pytest.mark.parametrize(
    ("url", "wanted"),
    [
        ("not a url", "invalid_url"),
        ("ref.example/a", "invalid_url"),
        ("https://ref..example/", "invalid_url"),
        (f"https://{'a' * 64}.example/", "invalid_url"),
        ("https://a*b.example/", "invalid_url"),
        ("https://ref.example:0/", "invalid_url"),
        ("https://ref.example/\ud800", "invalid_url"),
        pytest.param("https://ref.example/" + "a" * 65_536, "invalid_url", id="too long"),
        pytest.param("https://ref.example/" + "é" * 20_000, "invalid_url", id="too long escaped"),
        ("file:///etc/passwd", "scheme_not_allowed"),
        ("gopher://user@ref.example/", "scheme_not_allowed"),
        ("https://ref.example@evil.test/", "userinfo_in_url"),
        ("https://:secret@ref.example/", "userinfo_in_url"),
        ("https://user@127.0.0.1/", "userinfo_in_url"),
        ("http://2130706433/", "private_address"),
        ("http://0x7f.1/", "private_address"),
        ("http://０１７７.0.0.1./", "private_address"),
        ("http://[::ffff:a9fe:a9fe]/", "private_address"),
        ("https://93.184.216.34/", "host_not_allowed"),
        ("https://sub.ref.example/", "host_not_allowed"),
        ("https://r3---odd_but_real.example/", "host_not_allowed"),
        ("https://ref.example.evil.test/", "host_not_allowed"),
        ("https://evil.test\\@ref.example/", "host_not_allowed"),
        ("https://rеf.example/", "host_not_allowed"),
        ("https://evil.test:22/", "host_not_allowed"),
        ("https://ref.example:8443/", "port_not_allowed"),
        ("https://ref.example:80/", "port_not_allowed"),
        ("https://paste.example/view?id=8", "url_not_allowed"),
        ("https://paste.example/view", "url_not_allowed"),
        ("https://paste.example/view?id=7&x=1", "url_not_allowed"),
    ],
    ids=ascii,
)
def test_the_first_failing_step_gives_the_reason_and_nothing_is_sent(lab, url, wanted):
    assert reason(lab.fetcher(ALLOWLIST), url) == wanted
    assert lab.lookups == lab.dialled == []


@pytest.mark.parametrize(
    ("written", "host", "target"),
    [
        ("see https://ref.example/wiki/Mercury_(planet).", "ref.example", "/wiki/Mercury_(planet)"),
        ("https://ref.example/M_%28a%29%27s%2Fb", "ref.example", "/M_(a)'s%2Fb"),
        ("(see https://ref.example/a).", "ref.example", "/a"),
        ('[x](https://ref.example/M_(planet) "Title")', "ref.example", "/M_(planet)"),
        ("见https://ref.example/a，然后", "ref.example", "/a"),
        ("https://ref.example/書籍.html", "ref.example", "/%E6%9B%B8%E7%B1%8D.html"),
        ("https://straße.example/", "xn--strae-oqa.example", "/"),
        ("https://ref.example/p#:~:text=a%20type", "ref.example", "/p"),
        ("https://ref.example/a?utm_source=chatgpt.com", "ref.example", "/a"),
        ("HTTP://Ref.Example./a", "ref.example", "/a"),
        ('<a href="https://ref.example/v?id=7&amp;p=2">', "ref.example", "/v?id=7&p=2"),
        ("https://ref.example/a;v=2", "ref.example", "/a;v=2"),
        ("https://www.ref.example/a", "ref.example", "/a"),
        ("https://news.example/a", "www.news.example", "/a"),
    ],
)
def test_an_ordinary_citation_is_requested_as_meant(lab, written, host, target):
    lab.page(f"https://{host}/*", "words", content_type="text/plain")
    fetcher = lab.fetcher([host, "https://ref.example/v?id=7&p=2"])
    with fetcher.grading_call(answer=written) as call:
        page = call.fetch(call.citations[0])
    assert [(r.host, r.target, r.tls) for r in lab.requests] == [(host, target, True)]
    assert page.flags == ()


def test_the_judge_cannot_signal_through_its_spelling(lab):
    lab.page("https://ref.example/*", "words")
    spellings = ["/書a", "/%E6%9B%B8a", "/%e6%9b%b8%61", "/x/../書a", "/書a?utm_x=data#data"]
    with lab.fetcher().grading_call(answer="https://ref.example/書a", max_fetches=9) as call:
        for spelling in spellings:
            call.fetch(f"https://ref.example{spelling}")
    assert [request.target for request in lab.requests] == ["/%E6%9B%B8a"] * len(spellings)


@pytest.mark.parametrize("url", ["https://ref.example/b", f"{PAGE}?d=1", f"{PAGE}/", f"{PAGE}A"])
def test_only_a_cited_url_is_fetched(lab, url):
    with lab.fetcher(["ref.example"]).grading_call(answer=PAGE) as call:
        assert call.run_tool({"url": url}).reason == "url_not_cited"
    assert lab.lookups == []


def test_a_query_is_stripped_and_the_page_says_so(lab):
    lab.page(PAGE, "words")
    page = fetch(lab.fetcher(), f"{PAGE}?q=data")
    assert lab.requests[0].target == "/a"
    assert page.flags == ("query_stripped",)
    assert 'flags="query_stripped"' in page.fenced.splitlines()[0]


def test_an_exact_entry_does_not_open_its_port_to_the_rest_of_the_host(lab):
    lab.page(PAGE, "words")
    fetcher = lab.fetcher(["ref.example", "https://ref.example:8443/a"])
    assert reason(fetcher, "https://ref.example:8443/b") == "url_not_allowed"
    assert reason(fetcher, "https://ref.example:8443/a") is None
    assert lab.requests[0].headers["host"] == "ref.example:8443"


def test_protected_text_stays_in_unless_the_url_is_an_exact_entry(lab):
    url = "https://ref.example/account-4417-1234"
    lab.page(url, "words")
    assert reason(lab.fetcher(), url, protect="account-4417-1234") == "context_leak"
    assert lab.lookups == []
    assert reason(lab.fetcher([url]), url, protect=["account-4417-1234"]) is None


def test_an_empty_allowlist_allows_nothing_and_says_so(lab):
    with pytest.raises(ToolRefused) as refusal:
        fetch(lab.fetcher([]))
    assert "empty" in refusal.value.hint


@pytest.mark.parametrize(
    ("entry", "cause"),
    [
        ("*.example.org", "wildcard"),
        ("a.example, b.example", "one a line"),
        ("a.example\tb.example", "one a line"),
        ("a.example/docs", "https://"),
        ("10.0.0.5", "private_address"),
        ("me@a.example", "userinfo_in_url"),
        ("ftp://a.example/", "scheme_not_allowed"),
    ],
)
def test_a_bad_entry_is_named_with_its_line(lab, entry, cause):
    with pytest.raises(InputError, match=f"line 2: .*{cause}"):
        lab.fetcher(["ok.example", entry])


def test_an_allowlist_reads_the_same_however_it_was_saved(tmp_path):
    saved = tmp_path / "allowlist.txt"
    saved.write_bytes("\ufeff# hosts\r\n\r\n  Ref.Example.  # docs\r\nstraße.example/\r\n".encode())
    assert (
        read_allowlist(saved).digest == Allowlist(["xn--strae-oqa.example", "ref.example"]).digest
    )


PIECES = [
    *"/\\@:.?#&%;[] \t\n\0=a1",
    "ref.example",
    "evil.test",
    "%2e",
    "%32",
    "%27",
    "..",
    "ß",
    "utm_x",
]


@given(st.lists(st.sampled_from(PIECES), max_size=12).map("".join), st.booleans())
@example("/%%32%65%%32%65/b", True)
def test_canonical_form_is_stable_and_other_parsers_read_the_same_host(rest, with_host):
    try:
        url = parse_url(f"https://{'ref.example' * with_host}{rest}")
    except ToolRefused:
        return
    assert parse_url(str(url)) == url
    assert httpx.URL(str(url)).raw_host.decode() == url.host.strip("[]")
    assert all(32 < ord(character) < 127 for character in url.request_target)
