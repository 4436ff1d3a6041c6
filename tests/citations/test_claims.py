import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._citations.claims.quotations import quotations
from judgefetch._citations.claims.split import claims_of
from judgefetch._citations.input.locators import iter_targets
from judgefetch._citations.model import Answer, Attribution, Listing, Quotation, WebPage

A, B = "https://ref.example/a", "https://ref.example/b"
TWO = [("Sales rose.", (A,)), ("Costs fell.", (B,))]


def claims(text, **listed):
    """Each claim that has sources of its own, with their labels."""
    given = tuple(Listing((WebPage(url),), name[1:]) for name, url in listed.items())
    return [
        (claim.text, tuple(ref.label for ref in claim.sources))
        for claim in claims_of(Answer(1, text, given))
        if claim.sources and claim.attribution is not Attribution.BORROWED
    ]


@pytest.mark.parametrize(
    "text",
    [
        f"Sales rose ({A}). Costs fell ({B}).",
        f"Sales rose. {A} Costs fell. {B}",
        f"Hello. Sales rose [[1]]({A}). Costs fell [2]({B}). Goodbye.",
        f"[Sales rose]({A}). Costs [fell]({B} 'Title').",
        f'Sales <a href="{A}">rose</a>. Costs fell <{B}>.',
        f"Sales rose [1]. Costs fell [2].\n\n[1] {A}\n[2] {B}",
        f"Sales rose.[1] Costs fell. [2]\n\n1. [Title]({A})\n2. Title: {B}",
        f"Sales rose [1]. Costs fell [2]. Sources: [1] {A} [2] {B}",
        f"Sales rose[^a]. Costs fell[^b].\n\n[^a]: {A}\n[^b]: See {B}",
        f"Sales rose【1†source】. Costs fell【2】.\n\n**References:**\n[1] T\n  {A}\n[2] T\n  {B}",
        f"# Title\n- Sales rose. [1]\n- Costs fell. [2]\n## Sources\n### Web\n1. {A}\n2. {B}",
        f"1. Sales rose ({A}).\n2. Costs fell ({B}).",
        f"Sales rose.\nSource: {A}\n\nCosts fell.\n\nSee {B}",
        f"Sales\r\nrose [1].\r\n\r\nCosts fell [2].\r\n\r\n[1]: {A}\r\n[2]: {B}",
        f"Sales rose [Source 1]. Costs fell [Source 2].\n\nSource 1: {A}\nSource 2: {B}",
        f"Sales rose [source]({A}). Costs fell [Source]({B}).",
        f"Sales rose [1].\n\nSources:\n[1] {A}\n[2] {B}\n\n- Costs fell [2].",
    ],
)
def test_each_style_of_citing_gives_the_same_claims(text):
    assert claims(text) == TWO


@pytest.mark.parametrize("markers", ["[1][2]", "[1, 2]", "[1-2]", "[1] [2]", "【1，2】"])
def test_several_markers(markers):
    assert claims(f"Dr. Lee saw 4.5% {markers}.", n1=A, n2=B) == [("Dr. Lee saw 4.5%.", (A, B))]


@pytest.mark.parametrize(
    "claim", ["On Jan. 5 it rose", "On p. 5 Lee Jr. Ltd. saw 4%", "Выросли, т. е. на 4%"]
)
def test_an_abbreviation_does_not_cut_a_claim_short(claim):
    assert claims(f"Hello. {claim} [1].", n1=A) == [(f"{claim}.", (A,))]


@pytest.mark.parametrize(
    "text",
    [
        "Sales rose [1]. iPhones fell [2].",
        "It has vitamin C. [1] Costs fell. [2]",
        "बढ़ी [1]। गिरी [2]।",
    ],
)
def test_two_sentences_do_not_pool_their_citations(text):
    assert [urls for _, urls in claims(text, n1=A, n2=B)] == [(A,), (B,)]


def binding(text):
    """The binding quotations, by the sources that they are sought in."""
    found = {}
    for claim, urls in claims(text):
        found.setdefault(urls, []).extend(q.text for q in quotations(claim) if q.binding)
    return [(quotes, urls) for urls, quotes in found.items()]


