"""Runs of `judge` that each release recorded, with tool turns, retries and a last turn."""

import json
from pathlib import Path

import pytest

from adapter_kit import command
from scripted_judges import honest

FROZEN = Path(__file__).with_name("judge_1")
KEPT = ("url", "status", "reason", "claim", "evidence", "explanation", "checks")
SECOND = FROZEN.with_name("judge_2")
of_the_first = pytest.mark.parametrize("name", ["claude-test", "gpt-test"])
of_the_second = pytest.mark.parametrize("name", ["claude-test", "gpt-6-sol"])


def replay(name, *options, folder=FROZEN):
    answers, cassette = str(folder / "answers.jsonl"), str(folder / name / "cassette")
    return command("judge", answers, "--json", "--model", name, "--replay", cassette, *options)


def citations(lines):
    found = (each for line in lines.splitlines() for each in json.loads(line)["citations"])
    return [{key: citation.get(key) for key in KEPT} for citation in found]


@of_the_second
def test_the_recorded_turns_give_the_recorded_results(name):
    status, out, _ = replay(name, "--replay-model", folder=SECOND)
    replayed, recorded = citations(out), citations((SECOND / name / "results.jsonl").read_text())
    del replayed[2]["evidence"], recorded[2]["evidence"]  # That release gave it another page's.
    assert (status, replayed) == (1, recorded)


@of_the_second
def test_the_recorded_turns_do_not_answer_another_request(name):
    status, out, _ = replay(name, "--replay-model", "--max-tokens", "99", folder=SECOND)
    assert (status, {each["reason"] for each in citations(out)}) == (4, {"not_recorded"})


@of_the_first
def test_turns_under_another_prompt_are_not_recorded_with_that_cause(name):
    status, out, _ = replay(name, "--replay-model")
    assert (status, {each["reason"] for each in citations(out)}) == (4, {"not_recorded"})
    assert "judgefetch's prompt" in json.loads(out.splitlines()[0])["citations"][0]["hint"]


@of_the_first
def test_a_live_model_reads_the_recorded_pages(name, model):
    model.script = honest
    retry = json.loads(replay(name)[1].splitlines()[0])
    assert retry["citations"][0]["status"] == "supported"
    assert retry["claims"][1]["verdict"] == "supported"
    assert "<fetched " in model.conversations[0].prompt


@of_the_first
def test_a_claim_that_is_now_split_differently_gets_its_row_s_recorded_pages(name):
    row = json.loads((FROZEN / "answers.jsonl").read_text().splitlines()[0])
    Path("new.jsonl").write_text(json.dumps(row | {"answer": f"And: {row['answer']}"}))
    cassette = str(FROZEN / name / "cassette")
    status, out, _ = command("verify", "new.jsonl", "--json", "--replay", cassette)
    assert (status, citations(out)[0]["status"]) == (0, "fetched")
