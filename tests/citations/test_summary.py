"""A run as one object: its figures, its groups, and its agreement with the user's labels."""

import json
from pathlib import Path
from random import Random

import pytest

from judgefetch import InputError
from judgefetch._citations import reasons
from judgefetch._citations.checkers.llm.checks import Cause
from judgefetch._citations.model import Label
from judgefetch._citations.report.intervals import share_interval
from judgefetch._citations.report.remedies import EXPLANATIONS, UNREAD
from judgefetch._text.page import Flag
from judgefetch.judge import summarize
from judgefetch.judge import verify as verify_rows
from made_results import citation, claim, result, scored

A, GONE, CLOSED = (f"https://ref.example/{name}" for name in ("a", "gone", "closed"))
PASSES = f"Sales rose by 4% ({A})."
FAILS = f"Costs fell by 2% ({GONE})."
UNSURE = f"Rents held at 3% ({CLOSED})."


@pytest.fixture
def run(verify, lab, checker):
    lab.page(A, "<p>Sales rose by 4%.</p>")
    lab.page(GONE, status=404)
    lab.page(CLOSED, status=403)

    def run(rows, *options):
        ran = verify(*rows, options=["--summary", "summary.json", *options])
        written = Path("summary.json")
        return ran, json.loads(written.read_text()) if written.exists() else None

    return run


def test_the_summary_has_the_runs_figures(run):
    ran, summary = run([PASSES, PASSES, FAILS, UNSURE])
    assert (ran.code, summary["exit"]) == (1, 1)
    assert summary["answers"] == {"failed": 1, "unsure": 1, "passed": 2}
    claims = {name: count for name, count in summary["claims"].items() if count}
    assert claims == {"supported": 2, "unsupported": 1, "unchecked": 1}
    names = "score", "score_ceiling", "precision", "coverage", "tokens", "groups", "agreement"
    assert [summary[name] for name in names] == [0.5, 0.75, 1, 0.75, None, {}, None]
    low, high = summary["score_interval"]
    assert 0.02 < low < 0.2 and 0.8 < high < 0.98


@pytest.mark.parametrize(("least", "code"), [(0.5, 0), (0.7, 4), (0.9, 1)])
def test_python_gets_the_same_object_and_gates(run, lab, least, code):
    answers = [PASSES, PASSES, UNSURE, "The founder moved to Peru."]
    rows = [{"answer": each, "topic": n % 2, "ok": n < 2} for n, each in enumerate(answers)]
    ran, written = run(rows, "--min-score", least, "--group-by", "topic", "--label-field", "ok")
    for given in (rows, "answers.jsonl"):
        results = verify_rows(given, lab.fetcher(timeout_s=60), group_by="topic", label_field="ok")
        summary = summarize(results, min_score=least)
        assert (summary.exit, ran.code, summary.as_dict()) == (code, code, written)


@pytest.mark.parametrize(("empty", "code"), [(2, 0), (3, 4)])
def test_answers_with_no_claim_are_counted_and_cannot_carry_min_score(run, empty, code):
    rows = [PASSES, PASSES, "", "Could you clarify?", "Hello!"][: 2 + empty]
    ran, summary = run(rows, "--min-score", "0.9")
    assert (ran.code, summary["score"], summary["without_claims"]) == (code, 1, empty)
    assert f"Answers with no claim, which no score counts: {empty}." in ran.out
    assert ("3 of 5 answers have no claim" in ran.out) == bool(code)


def test_a_gate_from_python_must_be_a_share_and_no_results_do_not_pass():
    with pytest.raises(InputError, match="min_score"):
        summarize([], min_score=80)
    assert summarize([]).exit == 4


def test_tokens_and_retracted_papers_are_counted():
    cited = [citation(flags=["retracted"]), citation()]
    one = result(claim("supported"), citations=cited, tokens={"input": 10, "output": 0})
    summary = summarize([one, one])
    assert (summary.retracted, summary.tokens) == (2, {"input": 20, "output": 0})


