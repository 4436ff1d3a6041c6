import json
from pathlib import Path
from xml.etree import ElementTree

import pytest

from judgefetch_fixtures._demo_citations import citation_check

A, B = "https://ref.example/a", "https://ref.example/b"
QUOTE = 'It says "sales rose by 4%"'


@pytest.mark.parametrize(
    ("page", "quote", "status"),
    [
        ("it’s a 5‑year plan…", '"it\'s a 5-year plan..."', "quote_found"),
        ("色不異空", "“**色不異空**”", "quote_found"),
        (
            "Sales rose in May, against all odds, by 4%",
            '"Sales rose in May … by 4%"',
            "quote_found",
        ),
        ("Sales rose by 4%", '"Sales rose by 40%"', "quote_missing"),
        ("It is illegal to park here", '"legal to park here"', "quote_missing"),
        ("α-synuclein builds up", '"alpha-synuclein builds up"', "quote_missing"),
    ],
)
def test_quotes_with_their_passage(verify, lab, page, quote, status):
    lab.page(A, f"<p>{page}</p>")
    ran = verify(f"{quote} ({A})", f"We learn {quote} from [this]({A}).")
    assert [(c["status"], c["passage"]) for c in ran.citations] == [(status, page)] * 2
    assert ran.code == (status == "quote_missing")


def test_with_nothing_quoted_it_gives_the_passage_and_the_figures_that_are_not_there(verify, lab):
    lab.page(A, "<p>In 2024 sales rose by 4%.</p>")
    ran = verify(f"Sales were up 40% in 2024 ({A}).")
    [citation] = ran.citations
    assert (ran.code, citation["status"], citation["missing_figures"]) == (0, "fetched", ["40%"])
    assert citation["passage"] == "In 2024 sales rose by 4%."


@pytest.mark.parametrize(
    ("reply", "url", "outcome"),
    [
        ({"status": 404}, A, ("dead", "http_error")),
        ({"status": 410}, A, ("dead", "http_error")),
        ({"status": 403}, A, ("unverifiable", "http_error")),
        ({"status": 503}, A, ("unverifiable", "http_error")),
        ({"status": 301, "headers": {"Location": B}}, A, ("unverifiable", "redirect_refused")),
        ({"body": "%PDF-", "content_type": "application/pdf"}, A, ("unverifiable", "non_text")),
        ({"body": "<div></div><script></script>"}, A, ("unverifiable", "empty_page")),
        ({"body": "<title>Page not found</title>Sorry"}, A, ("unverifiable", "soft_404")),
        ({"body": "Another page."}, f"{A}?id=7", ("unverifiable", "query_stripped")),
        ({"status": 404}, f"{A}?id=7", ("unverifiable", "query_stripped")),
        ({}, "https://other.example/a", ("refused", "host_not_allowed")),
        ({}, "https://ref.example:8443/a", ("refused", "port_not_allowed")),
    ],
)
def test_what_was_not_read_is_never_a_missing_quote(verify, lab, reply, url, outcome):
    lab.page(A, **reply)
    ran = verify(f"{QUOTE} ({url}).")
    assert (ran.outcomes, ran.code) == ([outcome], 4 if outcome[0] == "unverifiable" else 1)


def test_a_name_that_does_not_resolve_is_not_surely_gone(verify, lab):
    lab.host("ref.example", fault="nxdomain")
    assert verify(f"{QUOTE} ({A}).").outcomes == [("unverifiable", "dns_failed")]


def test_a_redirect_off_the_allowlist_is_not_the_citations_fault(verify, lab):
    lab.page(A, status=302, headers={"Location": "https://other.example/"})
    assert verify(f"See {A}", max_redirects=1).outcomes == [("unverifiable", "host_not_allowed")]


@pytest.mark.parametrize(
    ("second", "statuses"),
    [
        ({"body": "Sales rose by 4%."}, ["fetched", "quote_found"]),
        ({"body": "Sales fell."}, ["quote_missing", "quote_missing"]),
        ({"status": 503}, ["unverifiable", "unverifiable"]),
    ],
)
def test_a_quote_need_be_in_only_one_of_its_claims_pages(verify, lab, second, statuses):
    lab.page(A, "Nothing much happened.")
    lab.page(B, **second)
    assert verify({"answer": f"{QUOTE} [1][2].", "citations": [A, B]}).statuses == statuses


def test_a_true_quote_does_not_cover_for_a_false_one(verify, lab):
    lab.page(A, "Sales rose by 4%.")
    [citation] = verify(f'{QUOTE} and "costs fell by 9%" ({A}).').citations
    assert (citation["status"], citation["quotes"]) == ("quote_missing", ["costs fell by 9%"])


def test_a_page_far_longer_than_a_judge_may_be_given(verify, lab):
    lab.page(A, "<p>Nothing much happened that day.</p>" * 10_000 + "Sales rose by 4%.")
    assert verify(f"{QUOTE} ({A}).").statuses == ["quote_found"]


