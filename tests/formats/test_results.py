"""Results files that each release wrote for the same six answers."""

import json
from pathlib import Path

import pytest

from adapter_kit import command
from scripted_judges import verdict

HERE = Path(__file__).parent
FIRST = HERE / "results_1" / "verify.jsonl"
FIRST_JUDGED = HERE / "judge_1" / "gpt-test" / "results.jsonl"
OVERLAP = HERE / "results_2" / "verify.jsonl"
JUDGED = HERE / "results_2" / "judge.jsonl"
ANSWERS = HERE / "results_2" / "answers.jsonl"


def compared(before, after):
    status, out, _ = command("compare", str(before), str(after), "--json")
    assert status == 0
    return json.loads(out)["suites"][0]


@pytest.fixture
def pages(lab):
    lab.page("https://ref.example/a", "<p>Sales rose in May by 4% against all forecasts.</p>")
    lab.page("https://ref.example/gone", status=404)
    lab.page("https://ref.example/closed", status=403)
    lab.write_config(".", timeout_s=60.0)


@pytest.mark.parametrize(
    ("path", "not_failed"),
    [(FIRST, 4 / 6), (FIRST_JUDGED, 1 / 2), (OVERLAP, 4 / 6), (JUDGED, 3 / 6)],
)
def test_each_compares_with_itself(path, not_failed):
    assert compared(path, path)["before"] == pytest.approx(not_failed)


@pytest.mark.parametrize("path", [OVERLAP, JUDGED])
def test_an_old_score_is_worked_out_over_all_claims(path):
    suite = compared(path, path)
    assert suite["score"]["before"] == pytest.approx(2 / 7)
    # The claim on a 403 may hold. The one on a 404 was `unchecked` too, and may not.
    assert suite["score_ceiling"]["before"] == pytest.approx(3 / 7)


@pytest.mark.parametrize("path", [FIRST, OVERLAP])
def test_an_old_run_and_a_new_one_have_the_same_faults(path, pages):
    command("verify", str(ANSWERS), "-o", "new.jsonl")
    for files in ((path, "new.jsonl"), ("new.jsonl", path), (path, FIRST), (OVERLAP, path)):
        suite = compared(*files)
        assert (suite["answers"], suite["change"]) == (6, 0)
    assert compared(path, "new.jsonl")["score"] is None


def test_an_old_models_score_is_compared_with_a_new_one(pages, model):
    def script(conversation):
        return verdict("unsupported", evidence="") if "tunnel" in conversation.prompt else verdict()

    model.script = script
    command("judge", str(ANSWERS), "--model", "gpt-test", "-o", "new.jsonl")
    assert compared(JUDGED, "new.jsonl")["score"]["change"] == 0
    assert compared(OVERLAP, "new.jsonl")["score"] is None
