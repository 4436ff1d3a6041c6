"""The results page's controls, in Chromium and in Firefox."""

import io
import json
import time
from dataclasses import replace

import pytest
from pypdf import PdfReader

from chromium import browser  # noqa: F401
from firefox import firefox_page  # noqa: F401
from judgefetch._citations.model import Label
from judgefetch._citations.report.page import document
from made_results import URL, citation, claim, page_of, result

TRUE = claim("supported", "The dam is old.")
DEAD = claim("unsupported", "The weir & lock are gone.", 16, reason="dead")
RESULTS = [
    result(TRUE, id="good", groups={"topic": "law"}, label=Label.BAD),
    result(TRUE, DEAD, id="dead", citations=[citation("dead", claim=DEAD.text)]),
    result(claim("contradicted", "The dam is new."), id="wrong", groups={"topic": "law"}),
    result(TRUE, claim("uncited", "Otters like it.", 16), id="thin é"),
    *(result(TRUE, id=f"plain{number}") for number in range(3)),
]
EVERY = ["wrong", "dead", "thin é", "good", "plain0", "plain1", "plain2"]


class Reader:
    """Someone with the page open."""

    def __init__(self, page, folder):
        self.page = page
        self.click = page.click
        self.evaluate = page.evaluate
        self._folder = folder

    def open(self, results=RESULTS, anchor="", edit=lambda html: html):
        path = self._folder / "results.html"
        path.write_text(edit(page_of(results)), "utf-8")
        self.page.goto("about:blank")
        self.page.goto(path.as_uri() + anchor)
        self.wait_for(lambda: "loading" not in self.texts("#shown")[0])

    def wait_for(self, condition):
        deadline = time.monotonic() + 60
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.05)

    def texts(self, selector):
        """The text of each match that can be seen."""
        matches = f"[...document.querySelectorAll({json.dumps(selector)})]"
        return self.evaluate(f"{matches}.filter(e => e.checkVisibility()).map(e => e.textContent)")

    def choose(self, name, value):
        menu = f"document.forms[0].elements.{name}"
        event = "new Event('input', {bubbles: true})"
        self.evaluate(f"({menu}.value = '{value}', {menu}.dispatchEvent({event}))")

    def is_in_view(self, selector):
        top = self.evaluate(f"document.querySelector('{selector}').getBoundingClientRect().top")
        return 0 <= top < self.evaluate("innerHeight")

    @property
    def answers(self):
        return self.texts(".title a bdi")

    @property
    def claims(self):
        return self.texts(".said")


@pytest.fixture(params=["chromium", "firefox"])
def reader(request, tmp_path, monkeypatch):
    # So that every control has both plain and compressed answers to work on.
    monkeypatch.setattr(document, "PLAIN_ANSWERS", 2)
    size = {"width": 1200, "height": 700}
    if request.param == "firefox":
        page = request.getfixturevalue("firefox_page")
        page.set_viewport_size(size)
        yield Reader(page, tmp_path)
    else:
        with request.getfixturevalue("browser").new_context(offline=True, viewport=size) as context:
            yield Reader(context.new_page(), tmp_path)


def test_only_the_worst_answer_starts_open_and_all_can_be_opened(reader):
    reader.open()
    assert (reader.answers, reader.claims) == (EVERY, ["The dam is new."])
    reader.click("#open-all")
    assert len(reader.claims) == 9
    reader.click("#open-all")
    assert reader.claims == []
    reader.click("#answer-good .question")
    assert reader.claims == [TRUE.text]


def test_each_filter_shows_its_claims_already_open(reader):
    reader.open()
    reader.click("[value='outcome:unsure']")
    assert (reader.answers, len(reader.claims)) == (["thin é"], 2)
    reader.click("[name=outcome][value='']")
    reader.choose("fault", "fault:dead")
    assert (reader.answers, reader.claims) == (["dead"], [DEAD.text])
    reader.choose("verdict", "verdict:uncited")
    assert reader.answers == []
    reader.choose("fault", "")
    assert (reader.answers, reader.claims) == (["thin é"], ["Otters like it."])
    reader.choose("verdict", "")
    assert reader.answers == EVERY


