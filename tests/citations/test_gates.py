"""A run never passes for what it did not read, and says what would read it."""

import json
import tomllib
from functools import partial
from pathlib import Path
from xml.etree import ElementTree

import pytest

from judgefetch._citations.run import driver as run
from judgefetch._cli import citation_run
from judgefetch._sources import shared

A, B = "https://ref.example/a", "https://ref.example/b"
TRUE, FALSE = f'It says "sales rose by 4%" ({A}).', f'It says "sales fell by 9%" ({A}).'


@pytest.fixture(autouse=True)
def pages(lab):
    lab.page(A, "<p>Sales rose by 4%.</p>")
    lab.page(B, status=403)


def interrupt(*_):
    raise KeyboardInterrupt


def test_an_outage_is_not_a_pass(verify, lab):
    lab.host("ref.example", certificate_for="other.example")
    ran = verify(TRUE, FALSE, options=["-o", "after.jsonl", "--junit", "j.xml"])
    assert ran.code == 4
    assert "0 of 2 answers passed. 0 failed, 2 unsure" in ran.out
    assert "2 tls_failed: if your network inspects TLS, set network.ca_file" in ran.out
    rows = [json.loads(line) for line in Path("after.jsonl").read_text().splitlines()]
    assert [(row["outcome"], row["coverage"]) for row in rows] == [("unsure", 0)] * 2
    suite = ElementTree.parse("j.xml").find("testsuite")
    assert [suite.get(name) for name in ("errors", "skipped")] == ["2", "2"]


@pytest.mark.parametrize(("least", "code"), [("0.5", 0), ("51%", 4), ("0", 0)])
def test_min_coverage(verify, least, code):
    ran = verify(TRUE, f"More is so ({B}).", options=["--min-coverage", least])
    assert (ran.code, "Coverage: 50.0%" in ran.out) == (code, True)
    assert "1 http_error 403: " in ran.out


@pytest.mark.parametrize(("fail_on", "code"), [("dead", 0), ("no_url", 1), ("dead,no_url", 1)])
def test_fail_on_takes_reasons(verify, fail_on, code):
    assert verify(f"{TRUE} Costs fell [7].", options=["--fail-on", fail_on]).code == code


def test_the_console_shows_failures_with_their_claims_and_the_rest_when_asked(verify):
    rows = {"id": "good", "answer": TRUE}, {"id": "bad", "answer": f"More ({B}). {FALSE}"}
    brief, whole = verify(*rows, options=[]).out, verify(*rows, options=["-v"]).out
    assert "FAIL  bad\n      quote_missing" in brief and 'claim: It says "sales fell' in brief
    assert not any(text in brief for text in ("good", B))
    assert all(text in whole for text in ("ok    good", B, "quote_found"))


def test_web_reads_redirects_and_queries_with_no_allowlist(verify, lab):
    lab.page("https://doi.test/1", status=302, headers={"Location": "https://pub.test/v?id=1"})
    lab.page("https://pub.test/v", "<p>Sales rose by 4%.</p>")
    answer = 'It says "sales rose by 4%" (https://doi.test/1).'
    stopped = verify(answer, allowlist=[])
    assert (stopped.code, lab.lookups) == (2, [])
    assert "--web" in stopped.err and "allowlist build --citations" in stopped.err
    ran = verify(answer, allowlist=[], options=["--json", "--web"])
    assert (ran.statuses, lab.requests[-1].target) == (["quote_found"], "/v?id=1")
    assert "allow_cited is on" in ran.err


def test_web_needs_no_config(cli):
    Path("answers.jsonl").write_text('{"answer": "It is so (https://127.0.0.1:1/a)."}\n')
    assert "--web" in cli("verify", "answers.jsonl").err
    ran = cli("verify", "answers.jsonl", "--web", "--json")
    assert ran.outcomes == [("refused", "private_address")]


def test_init_writes_what_web_stands_for(cli):
    assert cli("init", "--web").code == 0
    text = Path("judgefetch.toml").read_text()
    config = tomllib.loads(text)
    assert (config["allow_cited"], config["pdf"]) == (True, True)
    assert config["limits"] == {"max_redirects": 5, "timeout_s": 20}
    assert "mailto:" in text


@pytest.mark.parametrize("flag", ["-o", "--junit", "--html"])
@pytest.mark.parametrize(
    "path",
    [
        "judgefetch.db",
        "judgefetch.db-wal",
        "link",
        "answers.jsonl",
        "allowlist.txt",
        "judgefetch.toml",
    ],
)
def test_no_output_overwrites_an_input_or_the_ledger(verify, cli, flag, path):
    verify(TRUE)
    Path("link").symlink_to("judgefetch.db")
    ran = verify(TRUE, options=[flag, path])
    assert (ran.code, "would overwrite" in ran.err) == (2, True)
    assert (cli("ledger", "check").code, cli("verify", "answers.jsonl").code) == (0, 0)


def test_two_outputs_cannot_share_a_file(verify):
    ran = verify(TRUE, options=["-o", "x", "--junit", "./x"])
    assert (ran.code, "both name it" in ran.err, Path("x").exists()) == (2, True, False)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="this system has no /dev/full")