def test_citations_past_the_cap_are_reported_and_not_fetched(verify, lab):
    lab.page("https://ref.example/*", "Nothing much happened.")
    answer = " ".join(f"Fact {n} holds ({A}{n})." for n in range(5)) + " So does this [9]."
    ran = verify(answer, options=["--json", "--max-citations", "4"])
    assert ran.outcomes == [("fetched", None)] * 4 + [
        ("unverifiable", r) for r in ("over_cap", "no_url")
    ]
    assert (len(lab.requests), "1 over_cap: raise --max-citations" in ran.err) == (4, True)


def test_a_url_is_downloaded_once_a_pass_and_results_keep_their_order(verify, cli, lab):
    lab.page(A, "Sales rose by 4%.")
    lab.page(B, status=404)
    rows = [{"id": f"q{n}", "answer": f"{QUOTE} ({A}#{n}). More ({B})."} for n in range(12)]
    ran = verify(*rows, options=["--json", "--passes", "2"])
    assert [(r["pass"], r["id"]) for r in ran.results] == [
        (p, r["id"]) for p in (1, 2) for r in rows
    ]
    assert ran.statuses == ["quote_found", "dead"] * 24
    assert sorted(request.target for request in lab.requests) == ["/a", "/a", "/b", "/b"]
    assert "Band: 0.0% to 0.0%" in ran.err
    attempts = cli("log", "--json").results
    assert sorted(a["case_id"] for a in attempts) == sorted([row["id"] for row in rows] * 4)


def test_a_shared_download_is_still_refused_to_an_answer_that_leaks(verify, lab):
    url = f"{A}/Xq7-merger-friday"
    lab.page(url, "Hello there.")
    rows = f"See {url}", {"answer": f"See {url}", "context": "Xq7-merger-friday"}
    assert verify(*rows, options=["--json", "--jobs", "1"]).statuses == ["fetched", "refused"]


def test_a_slug_of_a_protected_title_is_held_back_unless_the_text_names_it(verify, lab):
    title = "Quarterly Results of the Northern Shipping Division"
    url = f"{A}/{title.lower().replace(' ', '-')}"
    lab.page(url, "Hello there.")
    held = verify({"answer": f"See {url}", "context": title})
    assert (held.statuses, lab.requests) == (["unverifiable"], [])
    assert held.code != 1
    assert verify({"answer": f"See {url}", "context": f"{title} ({url})"}).statuses == ["fetched"]
    assert verify({"answer": f"See {url}/{title.encode().hex()}", "context": title}).code == 1


@pytest.mark.parametrize(("fail_on", "code"), [("none", 0), ("refused", 0), ("refused, dead", 1)])
def test_fail_on(verify, lab, fail_on, code):
    lab.page(A, status=404)
    assert verify(f"See {A}", options=["--fail-on", fail_on]).code == code


def test_outside_text_is_inert_in_the_terminal_and_in_junit(verify, lab):
    lab.page(A, "Sales \x1b[2J fell \uffff.", content_type="text/plain; charset=utf-8")
    hostile = {"id": "a\x1b[31m\nok <b>\ud800", "answer": f'It says "sales \x07 rose]]>" ({A}).'}
    ran = verify(hostile, "No citation.", options=["--junit", "j.xml", "-o", "r.jsonl"])
    assert not set(ran.out) & set("\x1b\x07") and "\nok" not in ran.out
    assert "0 of 2 answers passed. 1 failed, 1 unsure" in ran.out
    suite = ElementTree.parse("j.xml").find("testsuite")
    assert [suite.get(name) for name in ("tests", "failures", "errors")] == ["2", "1", "0"]
    assert suite.find("testcase/failure").get("message") == "quote_missing, unsupported"
    assert json.loads(Path("r.jsonl").read_text().splitlines()[0])["id"] == hostile["id"]


def test_junit_names_only_the_host_of_a_refused_url(verify, lab):
    lab.page(A, "Hello there.")
    verify(f"See https://other.example/secret and {A}?q=secret", options=["--junit", "j.xml"])
    report = Path("j.xml").read_text()
    assert "other.example" in report and "secret" not in report


def test_the_demo(lab, capsys):
    assert citation_check(lab)
    assert "2 of 5 answers passed" in capsys.readouterr().out


def test_the_sample_answers(cli, lab, write):
    lab.page("https://peps.python.org/pep-0020/", "Beautiful is better than ugly.")
    lab.page("https://peps.python.org/pep-0008/", "At most 79 characters.")
    lab.page("https://arxiv.org/*", "It is based solely on attention.")
    write([])
    ran = cli("verify", Path(__file__).parents[2] / "examples/answers.jsonl", "--json")
    assert ran.statuses == ["quote_found", "quote_missing", "fetched", "refused", "fetched"]
