"""The report, as Chromium shows it."""

import os
from pathlib import Path

import pytest

from chromium import browser  # noqa: F401
from judgefetch import Fetcher, GradingCall
from judgefetch._call.fetcher import runtime_of
from judgefetch._sources.base import NewCall
from judgefetch.judge import check_verdict
from postgres_server import PASSWORD, on_both
from record_tools import cli, location

GOOD = "https://docs.test/private-path"
HOSTILE = '"></bdi><img src=x onerror=document.title=1><a href=//evil.test>x</a>\u202e\ud800'


@pytest.fixture
def report(browser):  # noqa: F811
    with browser.new_context(offline=True) as context:

        def report(*args, edit=lambda html: html):
            cli("report", "-o", "report.html", *args)
            path = Path("report.html").absolute()
            path.write_text(edit(path.read_text("utf-8")), "utf-8")
            page = context.new_page()
            page.goto(path.as_uri())
            return page

        yield report


def section(page, title):
    return page.locator(f'section:has(h2:text-is("{title}"))')


def cells(within):
    rows = within.locator("tbody tr").all()
    return [[text for text in row.locator("td").all_text_contents() if text] for row in rows]


@on_both
def test_outcomes_reasons_and_hosts(past, report):
    past.call(7_200, None, None, "timeout")
    call = past.call(60, "host_not_allowed", "unfinished")
    for _ in range(2):
        past.put("citation", os.urandom(8).hex(), call, 60, "#0a1b", "host_not_allowed")
    past.attempt(None, 30)
    page = report()
    tiles = ["2", "6", "3 50.0%", "1 16.7%", "1 16.7%", "1 16.7%"]
    assert page.locator(".tiles dd").all_text_contents() == tiles
    reasons = cells(section(page, "Refusals and failures by reason"))
    assert reasons == [
        ["host_not_allowed", "1", "2"],
        ["timeout", "1", "0"],
        ["unfinished", "1", "0"],
    ]
    hosts = cells(section(page, "Refusals and failures by host"))
    assert hosts[0] == ["(erased)", "host_not_allowed", "0", "2"]
    columns = section(page, "Outcomes over time").locator("g title").all_text_contents()
    assert columns[0].endswith(": 2 fetched, 1 failed")
    assert "Through the proxy" in page.locator("summary").first.inner_text()
    assert report("--window", "1h").locator(".tiles dd").all_text_contents()[:2] == ["1", "3"]


@on_both
def test_latency_is_of_live_pages(past, report):
    for ms in range(1, 101):
        past.attempt(None, 60, ms=ms)
    past.attempt(None, 60, "timeout", ms=5000)
    for name in ("tunnel", "replayed"):
        past.put("attempt", name, None, 60, **{name: True})
        past.put("outcome", name, None, 60, ms=9000)
    shown = section(report(), "Latency").locator("dd").all_text_contents()
    assert shown == ["50 ms", "95 ms", "99 ms", "100 ms"]


@on_both
def test_totals_count_what_went_to_the_network_and_who_cited_it(lab, fetcher, grade, report):
    lab.page(gone := "https://docs.test/gone", status=404)
    run = runtime_of(fetcher).sharing()
    for _ in range(3):
        with GradingCall(run.open_call(NewCall("", (GOOD, gone)))) as call:
            call.run_tool({"url": GOOD}), call.run_tool({"url": gone}), call.run_tool({"url": gone})
    cli("ledger", "export", "-o", "tape")
    grade(GOOD, gone, by=Fetcher(replay="tape"))
    page = report()
    tiles = ["3", "2", "1 50.0%", "0 0.0%", "1 50.0%"]
    assert page.locator(".tiles dd").all_text_contents() == tiles
    hosts = cells(section(page, "Refusals and failures by host"))
    assert hosts == [["docs.test", "http_error", "1", "3"]]
    assert cells(section(page, "Refusals and failures by reason")) == [["http_error", "1", "3"]]
    assert len(set(section(page, "Latency").locator("dd").all_text_contents())) == 1
    assert "7 that shared another attempt's download, and 2 replayed" in page.inner_text("main")