def test_a_summary_may_not_overwrite_the_input_and_a_stale_one_goes(run, cli):
    run([PASSES])
    assert cli("verify", "answers.jsonl", "--summary", "answers.jsonl").code == 2
    assert cli("verify", "answers.jsonl", "--summary", "x", "-o", "x").code == 2
    ran = cli(
        "verify", "answers.jsonl", "--summary", "summary.json", "--checker=none", "--min-score=1"
    )
    assert (ran.code, Path("summary.json").exists()) == (2, False)


def test_groups_are_in_the_rows_the_summary_and_the_terminal(run):
    rows = [
        {"answer": PASSES, "Topic": "law", "meta": {"level": 1}},
        {"answer": FAILS, "Topic": " tax\x1b ", "meta": {"level": 1.0}},
        {"answer": UNSURE, "Topic": "LAW", "meta": {"level": "NaN"}},
        {"Topic": "law", "meta": {"level": "1"}},
    ]
    ran, summary = run(rows, "--group-by", "topic", "--group-by", "meta.level", "-o", "out")
    first = json.loads(Path("out").read_text().splitlines()[0])
    assert first["groups"] == {"topic": "law", "meta.level": "1"}
    law = summary["groups"]["topic"]["law"]
    assert law["answers"] == {"failed": 0, "unsure": 2, "passed": 1}
    assert (law["score"], law["score_ceiling"], law["coverage"]) == (0.5, 1, 0.5)
    assert list(summary["groups"]["meta.level"]) == ["(none)", "1"]
    assert ran.out.split("By topic")[1].splitlines()[1].split()[:5] == ["tax\\x1b", *"100", "0%"]


@pytest.mark.parametrize(
    ("rows", "options", "said"),
    [
        ([{"topic": "a"}], ["--group-by", "topik"], "no row has the field topik"),
        ([{"n": n} for n in range(1001)], ["--group-by", "n"], "over 1,000 values"),
        ([{"ok": ""}], ["--label-field", "ok"], "no row has a label in ok"),
        ([{"ok": 1}, {"ok": 4, "id": "q"}], ["--label-field", "ok"], "answer q: ok is '4'"),
        ([{"ok": ["good"]}], ["--label-field", "ok"], "has no claim"),
    ],
)
def test_a_bad_field_stops_the_run_before_it_starts(run, checker, rows, options, said):
    ran, _ = run([row | {"answer": PASSES} for row in rows], *options)
    assert (ran.code, said in ran.err, checker.batches) == (2, True, [])


@pytest.mark.parametrize(
    ("field", "label", "values"),
    [
        (
            "ok",
            "good",
            [True, 1, 1.0, "1,0", "TRUE", " Yes", "y", "Pass", "good.", "👍", "Complete"],
        ),
        ("ok", "bad", [False, 0, 0.0, -1, "False", "no", "FAIL", "Not supported", "Partial", "👎"]),
        ("ok", None, [None, "", "N/A", "nan", "-", "unsure"]),
        ("is_hallucinated", "bad", [True, "yes", 1, "bad"]),
        ("is_hallucinated", "good", [False, "no", 0, "good"]),
    ],
)
def test_labels_in_their_usual_spellings(field, label, values):
    rows = [{"answer": "So.", field: value} for value in ["good", *values]]
    labels = [each.label for each in verify_rows(rows, label_field=field)]
    assert labels[1:] == [label] * len(values)


@pytest.mark.parametrize(
    ("label", "fields"),
    [
        ("bad", "ungrounded inaccurate invalid rejected is_fabricated not_grounded flagged"),
        ("bad", "has_issues isWrong HASERRORS thumbs_down hallucinated_or_not review.error_flag"),
        ("good", "grounded no_hallucination error_free pass_fail hallucination_check_passed"),
        ("good", "label not_flagged correct_or_not correct_yes_no human_flag thumbs_up errors.ok"),
    ],
)
def test_a_fields_name_says_what_true_means(label, fields):
    for field in fields.split():
        [result] = verify_rows([{"answer": "So.", field: True}], label_field=field)
        assert (field, result.label) == (field, label)


