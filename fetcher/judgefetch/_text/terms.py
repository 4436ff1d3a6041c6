"""The words, names and figures of a claim or a query, and where they stand in a text.

Only the query is split into words. A page is searched with `str.find`, which is many times faster.
"""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import lru_cache
from typing import NamedTuple

MAX_QUERY = 4_000  # characters
_MAX_TRIES = 3_000  # places looked at for one spelling, among them those inside other words
_MAX_TERMS = 150
_STEM = 6  # letters

UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3041-\u30fa\u30fc-\u30ff\u3400-\u9fff"
"""Scripts that put no space between words."""
# Korean attaches particles to its words. In all of these, pairs of characters stand in for words.
_UNSPACED = UNSPACED + "\uac00-\ud7a3"
# `\w` leaves out combining marks, which are the vowels of Indic scripts.
MARKS = "".join(c for c in map(chr, range(0x300, 0xE00)) if unicodedata.category(c)[0] == "M")
_LETTER = rf"(?:[^\W\d_{_UNSPACED}]|[{MARKS}])"
_TOKEN = re.compile(
    rf"(?P<figure>\d++(?:[.,]\d++)*+)(?:%|(?:st|nd|rd|th|s)\b)?"
    rf"|(?P<unspaced>[{_UNSPACED}]++)|(?P<word>{_LETTER}++)(?:['’]t\b)?"
)
_HIRAGANA = re.compile("[\u3041-\u309f]+")
_ENDING = re.compile(r"(?<=...)(?:ies|ied|ing|ed|es|ly|(?<!s)s|e|y)$")
_THOUSANDS = re.compile(r"\d{1,3}(?:,\d{3})+(?:\.\d+)?")

# What must stand around a stem in the page. "19" is not in "1990", nor "art" in "article".
_FIGURE_START = re.compile(r"(?<!\d)(?<!\d[.,])")
_FIGURE_END = re.compile(r"(?:\.0++)?+(?![.,]?\d)")
_WORD_START = re.compile(rf"(?<!{_LETTER})")
_INFLECTION = re.compile(rf"(?:[a-z]?(?:ed|ing|er)s?|ie[sd]|e?ly|[sey]?(?:e?[sn])?)(?!{_LETTER})")
_WHOLE_WORD_END = re.compile(rf"s?(?!{_LETTER})")
_ANYWHERE = re.compile("")


def _words(text: str) -> list[str]:
    return text.split()


_COMMON = frozenset(
    _words(
        """about after all also although among an and any are as at be because been before being
        between both but by can could did do does during each either for from had has have he her
        here him his how however if in into is it its later may might more most much must of on
        one only or other our out over she should since so some such than that the their them
        then there these they this those through thus to under until up upon us very was we were
        what when where whether which while who whom whose why will with within would you your"""
    )
)
_NUMBERS = _words("zero one two three four five six seven eight nine ten eleven twelve")
TENS = _words("twenty thirty forty fifty sixty seventy eighty ninety")
_LARGER_NUMBERS = [
    *_words("thirteen fourteen fifteen sixteen seventeen eighteen nineteen"),
    *(f"{ten}-{unit}".removesuffix("-zero") for ten in TENS for unit in _NUMBERS[:10]),
]
_MONTHS = _words(
    "january february march april june july august september october november december"
)
_OTHER_SPELLING = (
    {word: str(number) for number, word in enumerate(_NUMBERS)}
    | {str(number): word for number, word in enumerate(_NUMBERS + _LARGER_NUMBERS)}
    | {month: month[:3] for month in _MONTHS}
)

_ACCENTED = re.compile("[\xc0-\u024f\u0386-\u03ceς\u1e00-\u1eff％\uff10-\uff19\uff41-\uff5a]")
_ASCII = bytes(range(128))
_MAX_PASSES = 100  # over a text, one for each accented letter. Vietnamese has 67.
_LOOSE_ACCENTS = dict.fromkeys(range(0x300, 0x370))


class TermKind(Enum):
    FIGURE = "figure"
    NAME = "name"
    WORD = "word"
    PAIR = "pair"  # of characters, in a script without spaces
    COMMON = "common"  # a word that nearly every text has


class Spelling(NamedTuple):
    stem: str
    before: re.Pattern[str]
    after: re.Pattern[str]


class Term(NamedTuple):
    spellings: tuple[Spelling, ...]
    kind: TermKind
    start: int  # in the query
    end: int

    @property
    def stem(self) -> str:
        return self.spellings[0].stem


