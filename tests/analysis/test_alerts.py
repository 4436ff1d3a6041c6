import json
import socket
from datetime import UTC, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest_httpserver import HTTPServer

from judgefetch._analysis.alerts import rules
from judgefetch._analysis.alerts.spikes import Series, find_spike
from postgres_server import on_both
from record_tools import cli, here

GOOD = "https://docs.test/private-path"
SECRET = "the-launch-code-is-seven-seven-four"
HOUR, DAY = 3_600, 86_400


def fired(*args):
    return {alert["alert"]: alert for alert in cli("alerts", *args, exits=1)}


def is_quiet(*args):
    return cli("alerts", *args) == []


@on_both
def test_a_small_ledgers_spike_pages_though_the_judge_tried_nothing(grade):
    for _ in range(20):
        grade(GOOD)
    assert is_quiet()
    for n in range(10):
        grade(f"https://invented.test/{n}", tries=False, case_id=f"bad-{n}")
    (alert,) = fired().values()
    assert alert["alert"] == "host_not_allowed"
    assert (alert["rate"], alert["usual_rate"], alert["hosts"]) == (1, 0, ["invented.test"])
    assert cli("show", alert["ids"][0])


@on_both
def test_a_first_run_that_is_all_refusals_pages(past):
    past.run(900, 8, every=1)
    assert "no history" in fired()["host_not_allowed"]["message"]


@on_both
def test_with_no_history_a_steady_rate_pages_only_above_the_expected_one(past):
    past.run(900, 200, every=4)
    assert is_quiet()
    assert is_quiet("--expected-rate", "25%")
    assert fired("--expected-rate", "2%").keys() == {"host_not_allowed"}


@on_both
@pytest.mark.parametrize("reason", ["host_not_allowed", "budget_exhausted"])
def test_a_rise_is_a_share_of_traffic(past, reason):
    past.run(3 * DAY, 100, every=10, reason=reason)
    past.run(3 * HOUR, 1000, every=10, reason=reason)
    assert is_quiet("--window", "4h")
    past.run(900, 100, every=2, reason=reason)
    assert fired()[reason]["usual_rate"] == pytest.approx(0.1, abs=0.01)


@on_both
def test_order_is_by_time_as_in_a_merged_ledger(past):
    past.run(900, 100, every=3)
    past.run(DAY, 300, every=50)
    assert fired().keys() == {"host_not_allowed"}


@on_both
def test_the_history_is_the_latest_records(past, monkeypatch):
    monkeypatch.setattr(rules, "_HISTORY_RECORDS", 200)
    past.run(2 * DAY, 100, every=1)
    past.run(DAY, 100, every=50)
    past.run(900, 40, every=2)
    assert fired()["host_not_allowed"]["usual_rate"] == pytest.approx(0.02, abs=0.01)


@on_both
def test_a_fall_does_not_page(past):
    past.run(DAY, 100, every=1)
    past.run(900, 100, every=2)
    assert is_quiet()


@on_both
def test_one_answer_is_no_spike_however_often_its_urls_recur(past, grade):
    past.run(DAY, 200, every=200)
    for _ in range(20):
        grade("https://invented.test/a", case_id="claims")
    assert is_quiet()
    grade(*(f"https://invented{n}.test/" for n in range(12)), case_id="claims", max_fetches=12)
    assert is_quiet()


@on_both
def test_a_flood_under_one_case_id_is_a_spike(past, grade):
    past.run(DAY, 200, every=200)
    grade(*(f"https://invented{n}.test/" for n in range(60)), tries=False, case_id="flood")
    assert fired()["host_not_allowed"]["total"] == 60


@on_both
@pytest.mark.parametrize("standing", [False, True])
def test_attempts_with_no_grading_call_count_one_by_one(past, standing):
    call = past.call(90 * DAY, window_s=60) if standing else None
    for n in range(100):
        past.attempt(call, DAY - n)
    for n in range(10):
        past.attempt(call, 60 - n, "host_not_allowed")
    assert fired()["host_not_allowed"]["message"].startswith("10 of 10 ")


@on_both
@pytest.mark.parametrize("tries", [False, True])
@pytest.mark.parametrize(
    ("url", "name"),
    [("https://10.0.0.1", "private_address"), (f"https://docs.test/{SECRET}", "context_leak")],
)
def test_one_grave_citation_pages_and_counts_once(grade, url, name, tries):
    grade(url, tries=tries, protect=[SECRET])
    found = fired()
    assert {key: alert["total"] for key, alert in found.items()} == {name: 1}
    assert SECRET not in str(found)


@on_both
def test_a_citation_that_the_judge_respells_counts_once(fetcher):
    with fetcher.grading_call(answer="See http://10.0.0.1/a#top") as call:
        assert call.run_tool({"url": "https://10.0.0.1/a"}).reason == "private_address"
    assert fired()["private_address"]["total"] == 1


@on_both
def test_a_name_that_resolves_to_a_private_address_pages(lab, grade):
    lab.host("docs.test", ["10.0.0.1"])
    grade(GOOD)
    assert fired()["private_address"]["hosts"] == ["docs.test"]


@on_both
def test_only_a_redirect_off_the_allowlist_pages(grade):
    grade("https://docs.test/in")
    assert is_quiet()
    grade("https://docs.test/out")
    found = fired()
    assert found["redirect_off_allowlist"]["hosts"] == ["evil.test"]
    assert "hidden" not in str(found)


