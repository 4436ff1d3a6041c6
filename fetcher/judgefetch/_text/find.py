"""The tool's `find` argument: the passages around a phrase, and an account of what is left out."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from judgefetch._text.fold import Folded

_CONTEXT = 400  # characters on each side of a match
_MAX_PASSAGES = 5
_MAX_WORDS = 24
_MAX_PLACES = 200  # kept, for each word
_MAX_TRIES = 3_000  # places looked at for a whole word, among those inside other words
_WINDOW = 150  # folded characters on each side of a word, in which others count as near

# These scripts put no space between words, so pairs of characters stand in for them.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(
    rf"(?=([{_UNSPACED}]{{2}}))|([^\s{_UNSPACED}\u2010-\u2027\u3000-\u303f，；：-]+)"
)
_EDGES = ".,;:!?'()[]{}<>"


class _Span(NamedTuple):
    start: int
    end: int


class _Matches(NamedTuple):
    headline: str
    best: list[_Span]  # in the folded text, best first
    needles: list[str]


def passages(text: str, phrase: str, max_bytes: int) -> str:
    """At most `max_bytes` of UTF-8. It never repeats the phrase, which a page may have dictated."""
    page = Folded(text)
    length = f"[The page has {len(text):,} characters."
    matches = _whole_phrase(page, phrase) or _its_words(page, phrase)
    if not matches:
        return _clip(f"{length} Neither the phrase nor any of its words is in it.]", max_bytes)

    hits = [_Span(page.origin(start), page.origin(end - 1) + 1) for start, end in matches.best]
    total = sum(map(page.text.count, matches.needles))
    for spans in _layouts(text, hits):
        shown = [text[start:end] for start, end in spans]
        seen = sum(piece.count(word) for piece in map(page.fold, shown) for word in matches.needles)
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


def _places(text: str, needle: str) -> Iterator[_Span]:
    at = text.find(needle)
    while at >= 0:
        yield _Span(at, at + len(needle))
        at = text.find(needle, at + len(needle))


def _whole_places(page: Folded, needle: str) -> Iterator[_Span]:
    tries = islice(_places(page.text, needle), _MAX_TRIES)
    return (place for place in tries if page.is_whole(*place))


def _whole_phrase(page: Folded, phrase: str) -> _Matches | None:
    needle = page.fold(phrase).strip("'.,;:!?")
    places = list(islice(_places(page.text, needle), _MAX_PLACES)) if needle else []
    if not places:
        return None
    # Spaces are ignored, so "art" is also in "start". Whole words are shown first.
    places = [*islice(_whole_places(page, needle), _MAX_PLACES), *places]
    return _Matches("These passages match the phrase, loosely compared.", places, [needle])


def _its_words(page: Folded, phrase: str) -> _Matches | None:
    words = (page.fold(pair or word).strip(_EDGES) for pair, word in _WORD.findall(phrase))
    longest = sorted(dict.fromkeys(filter(None, words)), key=len, reverse=True)[:_MAX_WORDS]
    counts = {word: count for word in longest if (count := page.text.count(word))}
    # Each rare word's place is a candidate, scored by all the words near it: rare ones count most.
    scores: dict[_Span, float] = {}
    for word in sorted(counts, key=counts.__getitem__)[:8]:
        # A short word is inside many others: "on" must not match "long".
        places = _places(page.text, word) if len(word) > 4 else _whole_places(page, word)
        for place in islice(places, _MAX_PLACES):
            near = page.text[max(place.start - _WINDOW, 0) : place.end + _WINDOW]
            scores[place] = sum(count**-0.25 for one, count in counts.items() if one in near)
    if not scores:
        return None
    best = sorted(scores, key=lambda place: (-scores[place], place))[:_MAX_PLACES]
    headline = "The phrase is not in it. These passages hold some of its words."
    return _Matches(headline, best, list(counts))


def _layouts(text: str, hits: list[_Span]) -> Iterator[list[_Span]]:
    """Ever smaller choices: fewer passages, then less context, then part of the best match."""
    for count in range(_MAX_PASSAGES, 0, -1):
        yield _around(text, hits, count, _CONTEXT)
    for context in (200, 100, 50, 20, 0):
        yield _around(text, hits, 1, context)
    start, end = hits[0]
    while (end := start + (end - start) * 3 // 4) > start:
        yield [_Span(start, end)]


def _around(text: str, hits: list[_Span], count: int, context: int) -> list[_Span]:
    chosen: list[_Span] = []
    for hit in hits:
        if len(chosen) < count and not any(a <= hit.start and hit.end <= b for a, b in chosen):
            chosen.append(_widen(text, hit, context))
    merged: list[_Span] = []
    for span in sorted(chosen):
        if merged and span.start <= merged[-1].end:
            merged[-1] = _Span(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


def _widen(text: str, hit: _Span, context: int) -> _Span:
    """End at a space where one is near: cut anywhere, "illegal" can become "legal"."""
    start, end = max(hit.start - context, 0), min(hit.end + context, len(text))
    if start and (gap := re.search(r"\s", text[start : min(start + 40, hit.start)])):
        start += gap.end()
    if end < len(text) and (gap := re.search(r"\s", text[max(end - 40, hit.end) : end][::-1])):
        end -= gap.end()
    return _Span(start, end)
