"""A worse answer never scores higher, and an answer passes only for what was checked."""

import random
import time
from pathlib import Path

import pytest

from judgefetch import InputError
from judgefetch._citations.checkers import choice
from judgefetch.judge import verify as verify_rows
from judgefetch_fixtures import Reply
from scripted_judges import verdict

A, B, GONE, DOWN = (f"https://ref.example/{name}" for name in ("a", "b", "gone", "down"))
OPENED = "The Lindholm bridge opened to traffic in May"
ENDED = "The ferry service ended in June"
DENIED = "The Lindholm bridge never opened to traffic in May"
INVENTED = "Penguins dislike jazz"


@pytest.fixture(autouse=True)
def pages(lab):
    lab.page(A, f"<p>{OPENED}.</p>")
    lab.page(B, f"<p>{ENDED}.</p>")
    lab.page(GONE, status=404)
    lab.page(DOWN, status=403)


def rulings(result):
    return [(claim["verdict"], claim["reason"]) for claim in result["claims"]]


@pytest.mark.parametrize(
    ("second", "ruling", "outcome", "ceiling"),
    [
        (f"{ENDED} [2].", ("supported", None), "passed", 1),
        (f"{INVENTED}.", ("uncited", None), "unsure", 0.5),
        (f"{INVENTED} [2].", ("undecided", None), "unsure", 0.5),
        (f"{DENIED} [1].", ("contradicted", None), "failed", 0.5),
        (f"{ENDED} ({GONE}).", ("unsupported", "dead"), "failed", 0.5),
        (f"{ENDED} [7].", ("unsupported", "no_url"), "failed", 0.5),
        (f"{INVENTED} [2][7].", ("undecided", None), "failed", 0.5),
        (f"{ENDED} ({DOWN}).", ("unchecked", "http_error"), "unsure", 1),
        (f"{ENDED} ({GONE}, {DOWN}).", ("unchecked", "http_error"), "failed", 1),
        (f"{INVENTED} ({B}, {DOWN}).", ("unchecked", "other_page_unread"), "unsure", 1),
        (f"{DENIED} ({A}, {DOWN}).", ("contradicted", None), "failed", 0.5),
    ],
)
def test_each_claim_counts(verify, checker, second, ruling, outcome, ceiling):
    ran = verify({"answer": f"{OPENED} [1]. {second}", "citations": [A, B]})
    [result] = ran.results
    assert rulings(result) == [("supported", None), ruling]
    assert result["score"] == (1 if outcome == "passed" else 0.5)
    assert (result["outcome"], result["score_ceiling"]) == (outcome, ceiling)
    assert (result["passed"], ran.code) == (outcome == "passed", outcome == "failed")
    assert result["checker"] == checker.name


def test_an_invented_marker_alone_fails_the_answer_and_is_no_outage(verify):
    ran = verify({"answer": f"{OPENED} [7].", "citations": [DOWN]}, f"{ENDED} ({B}).")
    assert (ran.code, ran.results[0]["outcome"]) == (1, "failed")


@pytest.mark.parametrize("options", [[], ["--checker", "none"]])
@pytest.mark.parametrize(
    "form", ["{} [1][9].", "{} [1, 9].", "{}.[1] [9]", "# Bridges [9]\n\n{} [1]."]
)
def test_an_invented_marker_fails_the_answer_though_another_source_supports_it(
    verify, checker, form, options
):
    ran = verify({"answer": form.format(OPENED), "citations": [A]}, options=["--json", *options])
    [result] = ran.results
    assert sorted(ran.outcomes) == [("dead", "no_url"), ("fetched", None)]
    assert (ran.code, result["faults"], result["coverage"]) == (1, ["dead"], 1)
    assert result["score"] == (None if options else 1)


def test_a_marker_in_an_answer_with_no_sources_accuses_nobody(verify):
    ran = verify(f"{OPENED} [1].")
    assert (ran.code, rulings(ran.results[0])) == (4, [("unchecked", "no_url")])


@pytest.mark.parametrize(
    ("borrower", "expected", "outcome"),
    [(DENIED, "contradicted", "failed"), (INVENTED, "uncited", "unsure")],
)
def test_a_borrowed_citation_can_count_against_a_sentence(
    verify, checker, borrower, expected, outcome
):
    [result] = verify(f"{borrower}. {OPENED} ({A}).").results
    assert (result["claims"][0]["verdict"], result["outcome"]) == (expected, outcome)


def test_so_can_a_models_verdict_on_it(judge):
    def script(request):
        said = "contradicted" if DENIED in request.prompt.split("<claim ")[1] else "supported"
        return verdict(said, url=A, evidence=OPENED)

    ran = judge(script, f"{DENIED}. {OPENED} ({A}).")
    assert [claim["verdict"] for claim in ran.results[0]["claims"]] == ["contradicted", "supported"]
    assert ran.code == 1


