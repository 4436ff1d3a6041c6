"""What the model is shown of a page, and the verdict that code makes of its reply."""

import json

import pytest

from adapter_kit import ROOT
from judgefetch import Fetcher, InputError
from judgefetch._call.fetcher import runtime_of
from judgefetch._citations.checkers.llm.judge import make_judge
from judgefetch._citations.checkers.llm.spending import estimate
from judgefetch._citations.model import Answer, Claim
from scripted_judges import CLAIM, SENTENCE, URL, in_turn, verdict, verdict_on

OTHER = "https://ref.example/b"
COSTS = "Costs fell in June by 12% at the plant."
FAR = "The board met on a wet afternoon."
FILLER = "".join(
    f"<p>Nothing much happened on day {n} of the quiet years.</p>" for n in range(100, 500)
)
BOTH = "Sales rose by 4% and costs fell by 12%."


@pytest.fixture(autouse=True)
def pages(lab):
    lab.page(URL, f"{FILLER}<p>{SENTENCE}</p>{FILLER}<p>{FAR}</p>{FILLER}")
    lab.page(OTHER, f"<p>{COSTS}</p>")


@pytest.fixture
def review(lab, model):
    """Gives the review, and the status of each citation. Those in `unread` could not be read."""

    def run(script, text, *urls, unread=(), **settings):
        model.script = script
        findings = [
            {"url": u, "status": "unverifiable" if u in unread else "fetched"} for u in urls
        ]
        runtime = runtime_of(lab.fetcher(timeout_s=60.0, **settings))
        found = make_judge("gpt-test").review(
            runtime, Answer("a", text), Claim(text, urls), findings, ""
        )
        return found, [finding["status"] for finding in findings]

    return run


@pytest.mark.parametrize("name", ["claude-test", "gpt-test"])
def test_the_usual_claim_takes_one_small_request(judge, model, lab, name):
    ran = judge(in_turn(verdict()), CLAIM, name=name)
    [asked] = model.conversations
    assert (ran.statuses, len(lab.requests)) == (["supported"], 1)
    assert SENTENCE in asked.prompt and "fetch" in asked.tools
    assert estimate(asked.body).input <= 1500


def test_only_what_the_model_was_shown_is_evidence_until_it_reads_more(judge):
    far = verdict(evidence=FAR)
    ran = judge(in_turn(far, {"url": URL, "find": "The board met"}, far), CLAIM)
    assert [check["cause"] for check in ran.citations[0]["checks"]] == ["evidence_not_found", None]


def test_passages_keep_to_the_limit_on_text(review, model):
    found, _ = review(in_turn(verdict()), "Sales rose in May.", URL, max_text_bytes=200)
    shown = model.conversations[0].prompt.split("<fetched ")[1].split("\n", 1)[1].split("\n</")[0]
    assert (found.verdict, len(shown) <= 200) == ("supported", True)


@pytest.mark.parametrize(
    ("name", "status"),
    [
        ("supported", "supported"),
        ("partly_supported", "unsupported"),
        ("contradicted", "unsupported"),
        ("unsupported", "unsupported"),
        ("undecided", "undecided"),
    ],
)
def test_each_verdict(review, name, status):
    found, statuses = review(in_turn(verdict_on(name, (URL, SENTENCE))), "Sales rose.", URL)
    assert statuses == [status]
    assert json.loads(json.dumps(found._asdict())) == {
        "verdict": name,
        "reason": "judge_undecided" if name == "undecided" else None,
        "evidence": [{"url": URL, "text": SENTENCE}],
        "explanation": "It says so.",
        "input_tokens": 10,
        "output_tokens": 5,
        "reused": False,
    }


@pytest.mark.parametrize(
    ("name", "granted"),
    [
        ("unsupported", "unchecked"),
        ("partly_supported", "unchecked"),
        ("contradicted", "contradicted"),
    ],
)
def test_what_a_page_lacks_may_be_in_one_that_was_not_read(review, name, granted):
    found, _ = review(in_turn(verdict(name)), BOTH, URL, OTHER, unread=[OTHER])
    assert found.verdict == granted


def test_no_model_is_asked_about_a_claim_with_no_readable_page(review, model):
    assert review(None, BOTH, URL, unread=[URL]) == (None, ["unverifiable"])
    assert not model.conversations


def test_evidence_from_two_pages_is_checked_page_by_page(review):
    script = in_turn(verdict_on("supported", (URL, SENTENCE), (OTHER, COSTS)))
    found, statuses = review(script, BOTH, URL, OTHER)
    assert (statuses, [piece["url"] for piece in found.evidence]) == (
        ["supported"] * 2,
        [URL, OTHER],
    )
    misplaced = in_turn(verdict_on("supported", (URL, SENTENCE), (URL, COSTS)))
    assert review(misplaced, BOTH, URL, OTHER)[0][:3] == ("undecided", "evidence_not_found", [])


def test_evidence_that_code_did_not_find_is_left_out(review):
    found, _ = review(in_turn(verdict("unsupported", evidence="Invented")), BOTH, URL)
    assert (found.verdict, found.evidence) == ("unsupported", [])


@pytest.mark.parametrize(
    ("second", "granted"),
    [
        (verdict(), ("undecided", "figure_not_found")),
        (verdict("contradicted"), ("contradicted", None)),
        (verdict_on("supported", (URL, SENTENCE), figures={"0.04": "by 4%"}), ("supported", None)),
        (
            verdict_on("supported", (URL, SENTENCE), figures={"0.04": "a 25th"}),
            ("undecided", "figure_not_found"),
        ),
        (
            verdict_on("supported", (URL, SENTENCE), figures={"0.04": ""}),
            ("undecided", "figure_not_found"),
        ),
    ],
)
def test_a_figure_that_no_page_has_is_challenged_once(review, model, second, granted):
    found, _ = review(in_turn(verdict(), second), "Sales rose by a factor of 0.04.", URL)
    assert (found[:2], len(model.conversations)) == (granted, 2)
    assert "figures of the claim: 0.04." in model.conversations[-1].prompts[-1]


@pytest.mark.parametrize("replay_model", [False, True])
def test_a_claim_that_an_old_cassette_lacks_is_unchecked(model, replay_model):
    judge = make_judge("gpt-test", replay_model=replay_model)
    findings = [{"url": URL, "status": "fetched"}]
    with Fetcher(replay=ROOT / "tests/formats/judge_1/gpt-test/cassette") as fetcher:
        claim = Claim("It was a good spring.", (URL,))
        found = judge.review(runtime_of(fetcher), Answer("another", ""), claim, findings, "")
    assert (found[:2], model.conversations) == (("unchecked", "not_recorded"), [])


@pytest.mark.parametrize(
    "bad", [{"provider": "bedrock"}, {"max_total_tokens": 0}, {"replay_model": True, "reuse": True}]
)
def test_a_bad_argument_is_named(model, bad):
    with pytest.raises(InputError, match=list(bad)[-1]):
        make_judge("gpt-test", **bad)
