"""What a model said of each claim reaches the answer's result, and no stale or partial one does."""

import json
import re
from pathlib import Path

import pytest

from model_server import Failure, ModelServer
from scripted_judges import CLAIM, SENTENCE, URL, verdict, verdict_on

CONTRADICTED = verdict_on("contradicted", (URL, SENTENCE))


@pytest.fixture(autouse=True)
def page(lab):
    lab.page(URL, f"<p>{SENTENCE}</p>")


def claim_in(conversation):
    return conversation.prompt.partition("<claim ")[2].partition("</claim")[0]


def test_a_listed_source_gets_the_worst_of_its_sentences(judge, model):
    row = {
        "answer": "Sales rose in May. Sales went bankrupt.",
        "citations": [URL],
    }
    ran = judge(lambda c: CONTRADICTED if "bankrupt" in claim_in(c) else verdict(), row)
    assert [claim["verdict"] for claim in ran.results[0]["claims"]] == ["supported", "contradicted"]
    assert (ran.code, ran.statuses, len(model.conversations)) == (1, ["unsupported"], 2)


def test_a_heading_is_not_put_to_the_model(judge, model, lab):
    lab.page(f"{URL}/report", f"<p>{SENTENCE}</p>")
    ran = judge(lambda _: verdict(), f"## [May report]({URL}/report)\n\n{CLAIM}")
    assert (ran.code, ran.statuses, len(model.conversations)) == (0, ["fetched", "supported"], 1)


def test_an_invented_marker_does_not_take_a_claim_out_of_the_score(judge):
    row = {"answer": "The moon is cheese [1][7].", "citations": [URL]}
    assert judge(lambda _: verdict_on("unsupported"), row).results[0]["score"] == 0


@pytest.mark.parametrize("wording", ["4%", "by 4%", "in"])
def test_another_number_does_not_account_for_a_figure(judge, wording):
    reply = verdict_on("supported", (URL, SENTENCE), figures={"40%": wording})
    ran = judge(lambda _: reply, f"Sales rose by 40% ({URL}).")
    assert ran.outcomes == [("undecided", "figure_not_found")]


def test_claims_that_a_bad_key_was_denied_are_judged_when_the_run_resumes(judge):
    rows, options = [CLAIM] * 12, ["--jobs", "1"]
    assert judge(lambda _: Failure(403), *rows, options=options).code == 4
    assert judge(lambda _: verdict(), *rows, options=options).statuses == ["supported"] * 12


def test_another_port_s_verdict_is_not_reused(judge):
    judge(lambda _: verdict(), CLAIM)
    with ModelServer() as other:
        other.script = lambda _: CONTRADICTED
        options = ["--reuse", "--base-url", other.env["OPENAI_BASE_URL"]]
        assert judge(None, CLAIM, options=options).statuses == ["unsupported"]


def test_a_trial_of_a_few_rows_leaves_an_unfinished_run_to_resume(judge, model):
    rows = [CLAIM, f"Odd sales rose ({URL})."]
    judge(lambda c: Failure(400) if "Odd" in claim_in(c) else verdict(), *rows)
    judge(lambda _: verdict(), *rows, options=["--limit", "1"])
    model.conversations.clear()
    assert (judge(lambda _: verdict(), *rows).code, len(model.conversations)) == (0, 1)


def test_the_page_of_an_unfinished_run_says_so(judge):
    judge(lambda _: Failure(400), CLAIM, options=["--html", "r.html"])
    assert "the run could not finish" in Path("r.html").read_text()


def test_a_row_with_chunks_is_judged_with_no_config_or_network(cli, model, lab):
    row = {"response": "Sales rose in May [2].", "retrieved_contexts": ["Rain fell.", SENTENCE]}
    Path("rows.jsonl").write_text(json.dumps(row))

    def script(conversation):
        [label] = re.findall(r'<chunk id="\w+" label="(.*)">', conversation.prompt)
        return verdict(url=label)

    model.script = script
    ran = cli("judge", "rows.jsonl", "--json", "--model", "claude-test")
    assert (ran.code, ran.statuses, ran.results[0]["score"]) == (0, ["supported"], 1)
    assert (ran.citations[0].get("url"), lab.requests) == (None, [])


def test_a_live_model_reads_the_same_recorded_pass_as_the_quote_check(verify, judge, cli, lab):
    row = {"id": "a", "answer": f"{CLAIM} Sales rose against all forecasts ({URL})."}
    verify(row)
    lab.page(URL, "<p>The sales report for May has been withdrawn, with its forecasts.</p>")
    verify(row)
    cli("ledger", "export", "-o", "tape")
    assert (
        judge(lambda _: verdict(), row, options=["--replay", "tape"]).statuses == ["supported"] * 2
    )
