"""All that an answer says, with its offsets."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._citations.claims.split import claims_of
from judgefetch._citations.model import Answer, Attribution, CitedRange, Listing, WebPage

A, B = "https://ref.example/a", "https://ref.example/b"
LISTED = (Listing((WebPage(A),)), Listing((WebPage(B),)))


def statements_of(answer):
    return [claim for claim in claims_of(answer) if claim.is_statement]


def statements(text):
    """Each as it is written in the answer, with its own citations and those that it borrows."""
    found = []
    for claim in statements_of(Answer(1, text, LISTED)):
        written = text[claim.start : claim.end]
        labels = tuple(ref.label for ref in claim.sources)
        is_own = claim.attribution is Attribution.OWN
        found.append((written, labels, ()) if is_own else (written, (), labels))
    return found


def test_an_uncited_sentence_comes_with_the_next_citation_in_its_paragraph():
    assert statements("It was May. Sales rose [1]. So it goes.\n\nCosts fell [2].") == [
        ("It was May.", (), (A,)),
        ("Sales rose [1].", (A,), ()),
        ("So it goes.", (), ()),
        ("Costs fell [2].", (B,), ()),
    ]


@pytest.mark.parametrize(
    ("before", "written", "after"),
    [
        ("# 标题\r\n\r\n1.\t", "Sales\r\n   rose [1].", "  \r\n"),
        ("```\nx\n```\n- > ", "Sales rose\n  > in May. [1]", "\n"),
        ("```markdown\n• ", "[1] says &quot;sales rose&quot;", "\n```"),
        ("| a | b |\n|---|---|\n", "| Sales | rose [1] |", ""),
        ("", "Sales rose [1].", f" Sources: [1] {A}"),
    ],
)
def test_offsets_are_those_of_the_answer_as_given(before, written, after):
    assert statements(before + written + after) == [(written, (A,), ())]


@pytest.mark.parametrize(
    "other",
    [
        "## Sales in May [2]",
        "Sales in May\n============",
        "**Sales in May**",
        "---",
        f"- [The city's report]({B})",
        f"See {B}",
        f"Lee, A., & Wu, B. (2020). How sales rose. Trade, 4. {B}",
        f"## 六、参考文献\n\n7. [Report]({B}) (2020)\n8. [Review]({B}/c)",
        f"## VI. Sources\n\n7. The city's report, {B}",
    ],
)
def test_headings_bibliographies_and_bare_links_are_no_statements(other):
    assert statements(f"{other}\n\n## Next\nSales rose [1].") == [("Sales rose [1].", (A,), ())]


def test_a_repeated_claim_is_a_statement_each_time():
    assert len(statements("Sales rose [1]. Sales rose [1].")) == 2


def test_sources_that_are_only_listed_come_with_every_sentence():
    assert statements("It rose. It fell.") == [("It rose.", (), (A, B)), ("It fell.", (), (A, B))]


PIECES = [
    A,
    "[1]",
    '"',
    "&quot;",
    "\n",
    "\n\n",
    ". ",
    " ",
    "> ",
    "- ",
    "Work is on",
    "See ",
    ":",
    "—",
]


@given(st.lists(st.sampled_from(PIECES), max_size=30).map("".join), st.integers(0, 40))
def test_no_word_vanishes_and_no_cited_page_is_lost(text, at):
    answer = Answer(1, text, ranges=(CitedRange(at, at + 9, (WebPage(B),)),))
    found = statements_of(answer)
    assert all(0 <= claim.start <= claim.end <= len(text) for claim in found)
    assert any(WebPage(B) in claim.sources for claim in claims_of(answer))
    if not any(each in text for each in (A, "[1]", ":")):
        covered = {at for claim in found for at in range(claim.start, claim.end)}
        assert {at for at, character in enumerate(text) if character == "W"} <= covered