@pytest.mark.parametrize(
    "form",
    [
        'Source: {url}\nQuote: "{quote}"',
        'Quote: "{quote}"\nSource: {url}',
        '"{quote}"\n\nSource: {url}',
        "From {url}:\n\n> {quote}",
        "> {quote}\n> Source: {url}",
        "> {quote}\n> -- Lee, {url}",
        "> {quote} — [Lee]({url})",
        "> {quote} ([Lee]({url}))",
        'It says “{quote}" ({url}).',
        "Han sa ”{quote}” ({url}).",
        "It says '{quote}' ({url}).",
        'It says "<b>{quote}</b>" ({url}).',
    ],
)
@pytest.mark.parametrize("intro", ["", "Here they are.\n\n"])
def test_each_quotation_goes_with_its_own_source(intro, form):
    one, two = "the workers' pay rose", "costs fell by 40%"
    text = f"{intro}{form.format(url=A, quote=one)}\n\n{form.format(url=B, quote=two)}"
    assert binding(text) == [([one], (A,)), ([two], (B,))]


@pytest.mark.parametrize(
    ("text", "quotes"),
    [
        (f'It ({A}) says:\n- "Pay rose"\n- "So did tax"', ["Pay rose", "So did tax"]),
        (f'"Costs fell," she said ({A}).', ["Costs fell,"]),
        (f'According to {A}, "sales rose".', ["sales rose"]),
        (f'It found "40% growth" ({A}).', ["40% growth"]),
        (f"It says '40% of sales rose' ({A}).", ["40% of sales rose"]),
        (f'> Sales rose by "forty" points ({A})', ['Sales rose by "forty" points']),
        (f"> Note: this is my own view of {A}", []),
    ],
)
def test_what_must_be_in_the_page(text, quotes):
    assert binding(text) == [(quotes, (A,))]


def test_chinese_sentences():
    assert claims("销量上升[1]。成本下降。[2]", n1=A, n2=B) == [
        ("销量上升。", (A,)),
        ("成本下降。", (B,)),
    ]


def test_sources_that_no_sentence_names_bear_on_the_whole_answer():
    whole = [("Sales rose.", (A, B)), ("Costs fell.", (A, B))]
    assert claims("Sales rose. Costs fell.", n1=A, n2=B) == whole
    assert claims(f"Sales rose. Costs fell.\n\nSources:\n- {A}\n- {B}") == whole


def test_a_list_of_sources_is_no_claim_and_its_titles_are_no_quotations():
    text = f'Sales rose [1].\n\n## Sources\n1. Lee, "How sales rose", {A}\n2. "Why costs fell" {B}'
    assert claims(text) == [("Sales rose.", (A,)), ("", (B,))]


def test_a_marker_with_no_source_is_kept_and_code_has_no_markers():
    assert claims("In [2024] `x[3]` rose [1][7].\n```\ny[2]\n```", n1=A) == [
        ("In [2024] `x[3]` rose.", (A, "[7]"))
    ]


@pytest.mark.parametrize(
    "text",
    [
        f'It says "Sales rose. Costs fell." ({A})',
        f'It says "Sales rose. Costs fell." That is in the report ({A}).',
        f'The report ({A}) is clear. It says "Sales rose. Costs fell."',
        f"> Sales rose.\n> Costs fell.\n>\n> — [The report]({A})",
        f"The [report]({A}) puts it so:\n\n> Sales rose. Costs fell.",
        f'["Sales rose. Costs fell."]({A})',
        f"Er schreibt „Sales rose. Costs fell.“ {A}",
        f"Lee's view is 'Sales rose. Costs fell.' ({A})",
        f"It says &quot;Sales rose. Costs fell.&quot; ({A})",
    ],
)
def test_a_quotation_stays_whole_and_with_its_citation(text):
    quoting = [(urls, quotations(claim)) for claim, urls in claims(text) if quotations(claim)]
    assert quoting == [((A,), [Quotation("Sales rose. Costs fell.", True)])]


@pytest.mark.parametrize(
    "text",
    [
        'There is no "best" way.',
        'If a law is "just", the state may enforce it.',
        'The so-called "five year growth plan" failed.',
        'It began with a "first pass yield" figure.',
        'Read "The Wealth of Nations" first.',
        "Lee's and the workers' plan isn't from the '90s.",
        'A 5" nail and a longer 7" nail.',
        'Run `echo "one two three four"` first.',
        "国家“重大专项”拨款。",
    ],
)
def test_scare_quotes_titles_and_apostrophes_bind_nobody(text):
    assert not any(quotation.binding for quotation in quotations(text))


PARTS = [
    A,
    B,
    "[1]",
    "[2]",
    "](",
    "[",
    ")",
    '"',
    "\n",
    "\n\n",
    ". ",
    " ",
    "Sources",
    "> ",
    "x",
]


@given(st.lists(st.sampled_from([*PARTS, "1. ", "# ", "“", "”"]), max_size=30).map("".join))
def test_no_url_outside_code_is_dropped(text):
    targets = {url for _, _, url in iter_targets(text)}
    assert targets <= {url for _, urls in claims(text) for url in urls}
