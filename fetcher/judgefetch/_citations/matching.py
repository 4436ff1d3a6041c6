"""Finding a quote, a figure or the nearest passage in a page."""

import bisect
import re
from collections import Counter
from collections.abc import Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, islice

from judgefetch._citations.words import JOIN, MINUS, NUMBER, without_notes, words

MAX_GAP = 300  # characters that an ellipsis may stand for
_MAX_PLACES = 1_000  # tried for one quote or word, so that a page of repeats costs no more
_MAX_PIECES = 20
_MAX_PASSAGE = 1_500
_MAX_WORDS = 40

_ELLIPSIS = re.compile(r"…|⋯|\.(?: ?\.){2,}+")
_PASSAGE = re.compile(
    r".{80,400}?(?:\n|[.!?]\s|[。！？])|.{80,400}[^\d\s]\s|.{80,}?(?:[\s，]|\Z)|.+", re.DOTALL
)
_NEGATION = re.compile(
    r"not?|never|nor|neither|none|non|cannot|without|hardly|rarely|seldom|.*n't|nicht|kein\w*"
    r"|nie|pas|jamais|nunca|não|не|[不非未无無没沒]"
)
_FIGURE = re.compile(rf"(?<!\S)({MINUS}{JOIN})?({NUMBER})({JOIN}%)?")
_THOUSANDS = re.compile(r"(?<=\d)[,'](?=\d{3}(?!\d))")


def pieces(quote: str) -> list[str]:
    """The parts between a quote's ellipses."""
    return _ELLIPSIS.split(quote)


class Searchable:
    def __init__(self, text: str, *, keep_notes: bool = False) -> None:
        self._passages: list[str] = _PASSAGE.findall(text)
        read = self._passages if keep_notes else list(map(without_notes, self._passages))
        self._has_notes = read != self._passages
        rows = list(map(words, read))
        self._starts = [0, *accumulate(map(len, rows))]
        self._joined = " " + "".join(rows)
        self._spaced = self._joined.replace(JOIN, " ")

    def find(self, quote: str) -> str | None:
        """The passage that holds the quote. It may leave footnote marks out, but not alter them."""
        needles = [f" {row.replace(JOIN, ' ')}" for row in map(words, pieces(quote)) if row]
        if not 0 < len(needles) <= _MAX_PIECES:
            return None
        longest = needles.index(max(needles, key=len))
        for start, end in self._places(needles[longest], 0, len(self._spaced)):
            first = self._reach_back(needles[:longest], start)
            last = self._reach_on(needles[longest + 1 :], end)
            if first is not None and last is not None:
                return self._passage(self._number(first), self._number(last - 1))
        return self._with_notes.find(quote) if self._has_notes else None

    def nearest(self, text: str) -> str | None:
        """The passage that shares most with `text`. Rare words count most."""
        scores: Counter[int] = Counter()
        wanted = dict.fromkeys(words(text).replace(JOIN, " ").split())
        for word in sorted(wanted, key=len, reverse=True)[:_MAX_WORDS]:
            places = re.finditer(re.escape(f" {word} "), self._spaced)
            numbers = {self._number(place.start()) for place in islice(places, _MAX_PLACES)}
            for number in sorted(numbers):
                scores[number] += _MAX_PLACES // len(numbers)
        best = scores.most_common(1)
        return self._passage(best[0][0], best[0][0]) if best else None

    def lacks(self, text: str) -> list[str]:
        """The figures of `text` that are nowhere in the page."""
        figures = dict.fromkeys(
            _FIGURE.findall(re.sub(rf"(?<=[^{MINUS}])-(?!%)", " ", words(text)))
        )
        page = _THOUSANDS.sub("", self._spaced) if figures else ""
        return [
            f"{sign and '-'}{number}{percent and '%'}"
            for sign, number, percent in islice(figures, _MAX_WORDS)
            if f" {sign and MINUS + ' '}{_THOUSANDS.sub('', number)} " not in page
        ]

    @cached_property
    def _with_notes(self) -> "Searchable":
        return Searchable("".join(self._passages), keep_notes=True)

    def _places(self, needle: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        """Each span runs from the separator before the match to the one after it."""
        for _ in range(_MAX_PLACES):
            if (at := self._spaced.find(needle, max(start, 0), end)) < 0:
                return
            last, start = at + len(needle) - 1, at + 1
            if JOIN not in (self._joined[at], self._joined[last]):
                yield at, last

    def _reach_back(self, needles: list[str], edge: int) -> int | None:
        for needle in reversed(needles):
            places = list(self._places(needle, edge - MAX_GAP - len(needle), edge + 1))
            if not places or self._negates(places[-1][1], edge):
                return None
            edge = places[-1][0]
        return edge

    def _reach_on(self, needles: list[str], edge: int) -> int | None:
        for needle in needles:
            place = next(self._places(needle, edge, edge + MAX_GAP + len(needle)), None)
            if place is None or self._negates(edge, place[0]):
                return None
            edge = place[1]
        return edge

    def _negates(self, start: int, end: int) -> bool:
        """An ellipsis must not turn "is not safe" into "is … safe"."""
        left_out = self._spaced[start:end].split()
        return any(map(_NEGATION.fullmatch, left_out[:3] + left_out[-3:]))

    def _number(self, at: int) -> int:
        return bisect.bisect_right(self._starts, at) - 1

    def _passage(self, first: int, last: int) -> str:
        return " ".join("".join(self._passages[first : last + 1]).split())[:_MAX_PASSAGE]


# The claims of one answer mostly cite the same few pages.
searchable = lru_cache(maxsize=32)(Searchable)
