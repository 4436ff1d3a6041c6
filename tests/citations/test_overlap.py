import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._citations.evidence.overlap import overlap

PAGE = ["The Alder dam was finished in 1936. It holds 39 cubic km and supplies 1,500 farms."]


def test_a_claim_in_the_pages_words():
    assert overlap("The Alder dam was finished in 1936.", PAGE) == (1, [])


def test_a_claim_about_something_else():
    assert overlap("Zebras graze.", PAGE) == (0, ["Zebras", "graze"])


def test_figures_and_names_are_listed_first_as_the_claim_writes_them():
    result = overlap("Engineers hurriedly finished Zoë's dam in 1937, 12.5% late.", PAGE)
    assert result.missing == ["1937", "12.5%", "Zoë", "Engineers", "hurriedly", "late"]


def test_a_lacking_figure_or_name_costs_more_than_a_word():
    figure, name, word = (
        overlap(f"The Alder dam was finished in {last}", PAGE).score
        for last in ("1937", "Peru", "haste")
    )
    assert figure == name < word


def test_words_that_stand_together_count_for_more():
    apart = overlap("Alder dam", ["Alder trees.", "A dam."])
    assert apart.missing == []
    assert apart.score < overlap("Alder dam", PAGE).score


@pytest.mark.parametrize(
    ("claim", "passage"),
    [
        ("1500", "1,500"),
        ("1,500", "1 500"),
        ("3.5", "3,5"),
        ("5", "five"),
        ("five", "5.0"),
        ("4th", "4"),
        ("August", "Aug. 10"),
        ("supplied", "Supplies"),
        ("Beyonce", "BEYONCÉ"),
        ("cafe\u0301s", "café"),
        ("2024", "２０２４年"),
        ("GPU", "使用GPU训练"),
    ],
)
def test_another_spelling_is_the_same(claim, passage):
    assert overlap(claim, [passage]).score == 1


@pytest.mark.parametrize(
    ("claim", "passage"),
    [
        ("19", "1990"),
        ("90", "1990"),
        ("5", "4.5"),
        ("4", "4.5"),
        ("500", "1,500"),
        ("legal", "illegal"),
        ("art", "article"),
        ("WHO", "whole"),
    ],
)
def test_part_of_a_word_or_figure_is_not(claim, passage):
    assert overlap(claim, [passage]) == (0, [claim])


@pytest.mark.parametrize(
    "claim",
    [
        "7. The **Alder** _dam_ was `finished` in 1936 [12][^3].",
        "The [Alder dam](https://docs.test/2020/zebra) was finished.",
        "The Alder dam was finished ([Daily Zebra](https://docs.test/a)).",
        "| Alder&nbsp;dam<br>finished | 1936 | https://docs.test/77 |",
    ],
)
def test_markdown_and_citations_are_not_part_of_the_claim(claim):
    assert overlap(claim, PAGE) == (1, [])


@pytest.mark.parametrize("claim", ["", "It is so.", "[1]", "https://docs.test/a", "\ud800"])
def test_a_claim_with_nothing_to_compare(claim):
    assert overlap(claim, PAGE) == (None, [])


def test_chinese_and_japanese():
    assert overlap("东京人口增长", ["东京的人口在去年持续增长。"]) == (1, [])
    assert overlap("東京で人口が増加した", ["東京の人口は増加している。"]) == (1, [])
    other = overlap("大阪人口下降了3%", ["东京的人口在去年持续增长。"])
    assert other.score < 0.5
    assert other.missing == ["3%", "大阪", "下降"]


def test_it_cannot_see_a_negation():
    result = overlap("The Alder dam was not finished in 1936.", PAGE)
    assert result.score > 0.5
    assert result.missing == ["not"]


@given(st.text(max_size=200), st.lists(st.text(max_size=200), max_size=3))
def test_any_text_gives_a_share(claim, passages):
    result = overlap(claim, passages)
    assert result.score is None or 0 <= result.score <= 1
    assert all(result.missing)


@given(st.text("ab AB.,12字典的é", max_size=100))
def test_a_claim_lacks_nothing_of_itself(words):
    assert overlap(f"So {words}", [words]).missing == []