def lowered(text: str) -> str:
    """In lower case and without accents, with every character still at its offset."""
    lower = text.replace("İ", "i").lower()  # the one letter that `lower` makes into two
    if lower.isascii():
        return lower
    rest = lower.encode(errors="ignore").translate(None, _ASCII).decode()
    plain = {letter: _unaccented(letter) for letter in set(_ACCENTED.findall(rest))}
    if len(plain) > _MAX_PASSES:
        return lower.translate(str.maketrans(plain))
    for letter, bare in plain.items():  # Each pass takes a hundredth of `translate`'s time.
        lower = lower.replace(letter, bare)
    return lower


def _unaccented(letter: str) -> str:
    return "σ" if letter == "ς" else unicodedata.normalize("NFKD", letter)[0]


def terms(query: str) -> tuple[Term, ...]:
    """In the query's order. A word that it repeats comes again."""
    return _terms(query[:MAX_QUERY])


@lru_cache(maxsize=4)  # A claim is compared with each of its pages.
def _terms(query: str) -> tuple[Term, ...]:
    found = []
    for token in _TOKEN.finditer(lowered(query)):
        start, end = token.span()
        if token["word"]:
            if known := _word(token["word"], query[start:end]):
                found.append(Term(*known, start, end))
        elif figure := token["figure"]:
            found.append(Term(_figure_spellings(figure), TermKind.FIGURE, start, end))
        else:
            run = token["unspaced"]
            for at in range(max(len(run) - 1, 1)):
                pair = run[at : at + 2]
                kind = (
                    TermKind.COMMON if len(pair) < 2 or _HIRAGANA.fullmatch(pair) else TermKind.PAIR
                )
                spelling = Spelling(pair, _ANYWHERE, _ANYWHERE)
                found.append(Term((spelling,), kind, start + at, start + at + len(pair)))
    return tuple(found)


@lru_cache(maxsize=2_048)
def _word(lower: str, written: str) -> tuple[tuple[Spelling, ...], TermKind] | None:
    word = lower.translate(_LOOSE_ACCENTS)
    return (_word_spellings(word), _kind(word, written)) if word else None


def distinct(wanted: Iterable[Term]) -> list[Term]:
    """Each stem once, and no more of them than a long page can be searched for."""
    return list({term.stem: term for term in wanted}.values())[:_MAX_TERMS]


def _kind(word: str, written: str) -> TermKind:
    if word in _NUMBERS[2:]:
        return TermKind.FIGURE
    if len(word) < 2 or (word in _COMMON and not written.isupper()):  # "US" and "WHO" are names
        return TermKind.COMMON
    return TermKind.WORD if written == written.lower() else TermKind.NAME


def _figure_spellings(figure: str) -> tuple[Spelling, ...]:
    plain = figure.replace(",", "") if _THOUSANDS.fullmatch(figure) else figure
    stems = [plain, figure]
    if plain.isdecimal() and 3 < len(plain) < 16:
        stems += [f"{int(plain):,}".replace(",", mark) for mark in ",. "]
    elif not plain.isdecimal():
        stems.append(plain.translate({ord(","): ".", ord("."): ","}))
    if plain.startswith("0."):
        stems.append(plain[1:])
    spellings = (Spelling(stem, _FIGURE_START, _FIGURE_END) for stem in dict.fromkeys(stems))
    return (*spellings, *_other_spellings(figure))


def _word_spellings(word: str) -> tuple[Spelling, ...]:
    stem = _ENDING.sub("", word)[:_STEM]
    if len(stem) < 3:
        after = _WHOLE_WORD_END
    else:
        after = _INFLECTION if len(stem) < 5 and stem.isascii() else _ANYWHERE
    return (Spelling(stem, _WORD_START, after), *_other_spellings(word))


def _other_spellings(word: str) -> Iterator[Spelling]:
    if other := _OTHER_SPELLING.get(word):
        if other.isdecimal():
            yield Spelling(other, _FIGURE_START, _FIGURE_END)
        else:
            yield Spelling(other, _WORD_START, _WHOLE_WORD_END)


def places(lower: str, term: Term) -> list[int]:
    """Where the term begins in a `lowered` text."""
    found = []
    for stem, before, after in term.spellings:
        at = -1
        for _ in range(_MAX_TRIES):
            at = lower.find(stem, at + 1)
            if at < 0:
                break
            # Anything may begin after a space, and most places need no pattern.
            if (lower[at - 1 : at] == " " or before.match(lower, at)) and (
                after is _ANYWHERE or after.match(lower, at + len(stem))
            ):
                found.append(at)
    return found


def word_at(text: str, start: int) -> tuple[int, int]:
    """The span of the word, figure or pair of characters that `places` found."""
    token = _TOKEN.match(text, start, start + 40)
    if not token:
        return start, start + 1
    return start, min(token.end(), start + 2) if token["unspaced"] else token.end()
