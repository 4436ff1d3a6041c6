"""The words, names and figures of a claim or a query, and where they stand in a text.

Only the query is split into words. A page is searched with `str.find`, which is many times faster.
"""

import re
import unicodedata
from collections.abc import Iterator
from enum import Enum
from typing import NamedTuple

_MAX_QUERY = 4_000  # characters
_MAX_TRIES = 3_000  # places looked at for one term, among them those inside other words
_STEM = 6  # letters

# These scripts put no space between words, so pairs of characters stand in for them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
_UNSPACED += "\uac00-\ud7a3"  # Korean has spaces, but attaches particles to its words
# `\w` leaves out combining marks, which are the vowels of Indic scripts.
_MARKS = "".join(c for c in map(chr, range(0x300, 0xE00)) if unicodedata.category(c)[0] == "M")
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[{_MARKS}])"
_TOKEN = re.compile(rf"(\d++(?:[.,]\d++)*+)(?:st|nd|rd|th|s)?+|([{_UNSPACED}]++)|{_LETTER}++")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|ly|(?<!s)s|e|y)$")
_HIRAGANA = re.compile("[\u3041-\u309f]+")
_COMMON = frozenset(
    re.findall(
        r"\w+",
        """a about after all also although among an and any are as at be because been before being
        between both but by can could did do does during each either for from had has have he her
        here him his how however i if in into is it its later may might more most much must of on
        one only or other our out over s she should since so some such t than that the their them
        then there these they this those through thus to under until up upon us very was we were
        what when where whether which while who whom whose why will with within would you your""",
    )
)

_ACCENTED = re.compile("[\xc0-\u024f\u0386-\u03ce\u1e00-\u1eff\uff10-\uff5a]+")
_UNACCENTED = {
    code: unicodedata.normalize("NFKD", chr(code))[0]
    for code in range(0xC0, 0xFF5B)
    if code < 0x1F00 or code > 0xFF00
    if _ACCENTED.match(chr(code))
} | {ord("ς"): "σ"}


class Kind(Enum):
    FIGURE = "figure"
    NAME = "name"
    WORD = "word"


class Term(NamedTuple):
    stem: str
    kind: Kind
    start: int  # in the query
    end: int


def lowered(text: str) -> str:
    """In lower case and without accents, with every character still at its offset."""
    lower = text.replace("İ", "i").lower()  # the one letter that `lower` makes into two
    return lower if lower.isascii() else _ACCENTED.sub(_unaccented, lower)


def _unaccented(match: re.Match[str]) -> str:
    return match[0].translate(_UNACCENTED)


def terms(query: str) -> list[Term]:
    """In the query's order, each stem once, and without the commonest English words."""
    found: dict[str, Term] = {}
    for term in _every_term(query[:_MAX_QUERY]):
        found.setdefault(term.stem, term)
    return list(found.values())


def _every_term(query: str) -> Iterator[Term]:
    for number, token in enumerate(_TOKEN.finditer(lowered(query))):
        word, (start, end) = token[0], token.span()
        if token[1]:
            yield Term(token[1], Kind.FIGURE, start, end)
        elif token[2]:
            for at in range(max(len(word) - 1, 1)):
                if not _HIRAGANA.fullmatch(pair := word[at : at + 2]):  # those are mostly grammar
                    yield Term(pair, Kind.WORD, start + at, start + at + len(pair))
        elif word not in _COMMON and len(word) > 1:
            kind = Kind.NAME if query[start].isupper() else Kind.WORD
            yield Term(_ENDING.sub("", word)[:_STEM], kind, start, end)


def places(lower: str, term: Term) -> Iterator[int]:
    """Where a word with this stem begins in a `lowered` text."""
    stem = term.stem
    at = -1
    for _ in range(_MAX_TRIES):
        if (at := lower.find(stem, at + 1)) < 0:
            return
        if stem >= "\u0e00" or not (at and lower[at - 1].isalnum() and lower[at - 1] < "\u0e00"):
            yield at
