"""The tool's `find` argument: the passages around a phrase, and an account of what is left out."""

import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from judgefetch._text.fold import Folded
from judgefetch._text.passages import Span, merged, ranked_sentences
from judgefetch._text.terms import TermKind, distinct, lowered, places, terms, word_at

_CONTEXT = 400  # characters on each side of a match
_MAX_PASSAGES = 5
_MAX_PLACES = 200
_MAX_TRIES = 3_000  # places looked at for a whole word, among those inside other words


class _Matches(NamedTuple):
    headline: str
    best: list[Span]  # best first
    total: int
    count_in: Callable[[str], int]


def passages(text: str, phrase: str, max_bytes: int) -> str:
    """At most `max_bytes` of UTF-8. It never repeats the phrase, which a page may have dictated."""
    length = f"[The page has {len(text):,} characters."
    matches = _whole_phrase(Folded(text), phrase) or _its_words(text, phrase)
    if not matches:
        return _clip(f"{length} Neither the phrase nor any of its words is in it.]", max_bytes)

    total = matches.total
    for spans in _layouts(text, matches.best):
        shown = [text[start:end] for start, end in spans]
        seen = sum(map(matches.count_in, shown))
        head = f"{length} {matches.headline} Matches: {total:,}. Not shown: {total - seen:,}.]"
        result = head + "".join(
            f"\n\n[Characters {start + 1:,} to {end:,}]\n{piece}"
            for (start, end), piece in zip(spans, shown, strict=True)
        )
        if len(result.encode()) <= max_bytes:
            return result
    return _clip(f"{length} No passage fits the size limit.]", max_bytes)


def _clip(notice: str, max_bytes: int) -> str:
    return notice[: max(max_bytes, 0)]  # our own words are ASCII


def _places(text: str, needle: str) -> Iterator[Span]:
    at = text.find(needle)
    while at >= 0:
        yield Span(at, at + len(needle))
        at = text.find(needle, at + len(needle))


def _whole_phrase(page: Folded, phrase: str) -> _Matches | None:
    needle = page.fold(phrase).strip("'.,;:!?")
    found = list(islice(_places(page.text, needle), _MAX_TRIES)) if needle else []
    if not found:
        return None
    # Spaces are ignored, so "art" is also in "start". Whole words are shown first.
    whole = islice((place for place in found if page.is_whole(*place)), _MAX_PLACES)
    best = [*whole, *found[:_MAX_PLACES]]
    return _Matches(
        "These passages match the phrase, loosely compared.",
        [Span(page.origin(start), page.origin(end - 1) + 1) for start, end in best],
        page.text.count(needle),
        lambda piece: page.fold(piece).count(needle),
    )


def _its_words(text: str, phrase: str) -> _Matches | None:
    lower = lowered(text)
    held = [term for term in distinct(terms(phrase)) if places(lower, term)]
    wanted = [term for term in held if term.kind is not TermKind.COMMON] or held
    if not wanted:
        return None
    stems = [spelling.stem for term in wanted for spelling in term.spellings]

    def count_in(piece: str) -> int:
        return sum(map(lowered(piece).count, stems))

    return _Matches(
        "The phrase is not in it. These passages hold some of its words.",
        [Span(*word_at(text, at)) for *_, at in ranked_sentences(text, wanted) if at is not None],
        count_in(text),
        count_in,
    )


def _layouts(text: str, hits: list[Span]) -> Iterator[list[Span]]:
    """Ever smaller choices: fewer passages, then less context, then part of the best match."""
    for count in range(_MAX_PASSAGES, 0, -1):
        yield _around(text, hits, count, _CONTEXT)
    for context in (200, 100, 50, 20, 0):
        yield _around(text, hits, 1, context)
    start, end = hits[0]
    size = (end - start) * 3 // 4
    while size > 0:
        yield [Span(start, start + size)]
        size = size * 3 // 4


def _around(text: str, hits: list[Span], count: int, context: int) -> list[Span]:
    chosen: list[Span] = []
    for hit in hits:
        if len(chosen) < count and not any(a <= hit.start and hit.end <= b for a, b in chosen):
            chosen.append(_widen(text, hit, context))
    return merged(chosen)


def _widen(text: str, hit: Span, context: int) -> Span:
    """End at a space where one is near: cut anywhere, "illegal" can become "legal"."""
    start = max(hit.start - context, 0)
    end = min(hit.end + context, len(text))
    gap = re.search(r"\s", text[start : min(start + 40, hit.start)])
    if start and gap:
        start += gap.end()
    gap = re.search(r"\s", text[max(end - 40, hit.end) : end][::-1])
    if end < len(text) and gap:
        end -= gap.end()
    return Span(start, end)
