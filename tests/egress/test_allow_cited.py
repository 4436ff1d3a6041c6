"""`allow_cited`: a call's own citations on any public host, and nothing more."""

import pytest

from fetching import fetch, reason
from judgefetch import Fetcher, InputError
from proxy_process import Proxy
from record_tools import cli, rows

POST = "https://blog.test/post?id=7"


@pytest.fixture
def web(lab):
    lab.page(POST, status=302, headers={"Location": "https://www.mirror.test/p?id=7"})
    lab.page("https://www.mirror.test/p", "<p>The post.</p>")
    return lab.fetcher([], allow_cited=True, max_redirects=5, ledger="judgefetch.db")


def test_a_citation_and_its_redirect_are_fetched_with_their_queries(lab, web):
    page = fetch(web, POST)
    assert (page.untrusted_text, page.flags) == ("The post.", ())
    assert [(r.host, r.target) for r in lab.requests] == [
        ("blog.test", "/post?id=7"),
        ("www.mirror.test", "/p?id=7"),
    ]
    assert rows()[0]["facts"]["allow_cited"] is True


@pytest.mark.parametrize("url", ["https://blog.test/post?id=8", "https://www.mirror.test/p?id=7"])
def test_nothing_else_is_even_looked_up(lab, web, url):
    with web.grading_call(answer=POST) as call:
        assert call.run_tool({"url": url}).reason == "url_not_cited"
    assert lab.lookups == []


@pytest.mark.parametrize("host", ["wiki.corp.test", "www.wiki.corp.test"])
def test_a_host_with_its_own_ranges_keeps_the_allowlist_s_rules(lab, host):
    lab.host("wiki.corp.test", ["10.20.0.7"])
    lab.page("https://wiki.corp.test/*", "<p>Inside.</p>")
    settings = {"allow_cited": True, "addresses": {"wiki.corp.test": ["10.20.0.0/16"]}}
    by_url = lab.fetcher(["https://wiki.corp.test/open"], **settings)
    assert reason(by_url, f"https://{host}/salaries") == "url_not_allowed"
    whole = lab.fetcher(["wiki.corp.test"], **settings)
    assert fetch(whole, f"https://{host}/a?delete=1").flags == ("query_stripped",)
    assert [request.target for request in lab.requests] == ["/a"]


def test_its_hosts_are_erased(lab, web):
    fetch(web, POST, case_id="c")
    cli("ledger", "erase", "--case", "c")
    assert {row["host"][0] for row in rows() if row["host"]} == {"#"}


def test_it_is_refused_where_nothing_would_bound_it(lab, capsys):
    with pytest.raises(InputError, match="unsafe_upstream_resolves"):
        Fetcher(allow_cited=True, unsafe_upstream_resolves=True, **lab.settings())
    lab.write_config(".", [], allow_cited=True)
    for more in ([], ["--http", "--listen", "127.0.0.1:0"]):
        assert "allow_cited" in cli("mcp", "--no-harness", *more, exits=2, as_json=False).errors


def test_it_opens_nothing_for_a_proxy_client_with_no_call(lab, web, tmp_path):
    with Proxy(lab, tmp_path, [], allow_cited=True) as proxy:
        assert proxy.get("http://blog.test/post").reason_phrase == "host_not_allowed"
    assert lab.lookups == []


def test_check_and_what_if_know_of_it(lab, web):
    fetch(web, POST)
    lab.write_config(".", [], allow_cited=True, max_redirects=5)
    assert cli("check", POST)[0]["url"] == POST
    assert cli("ledger", "what-if") == []
    lab.write_config(".", ["docs.test"], max_redirects=5)
    assert cli("ledger", "what-if", exits=1)[0]["now"] == "host_not_allowed"
