"""Runs of `judge` that the first release recorded, with tool turns, retries and a last turn."""

import json
from pathlib import Path

import pytest

from adapter_kit import command
from scripted_judges import honest

FROZEN = Path(__file__).with_name("judge_1")
KEPT = ("url", "status", "reason", "claim", "evidence", "explanation", "checks")
pytestmark = pytest.mark.parametrize("name", ["claude-test", "gpt-test"])


def replay(name, *options):
    answers, cassette = str(FROZEN / "answers.jsonl"), str(FROZEN / name / "cassette")
    return command("judge", answers, "--json", "--model", name, "--replay", cassette, *options)


def citations(lines):
    found = (each for line in lines.splitlines() for each in json.loads(line)["citations"])
    return [{key: citation.get(key) for key in KEPT} for citation in found]


def test_the_recorded_turns_give_the_recorded_results(name):
    status, out, _ = replay(name, "--replay-model")
    assert citations(out) == citations((FROZEN / name / "results.jsonl").read_text())
    assert status == 1


def test_the_recorded_turns_do_not_answer_another_request(name):
    status, out, _ = replay(name, "--replay-model", "--max-tokens", "99")
    assert (status, {each["reason"] for each in citations(out)}) == (4, {"not_recorded"})


def test_a_live_model_reads_the_recorded_pages(name, model):
    model.script = honest
    retry = json.loads(replay(name)[1].splitlines()[0])
    assert retry["citations"][0]["status"] == "supported"
    assert [claim["verdict"] for claim in retry["claims"]] == ["supported"] * 2  # One is uncited.
    assert "<fetched " in model.conversations[0].prompt  # Only recorded turns need the old prompt.


def test_a_claim_that_is_now_split_differently_gets_its_row_s_recorded_pages(name):
    row = json.loads((FROZEN / "answers.jsonl").read_text().splitlines()[0])
    Path("new.jsonl").write_text(json.dumps(row | {"answer": f"And: {row['answer']}"}))
    cassette = str(FROZEN / name / "cassette")
    status, out, _ = command("verify", "new.jsonl", "--json", "--replay", cassette)
    assert (status, citations(out)[0]["status"]) == (0, "fetched")
