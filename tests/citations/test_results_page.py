"""What the results page says. Its controls are tested in browsers, in another file."""

from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from judgefetch._citations.model import Label, Passage
from made_results import URL, citation, claim, page_of, result, scored

A, B, GONE, CLOSED = (f"https://ref.example/{name}" for name in ("a", "b", "gone", "closed"))
HOSTILE = '"></bdi></div><img src=x onerror=document.title=1><a href=//evil.test>x</a>{{7*7}}'


def show(*results):
    return LexborHTMLParser(page_of(results))


def texts(page, selector):
    return [" ".join(node.text().split()) for node in page.css(selector)]


@pytest.fixture
def run(verify, lab, checker):
    lab.page(A, "<p>Sales rose by 4% in the spring.</p>")
    lab.page(B, "<p>Costs fell by 2% in the autumn.</p>")
    lab.page(GONE, status=404)
    lab.page(CLOSED, status=403)

    def run(*rows, options=()):
        verify(*rows, options=["--html", "r.html", *options])
        return LexborHTMLParser(Path("r.html").read_text())

    return run


def test_it_leads_with_the_decision(run):
    page = run(f"Sales rose by 4% ({A}).", f"Rents held ({CLOSED}).", f"Tax rose ({GONE}).")
    assert texts(page, "h1, #why") == ["The gate failed", "Answers that failed: 1."]
    assert texts(page, ".figure") == ["1", "1", "1", "33%", "67%"]
    assert texts(page, "#input") == ["answers.jsonl"] and page.css_first("time")
    assert (
        "scripted@1" in texts(page, "#run")[0] and "quote_missing, dead" in texts(page, "#run")[0]
    )
    assert texts(page, ".outcome") == ["Failed", "Unsure", "Passed"]
    assert texts(page, ".reasons") == [
        "The site says that this page does not exist (404).",
        "The site would not show us this page, though it may exist (403). 1 claim is unchecked.",
        "",
    ]
    assert "What to do: try another network.user_agent." in texts(page, ".claim.unchecked")[0]
    assert len(page.css(".claim")) == 3


@pytest.mark.parametrize(
    ("least", "headline", "why"),
    [
        ("0.3", "The gate passed", "reaches --min-score 0.3"),
        ("0.5", "The gate did not pass", "could not be checked"),
        ("0.9", "The gate failed", "below --min-score 0.9"),
    ],
)
def test_it_says_what_became_of_min_score(run, least, headline, why):
    answers = f"Sales rose by 4% ({A}).", f"Rents held ({CLOSED}).", "The founder moved to Peru."
    page = run(*answers, options=["--min-score", least])
    assert texts(page, "h1")[0].startswith(headline) and why in texts(page, "#why")[0]


def test_a_quotes_result_belongs_to_its_claim(run):
    quote = '"sales rose by 4% in the spring"'
    page = run(f"The report says {quote} ({A}).\n\nThe audit says {quote} ({B}).")
    wrong, right = page.css(".claim")
    assert (texts(wrong, "q"), texts(right, "q")) == ([quote.strip('"')], [])
    assert texts(page, ".others") == []


def test_a_source_that_one_claim_could_not_use_is_not_unusable_for_another(run):
    lacking = f'The audit says "rents held firm all year" ({A}, {CLOSED}).'
    page = run(f"Sales rose by 4% ({A}).\n\n{lacking}")
    assert texts(page, ".claim.supported .note, .others") == []
    assert "another of its sources" in texts(page, ".claim.unchecked")[0]


def test_a_dead_link_outside_any_claim_is_shown(run):
    page = run(f"# [Sales]({GONE})\n\nSales rose by 4% ({A}).")
    assert "does not exist (404)" in texts(page, ".others")[0]


def test_a_row_that_could_not_be_read_and_a_run_with_no_checker(run):
    page = run(f"Sales rose by 4% ({A}).", {"question": "?"}, options=["--checker", "none"])
    assert texts(page, "#score .figure") == ["None"]
    assert "Rows that could not be read: 1" in texts(page, "#why")[0]
    assert "no field answer" in texts(page, ".reasons")[0]


def test_a_chunk_is_named_and_is_no_link():
    chunk = replace(citation(), source="handbook.md", url=None)
    passages = [Passage("handbook.md", "The dam is old.")]
    made = claim("undecided", citations=["handbook.md"], passages=passages)
    page = show(result(made, citations=[chunk]))
    assert texts(page, "span.url, a.url, blockquote") == ["handbook.md", "The dam is old."]


def test_one_fault_among_many_is_not_rounded_away():
    assert texts(show(scored(1, supported=300, unsupported=1)), "#score .figure") == ["99%"]


def test_the_worst_come_first_and_anchors_do_not_go_by_rank():
    outage = scored("out age", unchecked=1)
    page = show(
        scored("good", supported=1),
        outage,
        scored("thin", supported=1, uncited=1),
        scored("bad", uncited=1, supported=7, contradicted=1),
        scored("good", supported=1),
    )
    anchors = [node.id.removeprefix("answer-") for node in page.css(".answer")]
    assert anchors == ["bad", "thin", "out%20age", "good", "good:2"]
    assert texts(page, ".claim .tag")[:3] == ["≠ Contradicted", "∅ Uncited", "✓ Supported"]


