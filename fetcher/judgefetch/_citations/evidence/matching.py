"""Finding a quote in what a reader can see of a page.

Splitting text into words is slow, so it is done only around the places that a plain search finds.
"""

import bisect
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from itertools import accumulate

from judgefetch._citations.evidence import readings
from judgefetch._citations.evidence.negation import negates_after, negates_before, negates_between
from judgefetch._citations.evidence.passages import Omission, Passages
from judgefetch._citations.evidence.typesetting import repairs
from judgefetch._citations.evidence.xml import is_xml, without_inline_tags
from judgefetch._citations.words import JOIN, are_other_units, spaced, without_notes, words
from judgefetch._text.hidden import unmarked_text, visible_text
from judgefetch._text.passages import Span, ranked_sentences
from judgefetch._text.sentences import whole_sentences
from judgefetch._text.terms import terms

MAX_GAP = 300  # characters that an ellipsis may stand for
_MAX_PLACES = 1_000  # tried for one quote or word, so that a page of repeats costs no more
_MAX_PIECES = 20
_MAX_PASSAGE = 1_500
_MAX_REPAIRS = 5  # places in a page
_CLAUSE = 120  # characters beside a quote in which a negation is looked for
_PAGE_BREAK = 2_000  # characters that may stand between the halves of a sentence in a PDF
_MAX_REPAIRED_QUOTE = 3_000

_ELLIPSIS = re.compile(r"…|⋯|\.(?: ?\.){2,}+")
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
        self.opens_with_ellipsis = not rows[0]
        self.ends_with_ellipsis = not rows[-1]
        self.runs = dict.fromkeys(_RUN.findall("".join(self.needles)))
        # How far from any one of its words the quote and its clause may stretch.
        self.reach = sum(map(len, self.needles)) + MAX_GAP * (len(self.rows) - 1) + 2
        self.reach += _CLAUSE * (self.opens_with_ellipsis or self.ends_with_ellipsis)


class Searchable:
    """A page's text, less what is hidden. It does no work until it is asked something."""

    def __init__(self, text: str, *, keep_struck: bool = False) -> None:
        self._marked = text
        self._keep_struck = keep_struck
        self._places: dict[str, Span | None] = {}

    @cached_property
    def text(self) -> str:
        """What a reader is shown: no hidden or struck words, escapes or tags inside a sentence."""
        return self._prose.replace(readings.LINE_HYPHEN, "-\n")

    @cached_property
    def _with_hidden_text(self) -> "Searchable | None":
        """The page as if none of it were hidden. None if none of it is."""
        whole = unmarked_text(self._marked)
        return Searchable(whole) if whole != self._marked else None

    def find(self, quote: str) -> str | None:
        """Return the sentences that hold the quote, on one line, for a person to read."""
        if not self._keep_struck and readings.has_struck_text(quote):
            return self._with_struck_text.find(quote)
        place = self._place(quote)
        if place is None:
            return None
        start, end = whole_sentences(self.text, *place)
        if end - start > _MAX_PASSAGE:
            start, end = place
        return " ".join(self.text[start:end].split())[:_MAX_PASSAGE]

    def sentences(self, quote: str) -> Span | None:
        """Return where in `text` the whole sentences that hold the quote stand."""
        place = self._place(quote)
        return Span(*whole_sentences(self.text, *place)) if place else None

    def hides(self, quote: str) -> bool:
        """Whether the quote stands only in text that a reader cannot see, wholly or in part."""
        whole = self._with_hidden_text
        return bool(whole and not self.find(quote) and whole.find(unmarked_text(quote)))

    def may_hold(self, quote: str) -> bool:
        """Whether a quote that was not found differs only by what may be a PDF's artefacts.

        Those are spaces inside or missing between words, an accent apart from its letter, a
        footnote number on the end of a word, line numbers, and the lines around a page break.
        """
        if len(quote) > _MAX_REPAIRED_QUOTE:
            return False
        reach = len(quote) + _PAGE_BREAK
        tried: list[int] = []
        for start, end, _ in ranked_sentences(self.text, terms(quote))[:_MAX_REPAIRS]:
            if any(abs(start - earlier) < _PAGE_BREAK / 2 for earlier in tried):
                continue
            tried.append(start)
            excerpt = self._passages.covering(start - reach, end + reach)
            if any(Searchable(text).find(quote) for text in repairs(excerpt, quote)):
                return True
        return False

    @cached_property
    def _prose(self) -> str:
        text = visible_text(self._marked)
        if is_xml(text):
            text = without_inline_tags(text)
        if not self._keep_struck:
            text = readings.without_struck_text(text)
        return self._decoded(text)

    @cached_property
    def _passages(self) -> Passages:
        return Passages(self._prose)

    @cached_property
    def _with_struck_text(self) -> "Searchable":
        return Searchable(self._marked, keep_struck=True)

    def _place(self, quote: str) -> Span | None:
        if quote not in self._places:
            self._places[quote] = self._search(quote)
        return self._places[quote]

    def _search(self, quote: str) -> Span | None:
        """The quote may leave footnote marks out, but not alter them."""
        quote = self._decoded(quote)
        # A dash that stands apart before a number may be how the quote types the page's minus.
        for spelling in dict.fromkeys([quote, _DASH_BEFORE_NUMBER.sub("-", quote)]):
            if numbers := self._locate(_Quote(spelling)):
                edges = self._passages.edges
                return Span(edges[numbers.start], edges[numbers.stop])
        return None

    def _decoded(self, text: str) -> str:
        text = readings.unescaped(text, readings.is_data(self._marked))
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
        self, candidates: Iterable[int], reach: int, reading: Omission
    ) -> Iterator[range]:
        """Runs of passages, such that one holds each candidate with `reach` on both its sides."""
        size = lru_cache(None)(lambda number: len(self._passages.row(number, reading)))
        # Candidates that are close share a run, or a long quote would be searched for many times.
        first = last = None
        for number in candidates:
            if first is not None and last is not None and number not in first:
                yield range(first.start, self._passages.around(last, reach, size).stop)
                first = None
            first = first or self._passages.around(number, reach, size)
            last = number
        if first is not None and last is not None:
            yield range(first.start, self._passages.around(last, reach, size).stop)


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
            last = at + len(needle) - 1
            start = at + 1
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
