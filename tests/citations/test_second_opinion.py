"""A judge's word is not enough: its evidence must bear on the claim, and the page must agree."""

import pytest

from judgefetch import InputError
from judgefetch.judge import check_verdict
from judgefetch.judge import judge as judge_rows
from scripted_judges import URL, in_turn, verdict

IDLE = "Our offices close at noon on Fridays."
SAFE = "The drug is safe for young children."


@pytest.fixture
def check(lab):
    """Gives the status and cause for a judge that quotes `evidence` from a page with `text`."""

    def run(answer, text, evidence=None, name="supported", **options):
        lab.page(URL, f"<p>{text}</p>")
        with lab.fetcher(timeout_s=60.0).grading_call(answer=answer, citations=[URL]) as call:
            call.fetch(URL)
            found = check_verdict(call, verdict(name, evidence=evidence or text), **options)
        return found.status, found.cause

    return run


@pytest.mark.parametrize("mode", ["off", "observe", "enforce"])
@pytest.mark.parametrize("name", ["supported", "contradicted"])
def test_evidence_on_another_subject_decides_nothing(judge, lab, model, name, mode):
    lab.page(URL, f"<p>{IDLE}</p>")
    script = in_turn(verdict(name, evidence=IDLE))
    ran = judge(script, f"{SAFE[:-1]} ({URL}).", options=["--mode", mode])
    assert (ran.code, ran.outcomes) == (1, [("undecided", "evidence_irrelevant")])
    assert (ran.results[0]["score"], len(model.conversations)) == (0, 1)


def test_with_no_claim_the_evidence_must_bear_on_one_of_the_answers(check):
    answer = f"Penguins dislike jazz and most kinds of opera. {SAFE} Rain fell all through spring."
    assert check(answer, f"{IDLE} {SAFE}", SAFE) == ("supported", None)
    assert check(answer, f"{IDLE} {SAFE}", IDLE) == ("undecided", "evidence_irrelevant")
    assert check(answer, SAFE, claim="Penguins dislike jazz.")[1] == "evidence_irrelevant"


@pytest.mark.parametrize(
    ("citation", "cause"),
    [(URL, "page_contradicts"), ("[1]", "page_contradicts"), ("https://other.example/", None)],
)
def test_evidence_for_one_claim_does_not_carry_another_that_the_page_denies(check, citation, cause):
    answer = f"{IDLE[:-1]} ({URL}).\n\n{SAFE[:-1]} {citation}."
    assert check(answer, f"{IDLE} The drug is not safe for young children.", IDLE)[1] == cause


@pytest.mark.parametrize("name", ["supported", "partly_supported", "contradicted"])
def test_a_page_that_lost_its_query_is_no_evidence(lab, name):
    lab.page(URL, f"<p>{SAFE}</p>")
    cited = f"{URL}?id=7"
    with lab.fetcher(timeout_s=60.0).grading_call(answer=f"{SAFE} {cited}") as call:
        call.fetch(cited)
        found = check_verdict(call, verdict(name, url=cited, evidence=SAFE))
    assert (found.action, found.status) == ("finalize", "unverifiable")


@pytest.mark.parametrize("as_claim", [False, True])
@pytest.mark.parametrize("answer", [URL, f"Penguins dive ({URL})."])
def test_the_words_of_a_url_are_no_claim(check, answer, as_claim):
    options = {"claim": answer} if as_claim else {}
    assert check(answer, "See ref example over https.", **options)[1] == "evidence_irrelevant"


@pytest.mark.parametrize(
    ("claim", "text", "cause"),
    [
        (SAFE, "The drug is not safe for young children.", "page_contradicts"),
        (SAFE, "The drug isn't considered safe for young children.", "page_contradicts"),
        ("The drug is never safe for young children.", SAFE, "page_contradicts"),
        ("The drug isn't safe for young children.", "No drug is safe for young children.", None),
        (SAFE, "The drug is not only safe for young children, it is cheap.", None),
        (SAFE, "Though not cheap, the drug is safe for young children.", None),
        (SAFE, f"{SAFE} The drug is not safe for young children with asthma.", None),
    ],
)
def test_by_wording_a_page_contradicts_a_claim_that_it_only_negates(check, claim, text, cause):
    assert check(claim, text, "safe for young children")[1] == cause


def test_the_local_checker_reads_the_page_and_not_the_judges_quote(check, checker):
    text = "The drug is not safe for young children."
    assert check(SAFE, text, "safe for young children") == ("undecided", "page_contradicts")
    assert checker.batches == [[SAFE]]
    assert check(SAFE, text, name="contradicted") == ("unsupported", None)


@pytest.mark.parametrize(
    ("bears", "text", "status"),
    [
        (True, "Toddlers tolerate this medicine well.", "supported"),
        (False, SAFE, "undecided"),
        (None, SAFE, "supported"),
        (None, IDLE, "undecided"),
    ],
)
def test_the_wording_decides_only_where_the_checker_cannot(check, checker, bears, text, status):
    checker.bears_on = lambda claim, evidence: bears
    assert check(SAFE, text)[0] == status


def test_the_checker_can_be_chosen_and_is_named(judge, check, lab, checker):
    checker.bears_on = lambda claim, evidence: False
    assert check(SAFE, SAFE, checker="none") == ("supported", None)
    script, row = in_turn(verdict(evidence=SAFE)), f"{SAFE[:-1]} ({URL})."
    [default] = judge(script, row).results
    [plain] = judge(script, row, options=["--checker", "none"]).results
    assert (default["checker"], default["score"]) == ("gpt-test + scripted@1", 0)
    assert (plain["checker"], plain["score"]) == ("gpt-test + wording", 1)
    fetcher = lab.fetcher(timeout_s=60.0)
    for choice, score in [(None, 0), ("none", 1)]:
        [result] = judge_rows([row], fetcher, model="gpt-test", checker=choice)
        assert result.score == score


def test_a_checker_that_cannot_be_loaded_is_not_replaced_by_wording(judge, check, model):
    with pytest.raises(InputError, match="cannot be loaded"):
        check(SAFE, SAFE, checker="some/model")
    assert judge(None, f"{SAFE} {URL}", options=["--checker", "some/model"]).code == 2
    assert model.conversations == []


def test_a_verdict_that_was_overruled_is_not_reused(judge, lab, model):
    lab.page(URL, f"<p>{IDLE} {SAFE}</p>")
    row = f"{SAFE[:-1]} ({URL})."
    judge(in_turn(verdict(evidence=IDLE)), row)
    assert judge(in_turn(verdict(evidence=SAFE)), row, options=["--reuse"]).statuses == [
        "supported"
    ]


def test_evidence_that_a_reader_cannot_see_is_neither_granted_nor_held_against_the_answer(
    judge, lab, model
):
    lab.page(URL, f"<p>{IDLE}</p><p hidden>{SAFE}</p>")
    ran = judge(in_turn({"url": URL}, verdict(evidence=SAFE)), f"{SAFE[:-1]} ({URL}).")
    assert (ran.outcomes, ran.results[0]["outcome"]) == (
        [("unverifiable", "hidden_text")],
        "unsure",
    )
    first, _ = model.conversations
    assert SAFE not in first.prompt.partition("<fetched ")[2]