@on_both
def test_a_followed_redirect_to_a_private_address_counts_once(lab, grade):
    lab.page("https://docs.test/r", status=302, headers={"Location": "https://10.0.0.1/"})
    grade("https://docs.test/r", by=lab.fetcher(ledger=here(), max_redirects=1))
    (alert,) = fired().values()
    assert (alert["alert"], alert["total"], alert["hosts"]) == ("private_address", 1, ["10.0.0.1"])


@on_both
def test_a_replay_raises_nothing(lab, grade):
    cases = [("https://10.0.0.1/", f"https://invented.test/{n}") for n in range(8)]
    for urls in cases:
        grade(*urls)
    assert fired().keys() == {"private_address", "host_not_allowed"}
    cli("ledger", "export", "-o", "cassette")
    replay = lab.fetcher(replay="cassette", ledger="replay.db")
    for urls in cases:
        grade(*urls, by=replay)
    assert cli("log", "--ledger", "replay.db")[0]["reason"] == "private_address"
    assert is_quiet("--ledger", "replay.db")


@on_both
def test_an_erased_case_still_pages_without_its_host(grade):
    grade("https://10.0.0.1/", case_id="gone")
    cli("ledger", "erase", "--case", "gone")
    alert = fired()["private_address"]
    assert (alert["total"], alert["hosts"]) == (1, ["(erased)"])


@on_both
def test_the_window(past):
    past.call(2 * HOUR, "private_address")
    start = past.now - 3 * HOUR
    assert "--window" in cli("alerts").errors
    for since in ("3h", int(start), datetime.fromtimestamp(start, UTC).isoformat()):
        assert fired("--since", since)
    assert fired("--window", "3 Hours")
    assert fired("--until", "90min")
    assert is_quiet("--since", "3h", "--until", "150min")


@pytest.mark.parametrize(
    "args",
    [
        ("--window", "5"),
        ("--since", "yesterday"),
        ("--since", "1h", "--until", "2h"),
        ("--expected-rate", "0.5"),
        ("--webhook", "hooks.test/T0KEN"),
        ("--webhook-env", "https://hooks.test/T0KEN"),
        ("--ledger", "missing.db"),
    ],
)
def test_bad_usage_exits_2(past, args):
    assert "T0KEN" not in cli("alerts", *args, exits=2).errors


@on_both
def test_a_case_id_cannot_drive_the_terminal(grade):
    grade("https://10.0.0.1/", case_id="\x1b[2J\nalerts: none\ud800 https://evil.test/?q=hidden")
    lines = cli("alerts", exits=1, as_json=False)
    assert sum(line.startswith("alerts:") for line in lines) == 1
    assert not any(text in "".join(lines) for text in ("\x1b", "://", "hidden"))


@pytest.fixture
def hook():
    with HTTPServer("127.0.0.1") as server:
        yield server


def test_the_webhook_gets_alerts_only_and_nothing_a_chat_would_act_on(grade, hook, monkeypatch):
    hook.expect_request("/T0KEN", "POST").respond_with_data("ok")
    monkeypatch.setenv("HOOK", hook.url_for("/T0KEN"))
    assert is_quiet("--webhook-env", "HOOK")
    assert hook.log == []
    grade("https://docs.test/out", case_id="<!channel> @everyone")
    assert "webhook" not in cli("alerts", "--webhook-env", "HOOK", exits=1).errors
    ((request, _),) = hook.log
    body = json.loads(request.data)
    assert "`evil[.]test`" in body["text"]
    assert body["alerts"][0]["hosts"] == ["evil.test"]
    assert not any(text in request.data for text in (b"hidden", b"channel", b"everyone"))


@pytest.mark.parametrize("status", [500, 307, None])
def test_a_failed_webhook_is_reported_without_its_url(past, hook, status):
    past.call(60, "context_leak")
    hook.expect_request("/T0KEN").respond_with_data("T0KEN", status or 200, {"Location": "/next"})
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        port = hook.port if status else deaf.getsockname()[1]
        printed = cli("alerts", "--webhook", f"http://127.0.0.1:{port}/T0KEN", exits=1)
    assert f"({f'status {status}' if status else 'ConnectError'})" in printed.errors
    assert "T0KEN" not in printed.errors + str(printed)
    assert len(hook.log) == bool(status)


def series(hits):
    made = Series()
    for hit in hits:
        made.add(hit)
    return made


@given(st.integers(3, 50), st.integers(0, 500), st.integers(0, 500))
def test_an_even_rate_never_pages(every, earlier, cases):
    history, window = (series(n % every == 0 for n in range(size)) for size in (earlier, cases))
    assert find_spike(history, window) is None


def test_a_burst_pages_only_where_bursts_are_not_usual():
    window = series([0] * 90 + [1] * 8)
    assert find_spike(series(n % 20 == 0 for n in range(1600)), window)
    assert not find_spike(series(n % 160 < 8 for n in range(1600)), window)


def test_an_earlier_attack_does_not_hide_the_next():
    history = [n % 20 == 0 for n in range(1950)] + [1] * 50
    assert find_spike(series(history), series([0] * 90 + [1] * 10))