def test_agreement_on_answers(run):
    counts = {
        (PASSES, "good"): 20,
        (FAILS, "good"): 5,
        (PASSES, "bad"): 10,
        (FAILS, "bad"): 15,
        (UNSURE, "good"): 25,
        (FAILS, ""): 3,
    }
    rows = [{"answer": a, "ok": ok} for (a, ok), count in counts.items() for _ in range(count)]
    ran, summary = run(rows, "--label-field", "ok")
    agreement = summary["agreement"]
    assert agreement["confusion"] == {
        "good": {"failed": 5, "unsure": 25, "passed": 20},
        "bad": {"failed": 15, "unsure": 0, "passed": 10},
    }
    assert (agreement["level"], agreement["labelled"]) == ("answers", 75)
    assert agreement["unsure"] == "left out"
    assert [agreement["balanced_accuracy"], agreement["kappa"]] == pytest.approx([0.7, 0.4])
    assert agreement["kappa_interval"] == pytest.approx([0.13, 0.64], abs=0.05)
    assert agreement["balanced_accuracy_interval"] == pytest.approx([0.56, 0.82], abs=0.03)
    assert agreement["unsure_as_failed"]["balanced_accuracy"] == pytest.approx(0.5)
    assert "With the unsure ones left out: balanced accuracy 70%" in ran.out


@pytest.mark.parametrize("field", ["claims", "claims.support", "support"])
@pytest.mark.parametrize("in_a_cell", [lambda claims: claims, json.dumps, repr])
def test_agreement_on_claims(run, field, in_a_cell):
    claims = [
        {"claim": f" {PASSES}", "support": "Complete"},
        {"claim": FAILS.replace(" ", "  "), "support": "Complete"},
        {"claim": UNSURE, "support": "N/A"},
        {"claim": PASSES, "support": "Incomplete"},
        {"claim": "It is not in the answer.", "support": "Missing"},
    ]
    row = {"answer": f"{PASSES} {FAILS}\n\n{UNSURE} {PASSES}", "claims": in_a_cell(claims)}
    agreement = run([row], "--label-field", field)[1]["agreement"]
    assert (agreement["level"], agreement["unmatched"]) == ("claims", 1)
    assert agreement["confusion"] == {
        "good": {"failed": 1, "unsure": 0, "passed": 1},
        "bad": {"failed": 0, "unsure": 0, "passed": 1},
    }


def test_agreement_needs_both_labels_and_is_never_certain():
    good = [result(claim("supported"), id=n, label=Label.GOOD) for n in range(3)]
    assert summarize(good).agreement.kappa is None
    agreement = summarize([*good, result(claim("contradicted"), label=Label.BAD)]).agreement
    low, high = agreement.kappa_interval
    assert (agreement.kappa, high, low < 0.3) == (1, 1, True)


def test_an_interval_has_width_at_none_and_all():
    low, high = summarize([scored(n, supported=8) for n in range(5)]).score_interval
    assert (0.5 < low < 0.7, high) == (True, 1)
    low, high = summarize([scored(n, uncited=8) for n in range(5)]).score_interval
    assert (low, 0.3 < high < 0.5) == (0, True)


def test_neither_claims_nor_passes_count_as_more_answers():
    short = [scored(n, supported=n % 2, uncited=1 - n % 2) for n in range(20)]
    long = [scored(n, supported=30 * (n % 2), uncited=30 - 30 * (n % 2)) for n in range(20)]
    expected = pytest.approx(summarize(short).score_interval)
    assert summarize(long).score_interval == expected
    assert summarize(short * 3).score_interval == expected


@pytest.mark.parametrize(("answers", "score"), [(3, 0.5), (10, 0.95), (40, 0.7)])
def test_the_interval_covers_the_true_score(answers, score):
    random = Random(5)
    covered = 0
    for _ in range(60):
        chances = [random.betavariate(2 * score, 2 * (1 - score)) for _ in range(answers)]
        low, high = share_interval((random.binomialvariate(5, each), 5) for each in chances)
        covered += low <= score <= high
    assert covered >= 55


def test_every_reason_and_flag_has_a_sentence_and_a_remedy():
    named = [value for name, value in vars(reasons).items() if name.isupper()]
    codes = {*reasons.REASONS, *Cause, *Flag, *UNREAD, "quote_missing", "wrong_reference"}
    codes |= {value for value in named if isinstance(value, str)}
    assert codes - EXPLANATIONS.keys() == set()
    for sentence, remedy in EXPLANATIONS.values():
        assert " " in sentence and remedy and not sentence.endswith(".")
