"""What is hidden is no pass, and what was not really read is no accusation."""

import pytest

from judgefetch._citations.evidence.examine import examine
from judgefetch._citations.model import Chunk, Claim, Quotation, Source

A = "https://ref.example/a"
TRUE = "The bridge opened to traffic in May"
QUOTED = f"It says “{TRUE}” ({A})."
INVENTED = f"It says “the ferry will run for ten more years” ({A})."
SEEN = "<p>The works were abandoned after the flood.</p>"
FILLER = "Traffic on the old bridge in May was light, as it opened late each day.\n" * 60


def evidence_for(text, claim, *quotes):
    chunk = Chunk("1", text)
    claim = Claim(claim, (chunk,), quotes=tuple(Quotation(quote, True) for quote in quotes))
    return examine([claim], {chunk: Source(chunk, text)})[0].findings["1"]


@pytest.mark.parametrize(
    "markup",
    [f"<div hidden>{TRUE}.</div>", "<p>The bridge <i hidden>opened to traffic</i> in May."],
)
def test_a_quote_in_hidden_text_is_no_pass_and_no_accusation(verify, lab, markup):
    lab.page(A, SEEN + markup)
    hidden, invented = verify(QUOTED, INVENTED).results
    [citation] = hidden["citations"]
    assert (citation["status"], citation["reason"]) == ("unverifiable", "hidden_text")
    assert (citation["flags"], hidden["outcome"]) == (["hidden_text"], "unsure")
    assert [(c["status"], c["flags"]) for c in invented["citations"]] == [("quote_missing", [])]


@pytest.mark.parametrize(
    "markup",
    [
        f"<p>{TRUE}.<div hidden>{TRUE}.</div>",
        "<p>The bridge opened <i hidden>(see the map) </i>to traffic in May.",
        f"<body style=display:none><p>{TRUE}.<script src=/app.js></script>",
    ],
)
def test_a_quote_that_a_reader_sees_is_found(verify, lab, markup):
    lab.page(A, markup)
    assert [(c["status"], c["flags"]) for c in verify(QUOTED).citations] == [("quote_found", [])]


def test_a_claim_that_only_hidden_text_bears_on_is_not_checked(verify, lab):
    lab.page(A, f"{SEEN}<div hidden>{TRUE}.</div>")
    ran = verify(f"{TRUE} ({A}).", f"The works were abandoned ({A}).")
    assert ran.outcomes == [("unverifiable", "hidden_text"), ("fetched", None)]
    [claim] = ran.results[0]["claims"]
    assert (claim["verdict"], claim["reason"]) == ("unchecked", "hidden_text")
    assert [passage["text"] for passage in claim["passages"]] == [SEEN[3:-4]]
    assert ran.results[0]["outcome"] == "unsure"


@pytest.mark.parametrize(
    ("link", "outcome"),
    [("/a?page=2", ("unverifiable", "partial_text")), ("/the-ferry/", ("quote_missing", None))],
)
def test_the_first_page_of_several_convicts_no_quote(verify, lab, link, outcome):
    lab.page(A, f'<link rel=next href="{link}"><p>{TRUE}.')
    assert verify(INVENTED, QUOTED).outcomes == [outcome, ("quote_found", None)]


@pytest.mark.parametrize(
    "between", [" ", "\n", f" {'in any of the years that we studied, or any place, ' * 50}"]
)
def test_a_checker_sees_the_whole_sentence_of_a_quote(between):
    sentence = f"{'After a long and careful review of it, ' * 3}we found no evidence that{between}"
    sentence += "The Span was safe for lorries, whatever was said."
    quote = "The Span was safe for lorries"
    finding = evidence_for(f"{FILLER}{sentence}\n{FILLER}", f"{TRUE}: {quote}", quote)
    assert any(sentence in passage for passage in finding.passages)


@pytest.mark.parametrize(
    ("claim", "status"),
    [
        ("The article “Why the bridge opened so late” covers it", "fetched"),
        ("See Hale's 2031 report “A bridge over the estuary”", "fetched"),
        ("Her essay, “Why the bridge opened so late,” covers it", "fetched"),
        ("In “Why the bridge opened so late”, Hale argues that it did", "fetched"),
        ("“Why the bridge opened so late” by Ruth Hale covers it", "fetched"),
        ("According to the article, “The bridge was closed for good”", "quote_missing"),
        ("In the report, “The bridge was closed for good”", "quote_missing"),
        ("The article says “The bridge was closed for good”", "quote_missing"),
        ("The authors report “The bridge was closed for good”", "quote_missing"),
        ("The report: “The bridge was closed for good”", "quote_missing"),
        ("The headline reads “A new way over the water”", "quote_found"),
    ],
)
def test_the_title_of_a_work_is_no_quote(verify, lab, claim, status):
    lab.page(A, f"<title>A new way over the water</title><p>{TRUE}.")
    assert verify(f"{claim} ({A}).").statuses == [status]
