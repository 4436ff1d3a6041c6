"""The record as a real proxy writes it, in the same ledger as the tool behind it."""

import re
from pathlib import Path

from postgres_server import on_both
from proxy_process import Proxy
from record_tools import bytes_on_disk, cli, here

SHARED = "https://docs.test/shared"


@on_both
def test_alerts_report_and_erasure(lab):
    moved, away = "https://docs.test/moved-lovelace?v=1", "https://docs.test/away"
    lab.page(moved, status=302, headers={"Location": "/lovelace"})
    lab.page("https://docs.test/lovelace", "<p>About lovelace.</p>")
    lab.page(away, status=302, headers={"Location": "https://evil.test/?q=hidden-query"})
    lab.page(SHARED, "<p>A page for everyone.</p>")
    lab.host("inside.test", ["10.0.0.7"])
    allowed = ["docs.test", "inside.test"]
    with Proxy(lab, Path.cwd(), allowed) as proxy:
        behind = {"sidecar": proxy.url, "ca_file": proxy.ca, "timeout_s": 60, "max_redirects": 1}
        fetcher = lab.fetcher(allowed, ledger=here(), **behind)
        for case, urls in {"hers": [moved, SHARED], "his": [SHARED]}.items():
            with fetcher.grading_call(answer=" ".join(urls), case_id=case) as call:
                for url in urls:
                    call.fetch(url)
        assert cli("alerts") == []
        with proxy.client() as client:
            for url in (away, "https://inside.test/", *(f"http://no{n}.test/" for n in range(12))):
                assert client.get(url).is_error

    alerts = {alert["alert"]: alert for alert in cli("alerts", exits=1)}
    assert {name: alert["total"] for name, alert in alerts.items() if not alert["rate"]} == {
        "private_address": 1,
        "redirect_off_allowlist": 1,
    }
    assert alerts["host_not_allowed"]["total"] >= 10
    assert alerts["redirect_off_allowlist"]["hosts"] == ["evil.test"]
    assert all(cli("show", alert["ids"][0]) for alert in alerts.values())

    cli("report", "-o", "report.html")
    page = Path("report.html").read_text()
    assert all(text in page for text in ("Through the proxy", "inside.test", "evil.test"))
    assert not any(text in page for text in ("hidden-query", "lovelace"))

    (receipt,) = cli("ledger", "erase", "--case", "hers")
    assert (receipt["calls"], receipt["other_records"]) == (1, 3)  # Two hops and the redirect.
    texts = (b"lovelace", b"for everyone", b"hidden-query")
    assert [text in bytes_on_disk() for text in texts] == [False, True, True]
    cli("ledger", "erase", "--case", "his")
    assert [text in bytes_on_disk() for text in texts] == [False, False, True]
    cli("ledger", "check")


@on_both
def test_a_fetch_through_the_sidecar_counts_once(lab):
    moved, away = "https://docs.test/moved", "https://docs.test/away"
    lab.page(moved, status=302, headers={"Location": SHARED})
    lab.page(away, status=302, headers={"Location": "https://evil.test/"})
    lab.page(SHARED, "<p>A page for everyone.</p>")
    lab.host("inside.test", ["10.0.0.7"])
    # The sidecar's list is narrower, so it refuses the last one's CONNECT.
    urls = [SHARED, moved, away, "https://inside.test/", "https://only-ours.test/"]
    with Proxy(lab, Path.cwd(), ["docs.test", "inside.test"]) as proxy:
        behind = {"sidecar": proxy.url, "ca_file": proxy.ca, "timeout_s": 60, "max_redirects": 1}
        allowed = ["docs.test", "inside.test", "only-ours.test"]
        fetcher = lab.fetcher(allowed, ledger="runner.db", max_fetches=9, **behind)
        with fetcher.grading_call(answer=" ".join(urls)) as call:
            for url in urls:
                call.run_tool({"url": url})
        proxy.get(SHARED)

    def counts():
        cli("report", "-o", "report.html")
        attempts = re.findall(r"<dd[^>]*>(\d+)", Path("report.html").read_text())[1]
        printed = cli("alerts", exits=1)
        cases = re.search(r"Z: (\d+)", printed.errors)[1]
        return int(attempts), int(cases), [alert["total"] for alert in printed]

    assert counts() == (7, 7, [1, 1])
    cli("ledger", "merge", "runner.db")
    assert (counts(), len(cli("log"))) == ((6, 2, [1, 1]), 12)


@on_both
def test_a_fetch_under_the_sidecars_call_counts_once(lab):
    lab.page(SHARED, "<p>A page for everyone.</p>")
    lab.host("inside.test", ["10.0.0.7"])
    urls, allowed = [SHARED, "https://inside.test/"], ["docs.test", "inside.test"]
    harness = lab.fetcher(allowed, ledger=here(), timeout_s=120)  # The limits of the proxy.
    with (
        Proxy(lab, Path.cwd(), allowed) as proxy,
        harness.grading_call(answer=" ".join(urls), case_id="harness") as held,
    ):
        behind = {
            "sidecar": proxy.url_with(held.issue_token()),
            "ca_file": proxy.ca,
            "timeout_s": 60,
        }
        fetcher = lab.fetcher([*allowed, "uncited.test"], ledger="runner.db", **behind)
        with fetcher.grading_call(answer=" ".join(urls), case_id="runner") as call:
            for url in (*urls, "https://uncited.test/"):  # The last never reaches the sidecar.
                call.run_tool({"url": url})

    def counts(*ledger):
        cli("report", "-o", "report.html", *ledger)
        attempts = re.findall(r"<dd[^>]*>(\d+)", Path("report.html").read_text())[1]
        (alert,) = cli("alerts", *ledger, exits=1)
        return int(attempts), alert["total"], alert["cases"]

    assert counts() == (2, 1, ["harness"])
    assert counts("--ledger", "runner.db") == (3, 1, ["runner"])
    cli("ledger", "merge", "runner.db")
    assert (counts(), len(cli("log"))) == ((3, 1, ["harness"]), 5)