@on_both
def test_it_names_its_ledger_and_period_and_finds_a_call(past, report):
    calls = [past.call(60, None, case_id=f"Case-{number}") for number in range(12)]
    page = report("--since", "2020-01-02")
    header = page.inner_text("header")
    assert f"Ledger {location()}, since 2020-01-02 00:00:00 UTC" in header
    assert PASSWORD not in page.content()
    for typed in ("case-7 ", calls[7]):
        page.get_by_label("Find a call").fill(typed)
        assert "Case-7" in page.locator("details:visible").inner_text()
        assert page.locator("details table:visible").count() == 1
    page.get_by_label("Find a call").fill("nobody")
    assert page.get_by_text("No call on this page").is_visible()
    page.get_by_label("Find a call").fill("")
    assert page.locator("details:visible").count() == 12


def test_pages_that_only_code_read_add_no_tokens(fetcher, report):
    new = NewCall(GOOD, (GOOD,), slot="verify")
    with GradingCall(runtime_of(fetcher).open_call(new)) as call:
        call.fetch(GOOD)
    assert [row[-1] for row in cells(section(report(), "Tokens added by fetches"))] == ["0", "0"]


@on_both
def test_a_real_calls_tokens_checks_and_timeline(fetcher, report):
    turn = {"model": "m"}, {"usage": {"input_tokens": 1000, "output_tokens": 10}}
    with fetcher.grading_call(answer=GOOD, case_id="case-1") as call:
        call.record_model(*turn)
        size = len(call.fetch(GOOD).untrusted_text.encode())
        for _ in range(3):
            call.record_model(*turn)
        check_verdict(call, "", mode="observe")
    page = report()
    tokens = [row[-1] for row in cells(section(page, "Tokens added by fetches"))]
    assert tokens == [str(round(size / 4)), str(round(3 * size / 4)), "4,000", "40"]
    assert cells(section(page, "Checks on the judge")) == [
        ["empty_verdict", "retry", "observe", "1"]
    ]
    story = page.locator("details")
    assert not story.locator("table").is_visible()
    story.get_by_text("case-1").click()
    assert story.locator("table").is_visible()
    events = ["model turn", "fetched", *["model turn"] * 3, "check: empty_verdict"]
    assert [row[1] for row in cells(story)] == events


@on_both
def test_hostile_text_is_inert_and_evidence_is_absent(grade, report):
    grade(f"{GOOD}?q=hidden-query", "https://docs.test/out", case_id=HOSTILE)
    grade("https://evil.test/hidden-path", "javascript:hidden()", case_id="x" * 10_000)
    page = report()
    assert HOSTILE[:-2] + "\\u202e" in page.locator("summary").first.inner_text()
    assert page.locator("a, img, iframe, form, link, [href], [src]").count() == 0
    assert page.locator("script").count() == 1
    assert "evil.test" in section(page, "Alerts").inner_text()
    html = Path("report.html").read_text("utf-8").partition("<body>")[2]
    html = html.partition("<script>")[0].replace(" hidden>", ">")
    assert not any(text in html for text in ("hidden", "private-path", "Words of", "x" * 100))


def test_the_policy_stops_what_escaping_might_miss(past, report):
    page = report(edit=lambda html: html + "<script>document.title = 'ran'</script>")
    assert page.title() == "judgefetch report"
    assert "Nothing to report" in page.inner_text("main")


def test_it_is_styled_light_and_dark_and_fits_a_phone(past, report):
    past.call(60, None, "private_address", case_id="w" * 200)
    page, colours = report(), []
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        colours.append(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    assert colours == ["rgb(244, 245, 247)", "rgb(15, 19, 26)"]
    page.set_viewport_size({"width": 390, "height": 800})
    page.locator("summary").click()
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    clipped = "boxes => boxes.filter(box => box.scrollWidth > box.clientWidth).length"
    assert page.locator(".scrolls").evaluate_all(clipped) == 0


@on_both
def test_it_is_bounded_keeps_the_gravest_call_and_says_what_it_left_out(past, report):
    past.call(900 * 86_400, "context_leak", case_id="old leak")
    for n in range(300):
        past.attempt(past.call(900 - n), 900 - n, "host_not_allowed", f"{n}.test")
    past.call(1, *[None] * 500)
    page = report("--calls", "10")
    assert page.locator("details").count() == 10
    assert "old leak" in page.locator("summary").first.inner_text()
    text = page.locator("main").text_content()
    assert all(told in text for told in ("10 of 302 calls", "last 40 events", "left out: 291"))
    assert Path("report.html").stat().st_size < 60_000


def test_it_does_not_overwrite_the_ledger(past):
    past.call(60, None)
    assert "that is the ledger" in cli("report", "-o", "judgefetch.db", exits=2).errors
    assert len(cli("log")) == 1