def test_one_unread_page_does_not_undo_what_the_other_listed_ones_support(verify, checker):
    ran = verify({"answer": f"{OPENED}. {ENDED}. {INVENTED}.", "citations": [A, DOWN, B]})
    [result] = ran.results
    assert [verdict for verdict, _ in rulings(result)] == ["supported", "supported", "unchecked"]
    assert (ran.statuses, result["outcome"]) == (["fetched", "unverifiable", "fetched"], "unsure")


def test_precision_is_the_share_of_read_citations_that_support_their_claim(verify, checker):
    [result] = verify(f"{OPENED} ({A}, {B}, {DOWN}). {ENDED} ({B}). {INVENTED} ({A}).").results
    assert [c["supports"] for c in result["citations"]] == [True, False, None, True, False]
    assert result["precision"] == 0.5


@pytest.mark.parametrize(("options", "code"), [([], 4), (["--fail-on", "uncited"], 1)])
def test_a_file_that_cites_nothing_does_not_pass(verify, checker, options, code):
    ran = verify(*[f"{INVENTED}."] * 3, options=options)
    assert (ran.code, "0 of 3 answers passed" in ran.out) == (code, True)


def test_nor_does_one_that_is_refused_whole(verify):
    assert verify("It is so (https://other.example/).", options=["--fail-on", "none"]).code == 4


def test_a_page_that_lost_its_query_vouches_for_nothing(verify, checker):
    ran = verify(f'It says "{OPENED}" ({A}?id=7). {OPENED} ({A}?id=7).')
    assert ran.outcomes == [("unverifiable", "query_stripped")] * 2
    assert (ran.results[0]["score"], checker.batches) == (0, [])


def test_an_expired_redirector_is_not_a_dead_page(verify, lab):
    url = "https://vertexaisearch.cloud.google.com/grounding-api-redirect/AbC"
    lab.page(url, status=404)
    assert verify(f"{OPENED} ({url}).").outcomes == [("unverifiable", "http_error")]


@pytest.mark.parametrize(
    ("answer", "outcome"),
    [
        (f'It says "{OPENED}" ({A}). {INVENTED}.', "passed"),
        (f"{INVENTED}.", "unsure"),
        (f"{OPENED} ({A}, {DOWN}).", "unsure"),
        (f'It says "{ENDED}" ({A}).', "failed"),
        (f'{OPENED} ({A}).\n\nThe mayor said "{ENDED}".', "unsure"),
        (f'- The mayor said "{ENDED}"\n- {OPENED} ({A})', "failed"),
        (f'| Who | What |\n|---|---|\n| Mayor | "{ENDED}" |\n| City | Opened ({A}) |', "failed"),
        (f'- {OPENED} ({A})\n- The mayor said "{ENDED}"\n- It is long ({A})', "unsure"),
    ],
)
def test_with_no_checker_there_is_no_score(verify, checker, answer, outcome):
    ran = verify(answer, options=["--json", "--checker", "none"])
    [result] = ran.results
    assert (result["outcome"], checker.batches) == (outcome, [])
    assert [result[name] for name in ("score", "score_ceiling", "precision", "checker")] == [
        None
    ] * 4
    assert "only links and quotes" in ran.err


def test_and_min_score_names_the_extra(verify, lab):
    ran = verify(f"{OPENED} ({A}).", options=["--min-score", "0.5"])
    assert (ran.code, "[checker]" in ran.err, lab.requests) == (2, True, [])


def test_a_checker_that_cannot_be_loaded_stops_the_run(verify, checker, lab, monkeypatch):
    def load(name):
        raise InputError("no such model")

    monkeypatch.setattr(choice, "load", load)
    assert (verify(f"{OPENED} ({A}).").code, lab.requests) == (2, [])


def test_a_checker_that_breaks_leaves_no_results(verify, checker, monkeypatch):
    monkeypatch.setattr(checker, "check", lambda batch: [])
    with pytest.raises(ValueError, match="zip"):
        verify(f"{OPENED} ({A}).", options=["-o", "r.jsonl"])
    assert not Path("r.jsonl").exists()


def test_batches_are_gathered_across_answers(verify, checker, monkeypatch):
    quick = checker.check
    monkeypatch.setattr(checker, "check", lambda batch: (time.sleep(0.3), quick(batch))[1])
    verify(*(f"Fact {n} holds ({A})." for n in range(24)))
    sizes = list(map(len, checker.batches))
    assert (sum(sizes), 1 < max(sizes) <= checker.batch_size) == (24, True)


def test_a_resumed_run_keeps_its_assessments(verify, checker, monkeypatch):
    works = checker.check

    def stops_at_the_ferry(batch):
        if ENDED in batch[0].claim.text:
            raise KeyboardInterrupt
        return works(batch)

    answers = f"{OPENED} ({A}).", f"{ENDED} ({B})."
    monkeypatch.setattr(checker, "check", stops_at_the_ferry)
    assert verify(*answers, options=["--jobs", "1"]).code == 130
    monkeypatch.setattr(checker, "check", works)
    ran = verify(*answers)
    assert checker.batches == [[f"{OPENED}."], [f"{ENDED}."]]
    assert [result["outcome"] for result in ran.results] == ["passed", "passed"]


TOWNS = ("Aarhus", "Bergen", "Cork", "Delft", "Evora", "Fulda")


