"""The results page, as Chromium shows it."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from selectolax.lexbor import LexborHTMLParser

from chromium import browser  # noqa: F401
from judgefetch._citations.report.page import render

URL = "https://docs.test/dam"
PASSAGE = "The Alder dam was finished\nin 1936. It has never been full."
HOSTILE = '"></bdi></div><img src=x onerror=document.title=1><a href=//evil.test>x</a>{{7*7}}'
VERDICTS = [
    *("supported", "partly_supported", "contradicted", "unsupported", "undecided"),
    *("high_overlap", "low_overlap", "uncited", "unchecked"),
]


def claim(verdict, text="The dam was finished in 1937.", start=0, url=URL, **fields):
    return {
        "id": "c",
        "text": text,
        "start": start,
        "end": start + len(text),
        "verdict": verdict,
        "citations": [url],
        "passages": [{"url": url, "text": PASSAGE}],
        "evidence": [],
        "overlap": 0.4,
        "missing": [],
        "reason": None,
        "explanation": "",
        **fields,
    }


def citation(status="fetched", url=URL, **fields):
    return {"url": url, "status": status, "reason": None, "claim": "", **fields}


def row(*claims, **fields):
    return {
        "id": "a",
        "pass": 1,
        "passed": True,
        "error": None,
        "question": "When?",
        "answer": claims[0]["text"] if claims else "",
        "score": 0.5,
        "coverage": 1,
        "tokens": None,
        "citations": [citation()],
        "claims": list(claims),
        **fields,
    }


@pytest.fixture
def show(browser, tmp_path):  # noqa: F811
    with browser.new_context(offline=True) as context:

        def show(*rows, command="verify", edit=lambda html: html):
            path = tmp_path / "results.html"
            path.write_text(edit(render(rows, command=command)), "utf-8")
            page = context.new_page()
            page.goto(path.as_uri())
            return page

        yield show


def texts(page, selector):
    return page.locator(selector).all_inner_texts()


def test_score_and_coverage_are_of_the_whole_run(show):
    statuses = ["fetched", "dead", "refused", "unverifiable"]
    page = show(
        row(*map(claim, ["high_overlap", "uncited", "uncited", "unchecked"]), citations=[]),
        row(claim("low_overlap"), claim("unsupported"), citations=list(map(citation, statuses))),
    )
    assert texts(page, "#score dd") == ["33%", "1 of 3 checked claims with high overlap"]
    assert texts(page, "#coverage dd")[0] == "75%"
    assert texts(page, "#not-scored dd") == ["3", "2 uncited, 1 unchecked"]


def test_one_fault_among_many_is_not_rounded_away():
    html = render([row(*map(claim, ["supported"] * 300 + ["unsupported"]))], command="judge")
    assert LexborHTMLParser(html).css_first("#score dd").text() == "99%"


def test_a_run_that_checked_nothing_has_no_score(show):
    page = show({"id": 7, "error": "the row has no answer"}, row(claim("unchecked"), score=None))
    assert texts(page, "#score dd") == ["None", "No claim could be checked"]
    assert "1 answer ended in an error" in page.inner_text(".overview")
    assert "the row has no answer" in page.inner_text(".answer")
    assert "0 answers" in show().inner_text("header")


def test_the_worst_answer_and_the_worst_claim_come_first(show):
    claims = [claim(verdict) for verdict in ("uncited", "supported", "contradicted")]
    scores = {"none": None, "good": 1, "worst": 0, "middle": 0.5}
    page = show(*(row(*claims, question=name, score=score) for name, score in scores.items()))
    assert texts(page, ".question") == ["worst", "middle", "good", "none"]
    assert texts(page, ".claim h3 a")[:3] == ["Claim 3", "Claim 2", "Claim 1"]


def test_claims_are_coloured_in_place_even_if_they_nest(show):
    answer = "## Dams\n😀 One **two** three [four](https://docs.test/dam)."
    outer = claim("supported", answer[10:], 10)
    inner = claim("contradicted", "three", answer.index("three"))
    page = show(row(outer, inner, answer=answer))
    assert "".join(texts(page, ".stretch.supported")) == "One two  [four]."
    assert texts(page, ".stretch.contradicted") == ["three"]
    assert texts(page, ".text b") == ["Dams", "two"]
    colours = page.eval_on_selector_all(
        ".stretch", "all => all.map(each => getComputedStyle(each).backgroundColor)"
    )
    assert len(set(colours)) == 2
    page.click(".stretch.contradicted")
    assert page.inner_text(":target .said") == "three"


@given(
    st.text("ab <&\n😀", max_size=30), st.lists(st.tuples(*[st.integers(-2, 35)] * 2), max_size=5)
)
def test_no_offsets_lose_text_or_a_claim(answer, spans):
    claims = [claim("supported", start=start, end=end) for start, end in spans]
    page = LexborHTMLParser(render([row(*claims, answer=answer)], command="judge"))
    assert len(page.css(".claim")) == len(claims)
    for tag in page.css(".text .tag"):
        tag.decompose()
    assert "".join(node.text() for node in page.css(".text")) == answer.replace("\n", "")
    assert len(page.css(".text br")) == answer.count("\n")


def test_a_models_evidence_is_marked_even_from_outside_the_passages(show):
    evidence = [{"url": URL, "text": text} for text in ("Finished in 1936", "From further on.")]
    page = show(row(claim("contradicted", evidence=evidence, explanation="A year earlier.")))
    assert texts(page, ".claim mark") == ["finished\nin 1936", "From further on."]
    assert "A year earlier." in page.inner_text(".claim")
    assert "triage" not in page.inner_text("body")


def test_with_no_model_shared_words_are_marked_and_the_rest_listed(show):
    page = show(row(claim("low_overlap", missing=["1937"])))
    assert texts(page, ".claim mark") == ["dam", "finished"]
    assert texts(page, ".missing bdi") == ["1937"]
    assert "triage" in page.inner_text(".overview")
    assert "cannot see a negation" in page.inner_text(".overview")


def test_a_missing_quote_and_an_unread_page_are_explained(show):
    other = "https://docs.test/other"
    citations = [
        citation("quote_missing", quotes=["a fine dam"]),
        citation("unverifiable", other, reason="timeout"),
    ]
    claims = claim("unsupported", 'It is "a fine dam".'), claim("unchecked", url=other, passages=[])
    page = show(row(*claims, citations=citations))
    assert texts(page, ".claim.unsupported q") == ["a fine dam"]
    assert "the site took too long" in page.inner_text(".claim.unchecked")


def test_each_verdict_is_explained_has_its_own_symbol_and_can_be_shown_alone(show):
    page = show(row(*map(claim, VERDICTS)), row(claim("supported")))
    assert len(set(texts(page, ".legend dd"))) == len(set(texts(page, ".legend .symbol"))) == 9
    for verdict in VERDICTS:
        page.click(f".filter .{verdict}")
        expected = 2 if verdict == "supported" else 1
        for selector in (".claim", f".claim.{verdict}", ".answer"):
            assert page.locator(f"{selector}:visible").count() == expected
    page.click("text=All claims")
    assert page.locator(".claim:visible").count() == 10


@pytest.mark.parametrize("verdict", ["supported", "low_overlap"])
def test_outside_text_stays_text(show, verdict):
    text = HOSTILE + "\u202e\ud800"
    url, quoted = f"{URL}?{HOSTILE.replace(' ', '/')}", [{"url": text, "text": text}]
    fields = {"passages": quoted, "evidence": quoted, "missing": [text], "explanation": text}
    citations = [citation("dead", url, reason=text), citation("quote_missing", quotes=[text])]
    hostile = row(claim(verdict, text, url=url, **fields), citations=citations)
    page = show(hostile | {"id": text, "question": text, "error": text}, command=text)
    assert page.locator("img, script, [onerror], a[href^='//']").count() == 0
    assert page.inner_text(".said") == HOSTILE + "\\u202e\\ud800"
    assert page.get_attribute("a.url", "href") == url


def test_only_web_addresses_that_were_not_refused_are_links(show):
    refused = "https://docs.test/refused"
    odd = ["javascript:alert(1)//https://docs.test", "data:text/html,x", "[3]", f"{URL}\u202e"]
    urls = [URL, refused, *odd]
    claims = [claim("unchecked", url=url) for url in [*urls, "https://docs.test/no-status"]]
    page = show(
        row(*claims, citations=[citation(url=url) for url in urls]),
        row(citations=[citation("refused", refused)]),
    )
    assert texts(page, "a:not([href^='#'])") == [URL]


def test_nothing_would_run_if_escaping_failed(show):
    script = "<script>document.title = 'ran'</script><style>h1 { display: none }</style></main>"
    page = show(row(), edit=lambda html: html.replace("</main>", script))
    assert page.title() == "Citation check"
    assert page.is_visible("h1")


def test_it_fits_a_phone_and_follows_the_dark_setting(show):
    long = "x" * 300
    claims = [claim(verdict, long, url=URL + long, missing=[long]) for verdict in VERDICTS]
    page = show(row(*claims, id=long, question=long))
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") == 360
    background = "getComputedStyle(document.body).backgroundColor"
    light = page.evaluate(background)
    page.emulate_media(color_scheme="dark")
    assert page.evaluate(background) != light


def test_in_a_long_run_only_the_worst_answer_starts_open(show):
    page = show(*[row(claim("supported"))] * 49)
    assert page.locator(".answer:visible").count() == 49
    assert page.locator(".claim:visible").count() == 1
