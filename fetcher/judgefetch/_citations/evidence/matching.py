"""Finding a quote, a figure or the nearest passage in a page.

Splitting text into words is slow, so it is done only around the places that a plain search finds.
"""

import bisect
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate, islice

from judgefetch._citations.evidence import readings
from judgefetch._citations.evidence.negation import negates_after, negates_before, negates_between
from judgefetch._citations.evidence.passages import Passages, Reading
from judgefetch._citations.evidence.typesetting import repairs
from judgefetch._citations.words import (
    JOIN,
    MINUS,
    NUMBER,
    are_other_units,
    is_spaced_word,
    spaced,
    without_notes,
    words,
)
from judgefetch._text.normal_forms import normalize

MAX_GAP = 300  # characters that an ellipsis may stand for
_MAX_PLACES = 1_000  # tried for one quote or word, so that a page of repeats costs no more
_MAX_PIECES = 20
_MAX_PASSAGE = 1_500
_MAX_WORDS = 40
_CLAUSE = 120  # characters beside a quote in which a negation is looked for
_PAGE_BREAK = 2_000  # characters that may stand between the halves of a sentence in a PDF
_MAX_REPAIRED_QUOTE = 3_000

_ELLIPSIS = re.compile(r"…|⋯|\.(?: ?\.){2,}+")
_FIGURE = re.compile(rf"(?<!\S)({MINUS}{JOIN})?({NUMBER})({JOIN}%)?")
_THOUSANDS = re.compile(r"(?<=\d)[,'](?=\d{3}(?!\d))")
_RUN = re.compile(r"\d+|[^\W\d_]+")
_DASH_BEFORE_NUMBER = re.compile(r"(?<!\S)[-–] (?=\d)")


def pieces(quote: str) -> list[str]:
    """The parts between a quote's ellipses."""
    return _ELLIPSIS.split(quote)


class _Quote:
    def __init__(self, text: str) -> None:
        rows = list(map(words, pieces(text)))
        self.rows = list(filter(None, rows))
        self.needles = [f" {spaced(row)}" for row in self.rows]
        self.opens_with_ellipsis, self.ends_with_ellipsis = not rows[0], not rows[-1]
        self.runs = dict.fromkeys(_RUN.findall("".join(self.needles)))
        # How far from any one of its words the quote and its clause may stretch.
        self.reach = sum(map(len, self.needles)) + MAX_GAP * (len(self.rows) - 1) + 2
        self.reach += _CLAUSE * (self.opens_with_ellipsis or self.ends_with_ellipsis)


