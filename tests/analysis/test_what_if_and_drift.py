"""The past against a new policy, and a cassette against today's pages."""

from pathlib import Path

import pytest

from record_tools import cli

OLD = ["docs.test", "news.test"]
SECRET = "canary-7f3a9c"
URLS = {
    "page": "https://docs.test/page",
    "news": "https://news.test/story?id=1",
    "unlisted": "https://blog.test/post",
    "moved": "https://docs.test/moved",
    "long": "https://docs.test/long",
    "gone": "https://docs.test/gone",
    "leak": f"https://docs.test/{SECRET}",
}


@pytest.fixture
def fetcher(lab):
    lab.host("news.test", ["93.184.9.9"])
    lab.page(URLS["page"], "<p>One.</p><p>Two.</p>")
    lab.page(URLS["news"], "<p>News.</p>")
    lab.page(URLS["moved"], status=301, headers={"Location": "https://news.test/story"})
    lab.page(URLS["long"], "word " * 100)
    fetcher = lab.fetcher(OLD, ledger="judgefetch.db", max_text_bytes=100, timeout_s=60)
    for name, url in URLS.items():
        with fetcher.grading_call(answer=url, case_id=name, protect=[SECRET]) as call:
            call.run_tool({"url": url})
    return fetcher


def what_if(lab, allowlist=OLD, **settings):
    settings = {"max_text_bytes": 100, "timeout_s": 60} | settings
    return ("ledger", "what-if", "--config", lab.write_config("new.toml", allowlist, **settings))


@pytest.mark.parametrize(
    ("new", "changes"),
    [
        ({}, {}),
        ({"allowlist": ["docs.test"]}, {"news": "host_not_allowed"}),
        ({"allowlist": [*OLD, "blog.test"]}, {"unlisted": "allowed"}),
        ({"allowlist": [*OLD, URLS["leak"], URLS["news"]]}, {"leak": "allowed", "news": "allowed"}),
        ({"deny": ["93.184.9.0/24"]}, {"news": "private_address"}),
        ({"max_redirects": 1}, {"moved": "allowed"}),
        ({"max_text_bytes": 1000}, {"long": "fetched"}),
        ({"max_text_bytes": 6}, {"page": "body_too_large"}),
        ({"max_download_bytes": 15}, {"page": "body_too_large"}),
        ({"timeout_s": 1e-6}, {"page": "timeout", "news": "timeout"}),
        ({"max_fetches": 0}, dict.fromkeys(URLS, "budget_exhausted")),
    ],
)
def test_what_if_lists_what_would_change_and_sends_nothing(lab, fetcher, new, changes):
    sent = len(lab.lookups), len(lab.requests)
    printed = cli(*what_if(lab, **new), exits=bool(changes))
    assert {change["case_id"]: change["now"] for change in printed} == changes
    assert "protected text" in printed.errors
    assert (len(lab.lookups), len(lab.requests)) == sent


def test_what_if_keeps_the_citation_step_and_the_harness_s_own_budget(lab):
    fetcher = lab.fetcher([], ledger="judgefetch.db", max_fetches=0)
    for budget in (None, 0):
        with fetcher.grading_call(answer="", max_fetches=budget) as call:
            call.run_tool({"url": URLS["page"]})
    (change,) = cli(*what_if(lab), exits=1)
    assert (change["was"], change["now"]) == ("budget_exhausted", "url_not_cited")


def test_what_if_counts_what_it_cannot_tell(lab, fetcher):
    cli("ledger", "erase", "--case", "news")
    assert "changed 0, same 6, cannot tell 1" in cli(*what_if(lab, ["docs.test"])).errors


def test_drift_shows_which_pages_changed(lab, fetcher):
    lab.write_config("judgefetch.toml", OLD, max_text_bytes=100, timeout_s=60)
    (tape,) = cli("ledger", "export", "-o", "tape")
    assert {page["status"] for page in cli("ledger", "drift", "tape")} == {"same"}

    lab.page(URLS["page"], "<p>One.</p><p>Three.</p>")
    lab.page(URLS["gone"], "Back again.")
    lab.page(URLS["long"], status=410)
    lab.write_config("judgefetch.toml", ["docs.test"], timeout_s=60)
    lab.requests.clear()
    pages = {page["case_id"]: page for page in cli("ledger", "drift", "tape", exits=1)}
    assert {case: (page["status"], page["reason"]) for case, page in pages.items()} == {
        "page": ("changed", None),
        "gone": ("changed", None),
        "long": ("failed", "http_error"),
        "moved": ("same", "redirect_refused"),
        "news": ("refused", "host_not_allowed"),
    }
    assert (pages["page"]["lines_added"], pages["page"]["lines_removed"]) == (1, 1)
    assert pages["news"]["url"] == "https://news.test/story"
    assert sorted(r.target for r in lab.requests) == ["/gone", "/long", "/moved", "/page"]
    assert cli("ledger", "export", "-o", "tape")[0]["hash"] == tape["hash"]


@pytest.mark.parametrize(
    ("new", "now"),
    [
        ({}, None),
        ({"max_per_host": 2}, None),
        ({"allowlist": ["docs.test"]}, "host_not_allowed"),
        ({"max_redirects": 0}, "redirect_refused"),
        ({"deny": ["93.184.9.0/24"]}, "private_address"),
        ({"max_download_bytes": 15}, "body_too_large"),
    ],
)
def test_what_if_gives_a_shared_download_one_answer_for_every_call(lab, new, now):
    lab.host("news.test", ["93.184.9.9"])
    lab.page("https://news.test/story", "word " * 100)
    lab.page(URLS["moved"], status=301, headers={"Location": "https://news.test/story"})
    lab.write_config("judgefetch.toml", OLD, max_text_bytes=100, timeout_s=60, max_redirects=1)
    Path("answers.jsonl").write_text(f'{{"answer": "It moved ({URLS["moved"]})."}}\n' * 3)
    cli("verify", "answers.jsonl")
    assert len(lab.requests) == 2
    printed = cli(*what_if(lab, **{"max_redirects": 1} | new), exits=bool(now))
    assert [change["now"] for change in printed] == ([now] * 3 if now else [])
