"""Whether a PDF's text is language, or the numbers of a font's glyphs read as characters."""

import re
import unicodedata
from collections import Counter

_SAMPLE = 3_000  # characters of a page
_MIN_CHARACTERS = 20
_MIN_WORDS = 5
_COMMON_LETTERS = "aeinorstlu"  # about 70% of a text in most languages that use them

# The glyph for a space mostly comes out as one control character, between every two words.
_GLYPH_WORDS = re.compile(r"([\x01-\x08\x0e-\x1f])(?:[^\s\x01-\x1f]{2,20}+\1){3}")
_GLYPH_NAMES = re.compile(r"(?:/[A-Za-z]{0,5}\d{1,5} ?|\(cid:\d+\) ?){12}")
_REPEATS = re.compile(r"(\W)(?: ?\1)++")  # a rule, or the dots of a table of contents
_LATIN_WORD = re.compile(r"(?<![^\W\d])[A-Za-z]{3,}+(?![^\W\d])")
_UNSPEAKABLE = re.compile(r"\A[^aeiouy]+\Z|[^aeiouy]{6}|q[^uai]|[^aeiouy]{2}[jqx]|[jx][^aeiouy]{2}")
_ONE_SCRIPT = {"HIRAGANA": "CJK", "KATAKANA": "CJK", "HANGUL": "CJK"}


def is_garbled(page: str) -> bool:
    if _GLYPH_WORDS.search(page) or _GLYPH_NAMES.search(page):
        return True
    sample = page[:_SAMPLE]
    characters = Counter("".join(_REPEATS.sub(r"\1", sample).split()))
    if _count(characters, "Cc", "Co", "Cn") + page.count("\ufffd") > max(len(sample) / 5, 5):
        return True
    if characters.total() < _MIN_CHARACTERS:
        return False
    is_mostly_signs = _count(characters, "L", "M", "N") < characters.total() / 2
    return is_mostly_signs or _mixes_scripts(characters) or _cannot_be_spoken(sample)


def _count(characters: Counter[str], *categories: str) -> int:
    return sum(
        count
        for character, count in characters.items()
        if unicodedata.category(character).startswith(categories)
    )


def _mixes_scripts(characters: Counter[str]) -> bool:
    """The glyph numbers of a large font fall all over Unicode."""
    scripts: Counter[str] = Counter()
    for character, count in characters.items():
        if character.isalpha():
            script = unicodedata.name(character, "").partition(" ")[0]
            scripts[_ONE_SCRIPT.get(script, script)] += count
    return sum(count for _, count in scripts.most_common(3)) < scripts.total() * 0.8


def _cannot_be_spoken(sample: str) -> bool:
    """Letters that stand for other letters make rare letters common, and words without vowels."""
    every_word = _LATIN_WORD.findall(sample)
    letters = "".join(every_word).lower()
    words = {word.lower() for word in every_word if len(word) > 5 or not word.isupper()}
    if len(words) < _MIN_WORDS or len(letters) < len(sample) / 2:
        return False
    odd_share = sum(bool(_UNSPEAKABLE.search(word)) for word in words) / len(words)
    common_share = sum(map(letters.count, _COMMON_LETTERS)) / len(letters)
    return odd_share > 0.15 and common_share < 0.55