def fact(town):
    return f"{town} harbour handled {len(town)}{ord(town[0])} ships"


def written(sentences, style):
    """Each sentence is its text and the URLs that it cites."""
    urls = list(dict.fromkeys(url for _, cited in sentences for url in cited))
    lines = []
    for text, cited in sentences:
        marks = [f" ({url})" if style == "links" else f" [{urls.index(url) + 1}]" for url in cited]
        lines.append(f"{text}{''.join(marks)}.")
    if style == "bullets":
        return {"answer": "\n".join(f"- {line}" for line in lines), "citations": urls}
    return {"answer": " ".join(lines), "citations": urls}


def some_answer(rng):
    sentences = []
    for town in rng.sample(TOWNS, rng.randint(2, 5)):
        text = rng.choice([fact(town), fact(town), f'It says "{fact(town)}"', INVENTED])
        own, other = (f"https://ref.example/{each}" for each in (town, rng.choice(TOWNS)))
        sentences.append((text, rng.choice([[own], [own], [own, other], [other]])))
    return sentences


def made_worse(sentences, rng):
    """Yields the name of each change, and the answer after it."""
    at = rng.randrange(len(sentences))
    text, cited = sentences[at]
    before, after = sentences[:at], sentences[at + 1 :]
    false = fact(rng.choice(TOWNS)).replace("handled", "never handled")
    for name, added in {"false": (false, cited), "uncited": (INVENTED, [])}.items():
        yield f"add {name}", [*before, added, sentences[at], *after]
        yield f"replace by {name}", [*before, added, *after]
    for state in ("gone", "down", "slow"):
        moved = {cited[0]: f"https://{state}.example/page"}
        yield state, [(words, [moved.get(url, url) for url in urls]) for words, urls in sentences]
    # Without any citation of its own, a true sentence may rightly borrow a better one.
    if len(cited) > 1 or text == INVENTED or cited[0].rpartition("/")[2] in text:
        yield "remove a citation", [*before, (text, cited[1:]), *after]


def test_no_change_for_the_worse_raises_the_score_or_earns_a_pass(lab, checker):
    for town in TOWNS:
        lab.page(f"https://ref.example/{town}", f"<p>{fact(town)}.</p>")
    lab.page("https://gone.example/page", status=404)
    lab.page("https://down.example/page", status=403)
    lab.route("https://slow.example/page", lambda _: (lab.sleep(60), Reply(""))[1])
    rng = random.Random(21)
    rows, changes = [], []
    for _ in range(40):
        sentences, style = some_answer(rng), rng.choice(["links", "markers", "bullets"])
        first = len(rows)
        rows.append(written(sentences, style))
        for name, worse in made_worse(sentences, rng):
            changes.append((name, first, len(rows)))
            rows.append(written(worse, style))
    results = list(verify_rows(rows, lab.fetcher(timeout_s=4)))
    for name, first, changed in changes:
        was, now = results[first], results[changed]
        assert now.score <= was.score, (name, was.answer, now.answer)
        assert was.passed or not now.passed, (name, was.answer, now.answer)
    assert {result.outcome for result in results} == {"passed", "failed", "unsure"}
    assert "timeout" in {c.reason for result in results for c in result.citations}


def test_a_quote_may_be_in_a_listed_work_that_has_no_url(verify):
    sources = f"References\n[1] {A}\n[2] Hale, R. (2021). Bridges. Oslo: Fjord Press."
    ran = verify(f'It says "{ENDED}" [1][2].\n\n{sources}')
    assert ran.outcomes == [("unverifiable", "other_page_unread"), ("unverifiable", "no_url")]


@pytest.mark.parametrize(
    ("entry", "outcome"),
    [
        (f'{A} says "{DENIED}."', "failed"),
        (f'"{DENIED}." {A}', "unsure"),
        (f'Hale, A. (2031). "{DENIED}." {A}', "passed"),
        (f'{A}: "{OPENED}."', "passed"),
    ],
)
def test_a_quote_beside_a_listed_page_may_be_its_headline(verify, checker, entry, outcome):
    assert verify(f"{OPENED} [1].\n\nSources:\n[1] {entry}").results[0]["outcome"] == outcome


@pytest.mark.parametrize("image", ["![chart]({})", '<img alt="chart" src="{}">'])
def test_a_dead_image_is_reported_and_only_a_refused_one_fails(verify, checker, image):
    def answer(url, cited=A):
        return f"{OPENED} ({cited}).\n\n{image.format(url)}"

    ran = verify(answer(GONE), answer("https://other.example/c.png"), answer(GONE, cited=GONE))
    assert [result["faults"] for result in ran.results] == [
        [],
        ["refused"],
        ["dead", "unsupported"],
    ]
    shown = ran.results[0]["citations"][1]
    assert (shown["status"], shown["flags"]) == ("dead", ["dead_image"])
    assert ran.results[0]["outcome"] == "passed"
    assert verify(answer(GONE), options=["--fail-on", "dead_image"]).code == 1
    assert verify(f"{INVENTED}.\n\n{image.format(GONE)}").code == 4