class Searchable:
    """It does no work until it is asked something."""

    def __init__(self, text: str, *, keep_struck: bool = False) -> None:
        self._text = text
        self._keep_struck = keep_struck

    def find(self, quote: str) -> str | None:
        """The passage that holds the quote. It may leave footnote marks out, but not alter them."""
        if not self._keep_struck and readings.has_struck_text(quote):
            return self._with_struck_text.find(quote)
        quote = self._decoded(quote)
        # A dash that stands apart before a number may be how the quote types the page's minus.
        for spelling in dict.fromkeys([quote, _DASH_BEFORE_NUMBER.sub("-", quote)]):
            if numbers := self._locate(_Quote(spelling)):
                return self._passage(numbers)
        return None

    def may_hold(self, quote: str) -> bool:
        """Whether a quote that was not found differs only by what may be a PDF's artefacts.

        Those are spaces inside or missing between words, an accent apart from its letter, a
        footnote number on the end of a word, and the lines around a page break.
        """
        if len(quote) > _MAX_REPAIRED_QUOTE or not (texts := self._passages.texts):
            return False
        reach = len(quote) + _PAGE_BREAK
        tried = range(0)
        for number in self._closest(quote, 3) or [0]:
            if number not in tried:
                tried = self._passages.around(number, reach, lambda other: len(texts[other]))
                excerpt = "".join(texts[tried.start : tried.stop])
                if any(Searchable(text).find(quote) for text in repairs(excerpt, quote)):
                    return True
        return False

    def nearest(self, text: str) -> str | None:
        """The passage that shares most with `text`. Rare words count most."""
        best = self._closest(text, 1)
        return self._passage(range(best[0], best[0] + 1)) if best else None

    def lacks(self, text: str) -> list[str]:
        """The figures of `text` that are nowhere in the page."""
        if not any(map(str.isdecimal, set(normalize("NFKC", text)))):
            return []
        figures = dict.fromkeys(
            _FIGURE.findall(re.sub(rf"(?<=[^{MINUS}])-(?!%)", " ", words(text)))
        )
        return [
            f"{sign and '-'}{number}{percent and '%'}"
            for sign, number, percent in islice(figures, _MAX_WORDS)
            if not self._has_figure(sign and f"{MINUS} ", _THOUSANDS.sub("", number))
        ]

    @cached_property
    def _passages(self) -> Passages:
        text = self._text if self._keep_struck else readings.without_struck_text(self._text)
        return Passages(self._decoded(text))

    @cached_property
    def _with_struck_text(self) -> "Searchable":
        return Searchable(self._text, keep_struck=True)

    def _decoded(self, text: str) -> str:
        text = readings.unescaped(text, readings.is_data(self._text))
        if self._keep_struck:
            text = readings.with_struck_text_alike(text)
        return readings.with_line_hyphens_marked(text)

    def _locate(self, quote: _Quote) -> range | None:
        if not 0 < len(quote.needles) <= _MAX_PIECES:
            return None
        longest = sorted(quote.runs, key=len, reverse=True)[:8]
        rarest = min(longest, key=self._passages.count, default="")
        if rarest and not all(map(self._passages.count, longest)):
            return None
        candidates = list(self._passages.holding(rarest))

        def whole(text: str) -> str:
            return readings.with_words_rejoined(text, quote.runs)

        for reading in (
            lambda text: without_notes(whole(text)),
            lambda text: without_notes(readings.without_numbering(whole(text))),
            whole,
        ):
            for numbers in self._stretches(candidates, quote.reach, reading):
                rows = [self._passages.row(number, reading) for number in numbers]
                if found := _Stretch(rows).locate(quote):
                    return numbers[found.start : found.stop]
        return None

    def _stretches(
        self, candidates: Iterable[int], reach: int, reading: Reading
    ) -> Iterator[range]:
        """Runs of passages, such that one holds each candidate with `reach` on both its sides."""
        size = lru_cache(None)(lambda number: len(self._passages.row(number, reading)))
        # Candidates that are close share a run, or a long quote would be searched for many times.
        first = last = None
        for number in candidates:
            if first is not None and last is not None and number not in first:
                yield range(first.start, self._passages.around(last, reach, size).stop)
                first = None
            first, last = first or self._passages.around(number, reach, size), number
        if first is not None and last is not None:
            yield range(first.start, self._passages.around(last, reach, size).stop)

    def _closest(self, text: str, count: int) -> list[int]:
        scores: Counter[int] = Counter()
        wanted = dict.fromkeys(spaced(words(text)).split())
        for word in sorted(wanted, key=len, reverse=True)[:_MAX_WORDS]:
            numbers = list(islice(self._with_token(word), _MAX_PLACES))
            for number in numbers:
                scores[number] += _MAX_PLACES // len(numbers)
        return [number for number, _ in scores.most_common(count)]

    def _with_token(self, token: str) -> Iterator[int]:
        if is_spaced_word(token):
            return self._passages.with_word(token)
        if len(token) == 1 and not token.isdigit():  # a sign, or a character of an unspaced script
            return self._passages.holding(token)
        candidates = self._passages.holding(max(_RUN.findall(token), key=len, default=""))
        return (n for n in islice(candidates, _MAX_PLACES) if f" {token} " in self._spaced(n))

    def _has_figure(self, sign: str, number: str) -> bool:
        # The page may group the thousands, which leaves the last three digits together.
        candidates = self._passages.holding(_RUN.findall(number)[0][-3:])
        return any(f" {sign}{number} " in _THOUSANDS.sub("", self._spaced(n)) for n in candidates)

    def _spaced(self, number: int) -> str:
        return " " + spaced(self._passages.row(number, without_notes))

    def _passage(self, numbers: range) -> str:
        text = "".join(self._passages.texts[numbers.start : numbers.stop])
        return " ".join(text.replace(readings.LINE_HYPHEN, "- ").split())[:_MAX_PASSAGE]


class _Stretch:
    """The words of a run of passages. A span includes the separators at both its ends."""

    def __init__(self, rows: list[str]) -> None:
        self._starts = [0, *accumulate(map(len, rows))]
        self._joined = " " + "".join(rows)
        self._spaced = spaced(self._joined)
        self._tries = _MAX_PLACES

    def locate(self, quote: _Quote) -> range | None:
        """Which of the rows hold the quote."""
        parts = list(zip(quote.needles, quote.rows, strict=True))
        longest = quote.needles.index(max(quote.needles, key=len))
        for start, end in self._places(*parts[longest], 0, len(self._spaced)):
            first = self._reach_back(parts[:longest], start)
            last = self._reach_on(parts[longest + 1 :], end)
            if first is None or last is None:
                continue
            before = self._joined[max(first - _CLAUSE, 0) : first + 1]
            if quote.opens_with_ellipsis and negates_before(before):
                continue
            if quote.ends_with_ellipsis and negates_after(self._joined[last : last + _CLAUSE]):
                continue
            return range(self._number(first), self._number(last - 1) + 1)
        return None

    def _places(self, needle: str, row: str, start: int, end: int) -> Iterator[tuple[int, int]]:
        while self._tries > 0 and (at := self._spaced.find(needle, max(start, 0), end)) >= 0:
            self._tries -= 1 + len(needle) // 1_000
            last, start = at + len(needle) - 1, at + 1
            is_whole = JOIN not in (self._joined[at], self._joined[last])
            if is_whole and not are_other_units(self._joined[start : last + 1], row):
                yield at, last

    def _reach_back(self, parts: list[tuple[str, str]], edge: int) -> int | None:
        for needle, row in reversed(parts):
            places = list(self._places(needle, row, edge - MAX_GAP - len(needle), edge + 1))
            if not places or negates_between(self._joined[places[-1][1] : edge]):
                return None
            edge = places[-1][0]
        return edge

    def _reach_on(self, parts: list[tuple[str, str]], edge: int) -> int | None:
        for needle, row in parts:
            place = next(self._places(needle, row, edge, edge + MAX_GAP + len(needle)), None)
            if place is None or negates_between(self._joined[edge : place[0]]):
                return None
            edge = place[1]
        return edge

    def _number(self, at: int) -> int:
        return bisect.bisect_right(self._starts, at) - 1


# The claims of one answer mostly cite the same few pages.
searchable = lru_cache(maxsize=32)(Searchable)
