"""What a run of `judge` costs: estimating it, limiting it, and not paying twice."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from judgefetch._citations.checkers.llm.spending import estimate
from model_server import Failure
from postgres_server import on_both
from scripted_judges import CLAIM, SENTENCE, URL, honest, in_turn, verdict, verdict_on

ROWS = [{"id": name, "answer": f"Fact {name}: sales rose ({URL})."} for name in "ABCDEF"]
AT_ONCE = in_turn(verdict())


@pytest.fixture(autouse=True)
def page(lab, model):
    lab.page(URL, f"<p>{SENTENCE}</p>")
    model.usage = lambda body: (600, 100)


def test_the_totals_are_what_the_provider_reported(judge):
    assert "Tokens: 7,200 in, 1,200 out. Requests: 12." in judge(honest, *ROWS).err


def test_a_dry_run_needs_no_key_and_leaves_nothing_that_a_real_run_would_use(
    judge, cli, model, monkeypatch
):
    Path("r.jsonl").write_text("earlier results")
    with monkeypatch.context() as patch:
        patch.delenv("ANTHROPIC_API_KEY")
        patch.delenv("ANTHROPIC_BASE_URL")
        dry = judge(None, *ROWS, name="claude-test", options=["--dry-run", "-o", "r.jsonl"])
        said = cli("judge", "answers.jsonl", "--model", "claude-test", "--dry-run").out
    [guess] = dry.results
    assert (dry.code, guess["requests"], model.conversations) == (0, 6, [])
    assert f"{guess['input_tokens']:,} in" in said and "passed" not in said
    assert Path("r.jsonl").read_text() == "earlier results"
    assert judge(AT_ONCE, *ROWS, name="claude-test").statuses == ["supported"] * 6
    assert guess["input_tokens"] == sum(estimate(c.body).input for c in model.conversations)


@pytest.mark.parametrize("jobs", [1, 8])
@on_both
def test_a_run_that_reaches_its_limit_is_unfinished_and_resumes(judge, cli, model, jobs):
    options = ["--jobs", jobs, "--fail-on", "none"]
    ran = judge(AT_ONCE, *ROWS, options=[*options, "--max-total-tokens", 1700])
    assert (ran.code, len(model.conversations)) == (4, 2)
    assert ran.outcomes.count(("undecided", "over_token_budget")) == 4
    assert sum(result["passed"] for result in ran.results) == 2
    resumed = judge(AT_ONCE, *ROWS, options=options)
    assert (resumed.code, resumed.statuses, len(model.conversations)) == (0, ["supported"] * 6, 6)
    cli("ledger", "export", "-o", "tape")
    replay = judge(None, *ROWS, options=["--replay", "tape", "--replay-model"])
    assert replay.statuses == ["supported"] * 6


def test_the_limit_holds_for_a_server_that_reports_no_tokens(judge, model):
    model.usage = lambda body: (0, 0)
    ran = judge(AT_ONCE, *ROWS, options=["--max-total-tokens", 1700])
    assert (ran.code, len(model.conversations), "are estimated" in ran.err) == (4, 2, True)


@pytest.mark.parametrize("name", ["claude-test", "gpt-test"])
@on_both
def test_reuse_asks_only_about_new_claims_and_its_run_replays(judge, cli, model, name):
    first = judge(honest, CLAIM, name=name)
    model.conversations.clear()
    rows = {"id": "next", "answer": f"It was spring.\n\n{CLAIM}"}, ROWS[0]
    guess = judge(None, *rows, name=name, options=["--reuse", "--dry-run"]).results[0]
    assert (guess["requests"], guess["reused"]) == (1, 1)
    ran = judge(honest, *rows, name=name, options=["--reuse"])
    assert (ran.statuses, len(model.conversations)) == (["supported"] * 2, 2)
    assert ran.citations[0]["evidence"] == first.citations[0]["evidence"]
    assert "Tokens: 1,200 in" in ran.err and "reused from the ledger: 1." in ran.err
    assert cli("ledger", "check").code == cli("show", first.citations[0]["judge_call_id"]).code == 0
    cli("ledger", "export", "-o", "tape")
    replay = judge(None, *rows, name=name, options=["--replay", "tape", "--replay-model"])
    assert replay.statuses == ["supported"] * 2


@pytest.mark.parametrize(
    "change", ["none", "flag", "model", "rubric", "mode", "claim", "subject", "page", "erased"]
)
def test_a_verdict_is_reused_only_if_nothing_has_changed(judge, cli, model, lab, change):
    row = {"id": "old", "answer": CLAIM}
    judge(AT_ONCE, row)
    judge(AT_ONCE, row | {"id": "copy"}, options=["--reuse"])
    Path("rubric.txt").write_text("Be strict.")
    options = {
        "model": ["--model", "gpt-other"],
        "rubric": ["--rubric", "rubric.txt"],
        "mode": ["--mode", "observe"],
        "subject": ["--subject", "another"],
    }.get(change, [])
    if change == "claim":
        row["answer"] = CLAIM.replace("up", "down")
    elif change == "page":
        lab.page(URL, f"<p>{SENTENCE} That was later corrected.</p>")
    elif change == "erased":
        assert cli("ledger", "erase", "--case", "old").code == 0
        assert judge(None, row, options=["--reuse", "--dry-run"]).results[0]["reused"] == 0
    ran = judge(AT_ONCE, row, options=options + ["--reuse"] * (change != "flag"))
    assert (ran.statuses, len(model.conversations)) == (["supported"], 1 if change == "none" else 2)


@pytest.mark.parametrize("script", [in_turn("Hm."), lambda c: Failure(403)])
def test_only_a_verdict_is_reused(judge, script):
    judge(script, CLAIM, options=["--max-turns", 1])
    assert judge(AT_ONCE, CLAIM, options=["--reuse", "--max-turns", 1]).statuses == ["supported"]


def test_a_turn_is_not_reused_once_the_page_that_it_read_has_changed(judge, lab):
    filler, far = (
        "<p>Sales were up in May, they said.</p>" * 200,
        "The board met on a wet afternoon.",
    )
    lab.page(URL, f"<p>{SENTENCE}</p>{filler}<p>{far}</p>{filler}")
    both = verdict_on("supported", (URL, SENTENCE), (URL, far))
    script = in_turn({"url": URL}, both, verdict("unsupported", evidence=""))
    assert judge(script, CLAIM).statuses == ["supported"]
    lab.page(URL, f"<p>{SENTENCE}</p>{filler}<p>The board sat on a dry afternoon.</p>{filler}")
    ran = judge(script, CLAIM, options=["--reuse"])
    assert (ran.statuses, "Requests: 2." in ran.err) == (["unsupported"], True)


def test_the_text_around_a_claim_matters_to_a_replay_and_not_to_reuse(judge, cli, model):
    row = {"id": "a", "answer": CLAIM, "question": "How were sales?"}
    judge(AT_ONCE, row)
    cli("ledger", "export", "-o", "tape")
    row |= {"question": "And in May?", "context": "Sales were up."}
    ran = judge(AT_ONCE, row, options=["--reuse", "--max-tokens", 99])
    assert (ran.statuses, len(model.conversations)) == (["supported"], 1)
    replay = judge(None, row, options=["--replay", "tape", "--replay-model"])
    assert replay.outcomes == [("undecided", "not_recorded")]


def test_a_verdict_that_a_resumed_run_finished_is_reused_whole(judge, model):
    assert judge(lambda c: Failure(400) if c.results else honest(c), CLAIM).code == 4
    assert judge(honest, CLAIM).statuses == ["supported"]
    model.conversations.clear()
    ran = judge(honest, CLAIM, options=["--reuse"])
    assert (ran.statuses, model.conversations) == (["supported"], [])


def test_erasure_takes_the_hash_of_the_request(judge, cli):
    judge(AT_ONCE, {"id": "a", "answer": CLAIM})
    with closing(sqlite3.connect("judgefetch.db")) as db:
        [(hashes,)] = db.execute("SELECT evidence FROM records WHERE kind = 'verdict'")
    key = json.loads(hashes)["key"].encode()
    assert cli("ledger", "erase", "--case", "a").code == 0
    assert not any(key in file.read_bytes() for file in Path().glob("judgefetch.db*"))
