import json
from pathlib import Path

import pytest


def results(name, *passes, cassette=None):
    """Of 200 answers, the first so many pass."""
    rows = [
        {"id": n, "pass": number, "passed": n < passed, "cassette": cassette}
        for number, passed in enumerate(passes, 1)
        for n in range(200)
    ]
    Path(name).write_text("".join(f"{json.dumps(row)}\n" for row in rows))
    return name


def test_157_against_145_on_one_pass_is_noise(cli):
    ran = cli("compare", results("a", 157), results("b", 145))
    assert "78.5% to 72.5% of 200 answers, -6.0 points; standard error 4.3, band not" in ran.out
    assert (ran.code, ran.out.splitlines()[-1].split(":")[0]) == (0, "noise")


@pytest.mark.parametrize(
    ("live", "replay", "cassette", "diagnosis"),
    [
        ((156, 157, 158), 157, "one", "noise"),
        ((130, 145, 160), 157, "one", "noise"),
        ((144, 145, 146), 157, "one", "world"),
        ((144, 145, 146), 145, "one", "your_change"),
        ((130, 145, 160), 145, "one", "your_change"),
        ((152, 153, 154), 154, "one", "your_change"),
        ((156, 157, 158), 145, "one", "fixtures"),
        ((156, 157, 158), 157, "two", "fixtures"),
        ((180, 181, 182), 181, "one", "improved"),
    ],
)
def test_two_suites_say_whose_doing_it_is(cli, live, replay, cassette, diagnosis):
    files = results("a", 156, 157, 158), results("b", *live)
    files += results("c", 157, cassette="one"), results("d", replay, cassette=cassette)
    ran = cli("compare", *files, "--json")
    [said] = ran.results
    assert (said["diagnosis"], ran.code) == (diagnosis, diagnosis not in ("noise", "improved"))
    assert said["suites"][0]["band"] == pytest.approx((live[2] - live[0]) / 200)


def test_runs_joined_in_one_file_are_not_more_answers(cli):
    for name, passed in (("a", 157), ("b", 145)):
        Path(name).write_text(Path(results(name, passed)).read_text() * 3)
    [said] = cli("compare", "a", "b", "--json").results
    assert (said["diagnosis"], said["suites"][0]["answers"]) == ("noise", 200)


def test_two_answers_that_both_flip_prove_nothing(cli):
    for name, passed in (("a", True), ("b", False)):
        Path(name).write_text(json.dumps([{"id": id, "passed": passed} for id in (1, 2)]))
    assert cli("compare", "a", "b", "--json").results[0]["diagnosis"] == "noise"


def test_it_reads_what_verify_writes(cli, verify, lab):
    rows = ["See https://ref.example/a"] * 10
    for name, status in (("before.jsonl", 200), ("after.jsonl", 404)):
        lab.page("https://ref.example/a", "Hello there.", status=status)
        verify(*rows, options=["-o", name])
    [said] = cli("compare", "before.jsonl", "after.jsonl", "--json").results
    assert (said["diagnosis"], said["suites"][0]["change"]) == ("unexplained", -1)


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ('{"id": 1, "passed": true, "cassette": "x"}', "compare live with live"),
        ('{"id": "other", "passed": true}', "no id in common"),
        ('{"id": 1, "passed": true}\n{"id": 2, "answer": "a"}', "line 2: not a result"),
        ('{"id": 1, "passed": true}\n{"id": 2, "pas', "line 2: not JSON"),
        ("", "no results"),
        ('{"id": 1, "passed": true}\n{"id": 2, "pass": 2, "passed": true}', "a pass is cut short"),
        ('{"id": 1, "passed": false, "citations": [{"reason": "model_error"}]}', "not finished"),
    ],
)
def test_results_that_cannot_be_compared(cli, second, said):
    Path("b.jsonl").write_text(second)
    ran = cli("compare", results("a", 157), "b.jsonl")
    assert (ran.code, said in ran.err) == (2, True)
