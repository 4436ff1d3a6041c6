"""Resuming and replaying."""

import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from model_server import Failure
from scripted_judges import CLAIM, SENTENCE, URL, honest, in_turn, verdict

ROWS = [{"id": f"q{n}", "answer": f"Fact {'ABC'[n]}: sales rose ({URL})."} for n in range(3)]
COMMAND = [
    "judge",
    "answers.jsonl",
    "--json",
    "--model",
    "gpt-test",
    "--checker",
    "none",
    "--jobs",
    "1",
    "-o",
    "r.jsonl",
]


@pytest.fixture(autouse=True)
def page(lab):
    lab.page(URL, f"<p>{SENTENCE}</p>")


def test_a_killed_run_resumes_and_pays_for_no_turn_twice(cli, write, model):
    reached, killed = threading.Event(), threading.Event()

    def stalls(conversation):
        if len(model.conversations) == 4:  # the second turn of the second claim
            reached.set()
            killed.wait(120)
        return honest(conversation)

    write(ROWS)
    model.script = stalls
    command = [sys.executable, "-m", "judgefetch", *COMMAND]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        try:
            assert reached.wait(120)
            assert "the same run is under way" in cli(*COMMAND).err
        finally:
            process.kill()
    killed.set()
    with Path("r.jsonl").open("a") as results:
        results.write('{"id": "q1", "pa')
    ran = cli(*COMMAND)
    assert (ran.code, ran.statuses, "resuming" in ran.err) == (0, ["supported"] * 3, True)
    assert len(model.conversations) == 6 + 1  # The turn that never came is asked for again.
    assert Path("r.jsonl").read_text() == ran.out
    assert list(Path().glob("*.run-*")) == []


@pytest.mark.slow
def test_one_ctrl_c_says_what_it_waits_for_and_a_second_ends_the_process(write, model):
    reached = threading.Event()
    ended = threading.Event()
    model.script = lambda _: reached.set() or (ended.wait(120) and "")
    write(ROWS)
    command = [sys.executable, "-m", "judgefetch", *COMMAND]
    # A test runner in the background may ignore the signal, which its children would inherit.
    inherited = signal.signal(signal.SIGINT, signal.default_int_handler)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert reached.wait(120)
            process.send_signal(signal.SIGINT)
            assert "Ctrl-C again" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert (process.wait(30), process.stderr.read()) == (130, "")
        finally:
            signal.signal(signal.SIGINT, inherited)
            process.kill()
            ended.set()


@pytest.mark.parametrize(
    ("first_row", "options", "turns"),
    [
        (ROWS[0], [], 2),
        ({"id": "q0", "answer": f"Other sales rose ({URL})."}, [], 4),
        (ROWS[0], ["--model", "gpt-other"], 6),
        (ROWS[0], ["--restart"], 6),
    ],
)
def test_only_what_is_unchanged_is_resumed(judge, model, first_row, options, turns):
    assert judge(lambda c: Failure(400) if "Fact C" in c.prompt else honest(c), *ROWS).code == 4
    model.conversations.clear()
    ran = judge(honest, first_row, *ROWS[1:], options=options)
    assert (ran.statuses, len(model.conversations)) == (["supported"] * 3, turns)


def test_erasure_reaches_an_unfinished_run_and_its_row_is_run_again(judge, cli, model, lab):
    private = "Ms Quillfeather was treated in May"
    lab.page(f"{URL}/private", f"<p>{private}</p>")
    rows = [{"id": "q0", "answer": f"She was treated ({URL}/private)."}, *ROWS[1:]]
    first = in_turn({"url": f"{URL}/private"}, verdict(url=f"{URL}/private", evidence=private))

    def script(conversation):
        return (first if "treated" in conversation.prompt else honest)(conversation)

    def files_with_it():
        return [p for p in Path().glob("judgefetch.db*") if b"Quillfeather" in p.read_bytes()]

    assert judge(lambda c: Failure(400) if "Fact C" in c.prompt else script(c), *rows).code == 4
    assert files_with_it() and list(Path().glob("*.run-*"))
    assert cli("ledger", "erase", "--case", "q0").code == 0
    assert (files_with_it(), cli("ledger", "check").code) == ([], 0)
    model.conversations.clear()
    assert judge(script, *rows).statuses == ["supported"] * 3
    assert len(model.conversations) == 4  # q0 and q2


def test_a_replay_freezes_the_pages(verify, cli, lab):
    exact = "https://ref.example/view?id=7"
    urls = [URL, "https://ref.example/gone", f"{URL}x?id=7", exact, "https://other.example/"]
    rows = [f'It says "sales rose in May" ({url}).' for url in urls]
    live = verify(*rows, allowlist=["ref.example", exact])
    assert live.statuses == ["quote_found", "dead", "unverifiable", "dead", "refused"]
    assert cli("ledger", "export", "-o", "tape").code == 0
    lab.requests.clear()
    replay = verify(*rows, options=["--json", "--replay", "tape"])
    assert (replay.outcomes, lab.requests) == (live.outcomes, [])
    assert replay.results[0]["cassette"] and not live.results[0]["cassette"]

    changed = verify(CLAIM, options=["--json", "--replay", "tape"])
    assert (changed.code, changed.outcomes) == (4, [("unverifiable", "not_recorded")])
    assert changed.results[0]["passed"] is False


@pytest.mark.parametrize("name", ["claude-test", "gpt-test"])
def test_a_replay_of_the_models_turns_is_for_the_same_requests_only(judge, cli, model, name):
    script = in_turn(verdict(), {"url": URL}, verdict())
    live = judge(script, *ROWS, name=name)
    cli("ledger", "export", "-o", "tape")
    model.conversations.clear()
    options = ["--replay", "tape", "--replay-model"]
    replay = judge(script, *ROWS, name=name, options=options)
    assert [c["checks"] for c in replay.citations] == [c["checks"] for c in live.citations]
    assert (replay.code, replay.statuses) == (0, ["supported"] * 3)
    Path("rubric.txt").write_text("Be strict.")
    changed = judge(script, *ROWS, name=name, options=[*options, "--rubric", "rubric.txt"])
    assert (changed.code, changed.outcomes) == (4, [("undecided", "not_recorded")] * 3)
    assert model.conversations == []


def test_a_new_model_reads_frozen_pages_under_a_judges_limits(verify, judge, cli, model, lab):
    lab.page(URL, f"{SENTENCE} {'Nothing much happened. ' * 200}")
    row = f"Sales rose ({URL}, https://ref.example/gone)."
    verify(row)
    cli("ledger", "export", "-o", "tape")
    lab.requests.clear()
    script = in_turn({"url": URL}, {"url": URL, "find": "Sales rose"}, verdict())
    ran = judge(script, row, options=["--replay", "tape"], max_text_bytes=2000)
    assert (ran.statuses, lab.requests) == (["supported", "dead"], [])
    assert model.conversations[-1].results[0].text.startswith("body_too_large")
    opening = cli("show", ran.citations[0]["judge_call_id"], "--json").results[0]
    assert opening["facts"]["max_text_bytes"] == 2000
    assert opening["evidence"]["citations"] == f'["{URL}"]'
