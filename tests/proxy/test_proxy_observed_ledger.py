"""What the ledger's commands make of requests that were only observed."""

import shutil
from pathlib import Path

import pytest
from mitmproxy.io import read_flows_from_paths

from judgefetch_fixtures import Lab, Reply
from proxy_process import Proxy, eventually, exchange
from record_tools import cli

TRAFFIC = [
    ("GET", "https://docs.test/a"),
    ("GET", "https://new.test/hidden-path?key=hidden-query"),
    ("GET", "https://github.com/me/repo?token=hidden-query"),
    ("POST", "https://model.test/v1"),
    ("GET", "https://api.test/v1/models"),
    ("GET", "https://missing.test/"),
    *[("GET", f"http://new.test/{number}") for number in range(40)],
]


@pytest.fixture(scope="module")
def observed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("observed")
    with Lab() as lab:
        for host in ("docs.test", "new.test", "github.com", "model.test", "api.test"):
            lab.route(f"https://{host}/*", lambda _: Reply("page"))
        settings = {"options": ["--observe"], "tunnel_hosts": ["api.test"]}
        with Proxy(lab, folder, ["docs.test"], **settings) as proxy:
            with proxy.client() as client:
                for method, url in TRAFFIC:
                    client.request(method, url)
            with proxy.dial() as sock:
                exchange(sock, b"SSH-2.0\r\n")
            eventually(lambda: len(proxy.lines()) > len(TRAFFIC))
    return folder


@pytest.fixture(autouse=True)
def _own_copy(observed, tmp_path):
    shutil.copytree(observed, tmp_path, dirs_exist_ok=True)


def test_log_and_show_tell_it_from_a_refusal():
    entry = cli("log", "--host", "new.test")[0]
    assert (entry["outcome"], entry["reason"], entry["url"]) == ("fetched", None, None)
    assert cli("log", "--reason", "host_not_allowed") == []
    line = cli("log", "--host", "new.test", as_json=False)[0]
    assert line.split()[2:5] == ["fetched", "new.test", "[not_enforced]"]
    assert line.endswith("(would refuse: host_not_allowed)")
    shown = cli("show", entry["id"], as_json=False)
    assert "    would_refuse: host_not_allowed" in shown
    assert sum(line.endswith("new.test  fetched") for line in shown) == 1


def test_it_raises_no_alert_and_the_report_counts_no_refusal():
    assert not any("host_not_allowed" in line for line in cli("alerts", as_json=False))
    cli("report", "-o", "report.html")
    page = Path("report.html").read_text()
    assert page.count("host_not_allowed") == page.count("would refuse: host_not_allowed") > 0
    assert "hidden-" not in page


def test_what_if_compares_what_would_be_refused():
    assert "changed 0, same 46, cannot tell 1" in cli("ledger", "what-if").errors
    Path("allowlist.txt").write_text("new.test\n")
    config = Path("judgefetch.toml")
    config.write_text(config.read_text().replace("api.test", "model.test"))
    changes = cli("ledger", "what-if", exits=1)
    assert {(change["host"], change["was"], change["now"]) for change in changes} == {
        ("docs.test", "allowed", "host_not_allowed"),
        ("api.test", "allowed", "host_not_allowed"),
        ("new.test", "host_not_allowed", "allowed"),
        ("model.test", "host_not_allowed", "allowed"),
    }
    assert all("only observed" in change["note"] for change in changes)


def test_flows_show_it_as_answered_and_mark_it():
    cli("ledger", "flows", "-o", "flows")
    posted = read_flows_from_paths(["flows"])[3]
    assert (posted.request.method, posted.response.status_code, posted.error) == ("POST", 200, None)
    assert (posted.marked, posted.metadata["would_refuse"]) == (":warning:", "host_not_allowed")


def entries(printed):
    return [line["entry"] for line in printed if line["type"] == "entry"]


def test_an_allowlist_is_proposed_from_what_was_read():
    printed = cli("allowlist", "build", "--observed")
    assert entries(printed) == ["docs.test", "https://github.com/me/repo", "new.test"]
    reasons = ("method_not_allowed", "tunnel_host", "dns_failed", "protocol_not_allowed")
    assert printed[-2]["skipped"] == dict.fromkeys(reasons, 1)
    assert printed[-1] == {"type": "written_to", "host": "model.test", "requests": 1}
    said = cli("allowlist", "build", "--observed", "judgefetch.db", as_json=False).errors
    assert "model.test got POSTs" in said and "review the list" in said


def test_no_query_becomes_an_entry():
    printed = cli("allowlist", "build", "--observed", "--exact")
    assert "https://new.test/hidden-path" in entries(printed)
    assert "hidden-query" not in str(printed) + printed.errors


def test_it_adds_to_a_corpus_and_the_result_allows_what_was_read():
    Path("urls.txt").write_text("https://corpus.test/?id=1\n")
    cli("allowlist", "build", "urls.txt", "--observed", "-o", "allowlist.txt")
    assert "https://corpus.test/?id=1" in Path("allowlist.txt").read_text()
    changes = cli("ledger", "what-if", exits=1)
    assert {(change["host"], change["now"]) for change in changes} >= {("new.test", "allowed")}


def test_it_needs_observed_requests_and_spares_the_ledger(lab):
    said = cli("allowlist", "build", "--observed", "-o", "judgefetch.db", exits=2).errors
    assert "would overwrite" in said
    lab.page("https://docs.test/", "page")
    url = "https://docs.test/"
    lab.fetcher(ledger="tool.db").grading_call(answer=url).fetch(url)
    assert "no observed" in cli("allowlist", "build", "--observed", "tool.db", exits=2).errors
    cli("ledger", "erase", "--older-than", "0s")
    assert "no observed" in cli("allowlist", "build", "--observed", exits=2).errors
