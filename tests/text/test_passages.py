import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judgefetch._text.find import passages as find
from judgefetch._text.passages import best_passages
from judgefetch._text.terms import lowered

FILLER = ["Nothing of note happens in this line."] * 200
DAM = "The Alder dam was finished in 1936 and holds 39 cubic km."


def page(*middle, join=" "):
    return join.join([*FILLER, *middle, *FILLER])


def holds(passages, sentence):
    return any(sentence in passage for passage in passages)


def test_a_page_that_fits_is_given_whole():
    assert best_passages(" One.\nTwo.\n", "three") == [" One.\nTwo.\n"]


@pytest.mark.parametrize("text", ["", " \n", " " * 3_000])
def test_a_blank_page_has_no_passage(text):
    assert best_passages(text, "dam") == []


@pytest.mark.parametrize("query", ["", "the of", "zebra"])
def test_with_no_match_the_page_is_given_from_its_start(query):
    (passage,) = best_passages("First words. " + page(), query)
    assert passage.startswith("First words.")
    assert len(passage) > 1_900


@pytest.mark.parametrize("join", ["\n", " "])
def test_a_sentence_comes_joined_to_its_neighbours(join):
    around = ["Work began in spring.", DAM, "It has never been full."]
    assert holds(best_passages(page(*around, join=join), "Finishing the dams"), join.join(around))


def test_each_part_of_a_claim_is_covered():
    cost = "It cost 49 million."
    text = page(*[DAM] * 100, *FILLER, cost)
    chosen = best_passages(text, "The Alder dam was finished in 1936, for 49 million")
    assert holds(chosen, DAM)
    assert holds(chosen, cost)


def test_an_abbreviation_does_not_end_a_sentence():
    sentence = "Gov. J. Smith met Dr. Lee at the dam on Aug. 10 for talks."
    assert best_passages(page(sentence), "dam", len(sentence) + 1) == [sentence]


@pytest.mark.parametrize(
    ("filler", "sentence", "query"),
    [
        ("今天没有什么特别的事情。", "东京的人口在去年持续增长。", "东京人口增长"),
        (
            "今日は何もありません。",
            "東京の人口は２０２４年に増加した。",
            "2024年、東京で人口が増加",
        ),
        ("오늘은 아무 일도 없다. ", "서울의 인구는 줄었다.", "서울 인구가"),
        ("İİİ İstanbul güzel. ", "Le café a fermé.", "CAFE"),
    ],
)
def test_other_scripts(filler, sentence, query):
    assert holds(best_passages(filler * 400 + sentence + filler * 400, query, 100), sentence)


@pytest.mark.parametrize("unit", ["a", "a ", "\u0301\u0316", "1,", ".", "字", "\n"])
def test_a_huge_page_with_no_sentences(unit):
    text = f"x{unit * 500_000} zebra {unit * 1_000}"
    assert holds(best_passages(text, f"zebra {unit * 5_000}"), "zebra")


def test_find_puts_the_same_sentence_first():
    text = page("A dam.", *FILLER, DAM, *FILLER, "In 1936.")
    query = "when the 1936 dams of Alder were finishing"
    assert best_passages(text, query, len(DAM) + 1) == [DAM]
    assert DAM in find(text, query, 600)


TEXTS = st.text("ab AB.\n。字典İßé\u03011,😀\ud800", max_size=300)


@given(TEXTS, st.integers(1, 9), TEXTS, st.integers(1, 500))
def test_passages_are_the_pages_own_in_order_and_within_the_limit(text, repeats, query, limit):
    text *= repeats
    passages = best_passages(text, query, limit)
    assert sum(map(len, passages)) <= limit
    assert bool(passages) == bool(text.strip())
    at = 0
    for passage in passages:
        assert passage.strip()
        at = text.index(passage, at) + len(passage)


LATIN = [*map(chr, range(0xC0, 0x250)), *map(chr, range(0x1E00, 0x1F00))]


@given(st.text(st.sampled_from([*LATIN, *"aZ ςΆ％Ｂ漢\ud800"])))
def test_a_text_is_lowered_as_each_of_its_letters_is(text):
    assert lowered(text) == "".join(map(lowered, text))
    assert len(lowered(text)) == len(text)


@pytest.mark.parametrize("count", [30, len(LATIN)])
def test_accents_go_however_many_kinds_a_page_has(count):
    letters = [letter for letter in LATIN[:count] if letter != "İ"]
    bare = [unicodedata.normalize("NFKD", letter.lower())[0] for letter in letters]
    assert lowered(" ".join(letters)) == " ".join(bare)