@pytest.mark.parametrize("flag", ["-o", "--junit"])
def test_a_full_disk_is_named(verify, flag):
    ran = verify(TRUE, options=[flag, "/dev/full"])
    assert (ran.code, "/dev/full: No space left" in ran.err) == (2, True)


def test_an_interrupted_run_leaves_no_report_and_the_old_results(verify, monkeypatch):
    Path("j.xml").write_text("the last run's")
    Path("r.jsonl").write_text("the last run's")
    monkeypatch.setattr(run, "result_of", interrupt)
    assert verify(TRUE, options=["--junit", "j.xml", "-o", "r.jsonl"]).code == 130
    assert not Path("j.xml").exists()
    assert Path("r.jsonl").read_text() == "the last run's"


def test_a_subject_is_erased_whichever_command_named_it(verify, cli):
    verify({"answer": TRUE, "subject": "economics"}, options=["--subject", "ann"])
    verify({"answer": TRUE, "subject_id": "ann"})
    cli("fetch", A, "--subject", "ann")
    assert cli("ledger", "erase", "--subject", "ann", "--json").results[0]["calls"] == 3


def test_one_slow_page_changes_no_other_result(verify, lab):
    flood = "a" + "\u0301\u0316" * 65_000
    lab.page("https://ref.example/flood", f"<p>{flood}</p>")
    rows = [f'It says "{flood} and so on" (https://ref.example/flood).', *[FALSE] * 7]
    assert verify(*rows).statuses[1:] == ["quote_missing"] * 7


def test_a_run_has_few_requests_on_one_host_and_its_queue_is_no_timeout(verify, lab):
    from judgefetch_fixtures import Reply

    under_way, peaks = [], []

    def slow(request):
        under_way.append(1)
        lab.sleep(0.2)
        peaks.append(len(under_way))
        under_way.pop()
        return Reply("Sales rose by 4%.", content_type="text/plain")

    lab.route("https://ref.example/*", slow)
    ran = verify(*(f"Sales rose ({A}{n})." for n in range(40)))
    assert (set(ran.statuses), 1 < max(peaks) <= 6) == ({"fetched"}, True)


def test_junit_holds_no_claim_query_or_fragment(verify, lab):
    lab.page("https://ref.example/gone", status=404)
    answer = "So [x?d=SECRET](https://evil.test/x?d=SECRET), https://ref.example/gone#t=SECRET"
    verify(answer, options=["--junit", "j.xml"])
    assert "dead" in Path("j.xml").read_text() and "SECRET" not in Path("j.xml").read_text()


def test_a_marker_with_no_url_does_not_cover_for_a_false_quote(verify):
    assert verify(f"{FALSE[:-1]} [9].").statuses == ["quote_missing", "unverifiable"]


def test_a_false_quote_counts_where_sources_are_only_listed(verify):
    [result] = verify(
        {"answer": 'Sales rose. It says "sales rose by 9%".', "citations": [A]}
    ).results
    assert [claim["verdict"] for claim in result["claims"]] == ["unchecked", "unsupported"]


def test_a_deep_link_that_leads_to_the_front_page_accuses_nobody(verify, lab):
    lab.page(A, status=301, headers={"Location": "/"})
    lab.page("https://ref.example/", "<p>Welcome to our site.</p>")
    assert verify(TRUE, max_redirects=1).outcomes == [("unverifiable", "soft_404")]


def test_a_full_temporary_folder_is_named_and_costs_no_result(verify, monkeypatch, caplog):
    monkeypatch.setattr(shared.tempfile, "TemporaryFile", partial(Path("/dev/full").open, "r+b"))
    shared._warn_once.cache_clear()
    assert verify(TRUE, FALSE).statuses == ["quote_found", "quote_missing"]
    assert f"{shared.tempfile.gettempdir()}: No space left" in caplog.text


def test_a_shared_redirect_is_judged_by_each_row_s_own_protected_text(verify, lab):
    lab.page(A, status=302, headers={"Location": "/Xq7-merger-friday"})
    lab.page("https://ref.example/Xq7-merger-friday", "<p>Sales rose by 4%.</p>")
    rows = TRUE, {"answer": TRUE, "context": "Xq7-merger-friday"}
    ran = verify(*rows, options=["--json", "--jobs", "1"], max_redirects=1)
    assert ran.outcomes == [("quote_found", None), ("unverifiable", "context_leak")]


@pytest.mark.parametrize("flag", ["-o", "--html", "--junit"])
def test_an_erasure_names_the_files_that_a_run_wrote(verify, cli, flag):
    verify({"answer": TRUE, "subject": "ann"}, options=[flag, "kept"])
    assert str(Path("kept").resolve()) in cli("ledger", "erase", "--subject", "ann", "--json").out


def test_a_resumed_run_says_that_it_stores_an_erased_row_again(verify, cli, monkeypatch):
    rows = {"answer": TRUE, "subject": "ann"}, FALSE
    with monkeypatch.context() as patched:
        patched.setattr(citation_run.Reports, "write", interrupt)
        assert verify(*rows).code == 130
    cli("ledger", "erase", "--subject", "ann")
    assert "was erased since it stopped" in verify(*rows).err