def test_a_group_and_the_disagreements_can_be_shown_alone(reader):
    reader.open()
    reader.click(".groups button")
    assert reader.answers == ["wrong", "good"]
    reader.click("#disagreements button")
    assert (reader.answers, reader.claims) == (["good"], [TRUE.text])


@pytest.mark.parametrize(("words", "found"), [("OTTERS like", ["thin é"]), ("weir & l", ["dead"])])
def test_search(reader, words, found):
    reader.open()
    reader.page.type("[type=search]", words)
    reader.wait_for(lambda: reader.answers == found)
    assert len(reader.claims) == 2


def test_a_link_opens_its_answer_even_past_a_filter(reader):
    reader.open(anchor="#answer-thin%20%C3%A9")
    assert "Otters like it." in reader.claims and reader.is_in_view(".answer.pointed")
    reader.click("[value='outcome:failed']")
    reader.click("#disagreements a")
    assert reader.texts(".pointed .title a") == ["Answer good"]
    assert reader.evaluate("location.hash") == "#answer-good"


def test_a_claim_leads_to_its_evidence_and_back(reader):
    reader.open(anchor="#answer-dead")
    reader.click("#answer-dead .stretch.unsupported")
    assert reader.texts(".pointed .said") == [DEAD.text]
    reader.choose("fault", "fault:dead")
    reader.click("#answer-dead .claim.unsupported button")
    assert reader.texts(".stretch.pointed") == [DEAD.text]


def test_a_long_run_comes_in_steps_and_a_link_reaches_its_end(reader):
    reader.open([result(TRUE, id=number) for number in range(230)], anchor="#answer-229")
    assert (len(reader.answers), reader.texts(".pointed .title a")) == (201, ["Answer 229"])
    reader.click("#more")
    assert (len(reader.answers), reader.texts("#more")) == (230, [])


def test_every_answer_is_printed_open(reader):
    reader.open()
    printed = " ".join(
        page.extract_text() for page in PdfReader(io.BytesIO(reader.page.pdf())).pages
    )
    printed = " ".join(printed.split())
    assert "Otters like it." in printed and printed.count("Claim 1") == len(RESULTS)
    assert "Open all" not in printed
    reader.wait_for(lambda: reader.claims == ["The dam is new."])


def test_the_print_button_prints_past_the_answers_that_are_shown(reader):
    reader.open([result(TRUE, id=number) for number in range(230)])
    reader.evaluate("void (window.print = () => dispatchEvent(new Event('beforeprint')))")
    reader.click("#print")
    assert len(reader.claims) == 230


def test_compressed_outside_text_stays_text(reader):
    text = "</script><img src=x onerror=document.title=1>"
    reader.open([result(claim("supported", text), id=f"{text}{n}") for n in range(4)])
    assert (reader.claims, reader.evaluate("document.images.length")) == ([text] * 4, 0)


def test_nothing_else_would_run_if_escaping_failed(reader):
    script = "<script>document.title = 'ran'</script><style>h1 { display: none }</style></main>"
    reader.open(edit=lambda html: html.replace("</main>", script))
    assert reader.evaluate("document.title").startswith("The gate failed")
    assert reader.texts("h1") == ["The gate failed"]


def test_it_fits_a_phone_and_no_answer_scrolls_inside_a_box(reader):
    long = "x" * 300
    table = "| a " * 30 + "|\n" + "|-" * 30 + "|\n\n" + "A line.\n\n" * 80
    row = result(claim("undecided", long, url=URL + long, missing=[long]), answer=table + long)
    reader.page.set_viewport_size({"width": 360, "height": 700})
    reader.open([replace(row, id=long, question=long, groups={long: long}, label=Label.BAD)])
    root = "document.documentElement"
    assert reader.evaluate(f"{root}.scrollWidth - {root}.clientWidth") == 0
    assert reader.evaluate("document.querySelectorAll('.text')[1].clientHeight") > 2000
