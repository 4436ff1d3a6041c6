"""Claims, their verdicts with a scripted checker, and the score."""

import pytest

from judgefetch import InputError
from judgefetch._citations.run import examining
from judgefetch.judge import judge as judge_rows
from judgefetch.judge import verify as verify_rows
from scripted_judges import verdict

A, B, DOWN = (f"https://ref.example/{name}" for name in ("a", "b", "down"))
FACTS = "The Lindholm bridge opened to traffic in May 1998. It cost 412 million kroner to build."
PAGE = f"<p>{'Nothing much happened that day. ' * 200}</p><p>{FACTS}</p>"
OPENED, COST = "The Lindholm bridge opened in May 1998", "It cost 412 million kroner to build"
WRONG = "The Aalborg tunnel flooded in 2006"


@pytest.fixture(autouse=True)
def pages(lab, checker):
    lab.page(A, PAGE)
    lab.page(B, "<p>The ferry service ended in June.</p>")
    lab.page(DOWN, status=500)


def verdicts(result):
    return [claim["verdict"] for claim in result["claims"]]


def test_every_statement_is_a_claim_with_a_verdict(verify):
    answer = (
        f"# Bridges\n\n{COST}. Penguins dislike jazz. {OPENED} [1].\n\n"
        f"{WRONG} [1]. Nobody cares.\n\n"
        f'Tolls were dropped [2]. It says "the bridge was closed for good" [1].\n\n{A}\n\n'
        f"## Sources\n[1] Bridge history. {A}\n[2] Tolls. {DOWN}"
    )
    [result] = verify({"answer": answer, "question": "When?"}).results
    assert verdicts(result) == [
        *("supported", "uncited", "supported", "undecided", "uncited"),
        *("unchecked", "unsupported"),
    ]
    assert (result["score"], result["score_ceiling"], result["question"]) == (2 / 7, 3 / 7, "When?")
    borrowed, uncited, _, wrong, _, unchecked, _ = claims = result["claims"]
    assert all(answer[c["start"] : c["end"]] == c["text"] for c in claims)
    assert (borrowed["citations"], uncited["citations"], uncited["passages"]) == ([A], [], [])
    assert COST in " ".join(passage["text"] for passage in borrowed["passages"])
    assert sum(len(passage["text"]) for passage in borrowed["passages"]) <= 2000
    assert {"2006", "Aalborg"} <= set(wrong["missing"])
    assert (unchecked["overlap"], unchecked["reason"]) == (None, "http_error")


def test_an_id_follows_the_claim_and_not_its_place(verify):
    one, two = verify(f"{OPENED} ({A}).", f"{WRONG} ({A}). {OPENED} ({A}). {OPENED} ({A}).").results
    ids = [claim["id"] for claim in two["claims"]]
    assert (ids[1], len(set(ids))) == (one["claims"][0]["id"], 3)


def test_an_outage_lowers_the_score_and_not_its_ceiling(verify):
    [result] = verify(f"{WRONG} ({A}, {DOWN}). {OPENED} ({A}, {DOWN}).").results
    assert (verdicts(result), result["score"]) == (["unchecked", "supported"], 0.5)
    assert (result["score_ceiling"], result["outcome"], result["passed"]) == (1, "unsure", False)


@pytest.mark.parametrize(
    ("answer", "expected"),
    [(f"{OPENED}. {WRONG}.", ["supported", "undecided"]), (f"{WRONG}.", ["undecided"])],
)
def test_where_sources_are_only_listed_each_sentence_rests_on_all(verify, answer, expected):
    assert verdicts(verify({"answer": answer, "citations": [B, A]}).results[0]) == expected


@pytest.mark.parametrize(("least", "code"), [("0.5", 0), ("0.51", 4), ("0.75", 4), ("0.76", 1)])
def test_min_score(verify, least, code):
    answer = f"{COST} ({A}). {OPENED} ({A}). {WRONG} ({A}). Tolls were dropped ({DOWN})."
    ran = verify(answer, options=["--min-score", least])
    assert (ran.code, "Score: 50.0% of 4 claims" in ran.out) == (code, True)


def test_no_score_does_not_meet_min_score(verify):
    assert verify("Nothing is cited.", options=["--min-score", "0.1"]).code == 4


def test_limit(verify):
    assert len(verify(*[f"{OPENED} ({A})."] * 5, options=["--json", "--limit", "2"]).results) == 2


def test_results_from_python_are_typed_and_load_into_pandas(lab):
    pandas = pytest.importorskip("pandas")
    rows = [{"id": "q", "reply": f"{OPENED} [1].", "citations": [A]}, {"id": "r", "reply": "So."}]
    fetcher = lab.fetcher(timeout_s=60)
    results = list(verify_rows(pandas.DataFrame(rows), fetcher, fields={"answer": "reply"}))
    assert results[0].claims[0].passages[0].url == A
    table = pandas.DataFrame(results).set_index("id")
    assert (table.score["q"], list(table.passed)) == (1, [True, False])
    assert list(pandas.DataFrame(results[0].claims).verdict) == ["supported"]


def test_bad_arguments_from_python_are_reported_at_the_call(lab):
    with pytest.raises(InputError, match="neither a status"):
        verify_rows([], lab.fetcher(), fail_on=["ded"])
    with pytest.raises(InputError, match="allowlist is empty"):
        verify_rows(iter([f"{OPENED} ({A})."]), lab.fetcher([]))
    [bad] = verify_rows([{"question": "What?"}], lab.fetcher())
    assert (bad.passed, bad.error.startswith("row 1: no field answer")) == (False, True)


def test_workers_give_the_same_results_as_this_process(verify, monkeypatch):
    examined, here = [], examining.examine
    monkeypatch.setattr(examining, "examine", lambda *given: (examined.append(1), here(*given))[1])
    answer = f'{COST}. {OPENED} ({A}, {DOWN}). It says "the bridge was closed for good" ({A}).'
    results = verify(answer).results
    assert len(examined) == 1
    results += verify(*[answer] * 40).results
    assert len(examined) <= 1 + 50 // 3
    kept = [(r["claims"], [c | {"call_id": ""} for c in r["citations"]]) for r in results]
    assert kept == kept[:1] * 41


def test_judge_from_python(lab, model):
    model.script = lambda _: verdict(url=A, evidence=COST)
    [result] = judge_rows([f"{COST} ({A})."], lab.fetcher(timeout_s=60), model="claude-test")
    assert (result.score, result.claims[0].verdict) == (1, "supported")
    assert (result.claims[0].evidence[0].text, result.tokens["input"] > 0) == (COST, True)