def test_markdown_is_rendered_with_each_claim_in_place():
    answer = (
        "## Dams\r\n\r\n- 😀 One **two** three [four](https://docs.test/a.b). R&amp;D.\n\n"
        "| Dam | Year |\n|---|--:|\n| Alder | 1936 |\n\n![chart](https://docs.test/c.png)\n\n"
        "[1]: https://docs.test/dam"
    )

    def at(verdict, start, end):
        return claim(verdict, answer[answer.index(start) : answer.index(end)], answer.index(start))

    claims = [at("supported", "One", " R&"), at("contradicted", "three", " [four")]
    claims += [at("uncited", "R&", "\n\n|"), at("unsupported", "| Alder", "\n\n![")]
    page = show(result(*claims, answer=answer))
    stretches = {
        made.verdict: "".join(node.text() for node in page.css(f".stretch.{made.verdict}"))
        for made in claims
    }
    assert list(stretches.values()) == ["One two  four.", "three", "R&D.", "Alder1936"]
    assert texts(page, ".text :is(h4, strong, th)") == ["Dams", "two", "Dam", "Year"]
    assert texts(page, ".text td .tag") == ["✕ 4"]
    assert texts(page, ".text > p") == ["chart", "[1]: https://docs.test/dam"]
    assert page.css(".text img, .text a:not(.tag)") == []


@given(
    st.text("ab <&\n😀*|-[]()`#>\\", max_size=40),
    st.lists(st.tuples(*[st.integers(-2, 45)] * 2), max_size=5),
)
def test_no_offsets_change_the_text_or_lose_a_claim(answer, spans):
    claims = [claim("uncited", start=start, end=end) for start, end in spans]
    page = show(result(*claims, answer=answer, checker=None))
    assert len(page.css(".claim")) == len(claims)
    for tag in page.css(".text .tag"):
        tag.decompose()
    assert texts(page, ".text") == texts(show(result(answer=answer)), ".text")


def test_evidence_is_marked_even_from_outside_the_passages():
    evidence = [Passage(URL, text, URL) for text in ("Finished in 1936", "From further on.")]
    page = show(result(claim("contradicted", evidence=evidence, explanation="A year earlier.")))
    assert texts(page, ".evidence mark") == ["finishedin 1936", "From further on."]
    assert "A year earlier." in texts(page, ".claim")[0]


def test_with_no_evidence_shared_words_are_marked_and_the_rest_listed():
    page = show(result(claim("undecided", missing=["1937"])))
    assert texts(page, ".nearest mark, .missing bdi") == ["1937", "dam", "finished"]


def test_groups_and_disagreements_are_listed():
    page = show(
        replace(scored("x", supported=1), groups={"topic": "law"}, label=Label.BAD),
        replace(scored("y", contradicted=1), groups={"topic": "tax"}, label=Label.BAD),
    )
    assert texts(page, ".groups tr")[1].startswith("tax 1000%")
    assert texts(page, "#disagreements li") == ["Answer x: labelled bad, but passed."]


def test_outside_text_stays_text():
    text = HOSTILE + "\u202e\ud800<!--answers--></script>"
    url = f"{URL}?{HOSTILE.replace(' ', '/')}"
    quoted = [Passage(text, text)]
    fields = {"passages": quoted, "evidence": quoted, "explanation": text, "reason": text}
    made = claim("unsupported", text, url=url, missing=[text], missing_quotes=[text], **fields)
    citations = [citation("dead", url, reason=text), citation("wrong_reference", hint=text)]
    links = f'[x](<https://a.test/"onclick="1>) [y](javascript:1)\n\n```{text}\n{text}\n```'
    row = result(made, answer=f"{text}\n\n{links}", id=text, citations=citations, checker=text)
    row = replace(row, question=text * 3, groups={text: text}, label=Label.GOOD)
    html = page_of([row, replace(row, error=text)], name=text)
    page = LexborHTMLParser(html)
    assert page.css("img, [onerror], [onclick], a[href^='//'], a[href^=javascript]") == []
    assert (len(page.css("script")), "\u202e" in html) == (1, False)
    assert texts(page, ".said")[0].startswith(HOSTILE + "\\u202e\\ud800")
    assert page.css_first("a.url").attributes["href"] == url


def test_only_web_addresses_that_were_not_refused_are_links():
    refused = "https://docs.test/refused"
    redirecting = "https://docs.test/inward"
    odd = ["javascript:alert(1)//https://docs.test", "data:text/html,x", "[3]", f"{URL}\u202e"]
    urls = [URL, refused, redirecting, *odd]
    claims = [claim("unchecked", url=url) for url in [*urls, "https://docs.test/no-status"]]
    inward = citation("unverifiable", redirecting, reason="private_address")
    page = show(
        result(*claims, citations=[citation(url=url) for url in urls]),
        result(citations=[citation("refused", refused), inward]),
    )
    assert texts(page, "a:not([href^='#'])") == [URL]
