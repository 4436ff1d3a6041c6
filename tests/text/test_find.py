import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch import ToolRefused
from judgefetch._text.find import passages

FILLER = "Nothing of note happens in this line.\n" * 300


def shown(result):
    """Each passage, with the place that the result gives for it."""
    parts = re.split(r"\n\n\[Characters ([\d,]+) to ([\d,]+)\]\n", result)[1:]
    starts, ends = ([int(n.replace(",", "")) for n in parts[i::3]] for i in (0, 1))
    return list(zip(starts, ends, parts[2::3], strict=True))


def test_find_reads_a_page_that_is_too_long_to_return(fetch):
    text = FILLER * 30 + "The dam holds 39 cubic km.\n" + FILLER
    with pytest.raises(ToolRefused, match="body_too_large"):
        fetch(text, "text/plain")
    page = fetch(text, "text/plain", find="the dam holds")
    assert "The dam holds 39 cubic km." in page.fenced
    assert f"The page has {len(text):,} characters" in page.fenced
    assert len(page.fenced) < 2_000


@pytest.mark.parametrize(
    ("written", "phrase"),
    [
        ("it’s a 5‑year plan…", '"IT\'S a 5-year plan..."'),
        ("Sales\n  rose\xa0in May", "sales rose in may"),
        ("an eﬃcient inter-\nnational café", "efficient international cafe"),
        ("Sales rose in May", "_Sales_ __rose__"),
        ("Große Straße", "GROSSE STRASSE"),
        ("舍利子，色不異空。", "“**色不 異空**”"),
        ("２０２４年のｶﾞｲﾄﾞ", "2024年のガイド"),
        ("call f(x) [a+b]*", "f(x) [a+b]*"),
    ],
)
def test_the_phrase_is_found_however_it_is_set(written, phrase):
    result = passages(f"{FILLER}{written}\n{FILLER}", phrase, 200_000)
    assert "match the phrase" in result
    assert written in result


@pytest.mark.parametrize(
    ("written", "phrase"),
    [
        ("In May, against all forecasts, sales rose.", "note that sales rose in May"),
        ("东京的人口在去年持续增长。", "东京人口增长"),
    ],
)
def test_failing_that_its_words_are(written, phrase):
    result = passages(f"Sales.\n{FILLER}{written}\n{FILLER}", phrase, 1_200)
    assert "The phrase is not in it" in result
    assert written in result


@pytest.mark.parametrize("phrase", ["zebra crossing", "", " … ", "\ud800", "zebra app"])
def test_no_match_says_so_without_the_phrase(phrase):
    assert passages(FILLER, phrase, 200_000) == (
        "[The page has 11,400 characters. Neither the phrase nor any of its words is in it.]"
    )


def test_matches_that_are_not_shown_are_counted():
    result = passages(f"{FILLER}A zebra.\n" * 12, "zebra", 200_000)
    assert "Matches: 12. Not shown: 7." in result
    assert result.count("zebra") == 5


def test_a_whole_word_comes_before_parts_of_others():
    assert "Modern art." in passages(f"A start.{FILLER}" * 9 + "Modern art.", "art", 200_000)


@pytest.mark.parametrize("phrase", ["art", "zebra art"])
def test_a_whole_word_is_found_after_hundreds_of_parts(phrase):
    assert "Modern art." in passages("start " * 900 + FILLER + "Modern art.", phrase, 200_000)


def test_a_passage_is_cut_between_words():
    ((_, _, passage),) = shown(passages("illegal " * 200 + "zebra" + " 1400" * 200, "zebra", 9_000))
    assert set(passage.split()) == {"illegal", "zebra", "1400"}


def test_an_overlong_phrase_is_refused(fetch):
    with pytest.raises(ToolRefused, match="invalid_arguments"):
        fetch(FILLER, "text/plain", find="a" * 2_001)


TEXTS = st.text("ab ßﬁ\n字é\u0301’-😀", max_size=400)


@given(TEXTS, st.integers(1, 9), TEXTS, st.integers(0, 3_000))
def test_passages_fit_and_stand_where_they_say(text, repeats, phrase, max_bytes):
    result = passages(text * repeats, phrase, max_bytes)
    assert len(result.encode()) <= max_bytes
    for start, end, passage in shown(result):
        assert (text * repeats)[start - 1 : end] == passage


@given(TEXTS, TEXTS, TEXTS)
def test_any_part_of_the_page_is_found(before, middle, after):
    quote = f"X{middle}Y"
    assert quote in passages(before * 3 + quote + after * 3, quote, 200_000)
