"""The sentences of a page that bear most on a claim or a query, word for word."""

import heapq
import math
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from judgefetch._text.terms import Kind, Term, distinct, lowered, places, terms

_MAX_SENTENCE = 400  # characters; a longer one is taken in pieces
_MAX_MATCHES = 60  # the best sentences, which are ranked along with those around them
_REACH = 4  # sentences on each side

# What a sentence's rank is made of. The weights come from a logistic regression on WiCE.
_OWN_TERMS = 3.8
_TERMS_NEARBY = 1.4  # its neighbours often hold the subject or the date
_BEST_FOR_A_TERM = 1.6  # so that every part of the claim is covered
_LATENESS = 1.7
_LENGTH = 0.6

_SENTENCE_END = re.compile(
    r"""[\n.!?。！？।؟]
    (?: (?<=\n) | (?<=[。！？।؟])[」』”）]?
      | (?<!\b[A-Z]\.)(?<!\b[A-Z][a-z]\.)(?<!\b(?:Mrs|Gov|Sen|Rep|Gen|Col|Rev|Inc|Ltd)\.)
        ["'”’)]?[ \t]++(?![a-z\d])
    )\s*+""",
    re.VERBOSE,
)


class Span(NamedTuple):
    start: int
    end: int


class Sentence(NamedTuple):
    span: Span
    match: int | None
    """Where its rarest term stands. None if it is ranked only for where it is."""


def best_passages(text: str, query: str, limit: int = 2000) -> list[str]:
    """Substrings of `text` in its order, of at most `limit` characters in all."""
    if len(text) <= limit:
        return [text] if text.strip() else []
    chosen = []
    for span, _ in _ranked_for(text, query, max(min(_MAX_SENTENCE, limit), 1)):
        if span.end - span.start <= limit and not text[span.start : span.end].isspace():
            chosen.append(span)
            limit -= span.end - span.start
    return [text[start:end].strip() for start, end in merged(chosen)]


def top_passage(text: str, query: str) -> str | None:
    """The one best sentence, on one line. None if the text has none of the query's words."""
    best = next(
        (s.span for s in _ranked_for(text, query, _MAX_SENTENCE) if s.match is not None), None
    )
    return " ".join(text[best.start : best.end].split()) if best else None


@lru_cache(maxsize=8)  # A claim's passages and its top passage are asked for one after the other.
def _ranked_for(text: str, query: str, longest: int) -> list[Sentence]:
    telling = (term for term in terms(query) if term.kind is not Kind.COMMON)
    return ranked_sentences(text, telling, longest)


def ranked_sentences(
    text: str, wanted: Iterable[Term], longest: int = _MAX_SENTENCE
) -> list[Sentence]:
    """Best first: the sentences with the terms, those around them, and the page's first."""
    edges = _sentence_edges(text, longest)
    count = len(edges) - 1
    lower = lowered(text)
    found = (list(places(lower, term)) for term in distinct(wanted))
    commonest_first = sorted(filter(None, found), key=len, reverse=True)
    holders = [{bisect_right(edges, at) - 1: at for at in each} for each in commonest_first]
    weights = [math.log(1 + count / len(each)) ** 2 for each in commonest_first]

    own: dict[int, float] = defaultdict(float)
    matches: dict[int, int] = {}
    for sentences, weight in zip(holders, weights, strict=True):
        matches |= sentences
        for index in sentences:
            own[index] += weight
    best_for: dict[int, float] = defaultdict(float)
    for sentences, weight in zip(holders, weights, strict=True):
        best_for[max(sentences, key=own.__getitem__)] += weight
    nearby = dict.fromkeys(range(min(count, _REACH if own else _MAX_MATCHES)), 0.0)
    for index in {*heapq.nlargest(_MAX_MATCHES, own, key=own.__getitem__), *best_for}:
        for other in range(max(index - _REACH, 0), min(index + _REACH + 1, count)):
            nearby[other] = nearby.get(other, 0) + own[index]
    most = max(own.values(), default=0)

    def rank(index: int) -> float:
        relevance = (
            _OWN_TERMS * math.sqrt(own.get(index, 0))
            + _TERMS_NEARBY * math.sqrt(nearby[index])
            + _BEST_FOR_A_TERM * math.sqrt(best_for.get(index, 0))
        ) / math.sqrt(most)
        start, end = edges[index], edges[index + 1]
        return relevance - _LATENESS * start / len(text) - _LENGTH * math.log(end - start)

    order = sorted(nearby, key=rank, reverse=True) if own else nearby
    return [Sentence(Span(edges[i], edges[i + 1]), matches.get(i)) for i in order]


def merged(spans: Iterable[Span]) -> list[Span]:
    """In order, with those that touch or overlap joined."""
    joined: list[Span] = []
    for span in sorted(spans):
        if joined and span.start <= joined[-1].end:
            joined[-1] = Span(joined[-1].start, max(joined[-1].end, span.end))
        else:
            joined.append(span)
    return joined


def _sentence_edges(text: str, longest: int) -> list[int]:
    """Where each sentence starts, and then the end of the text."""
    start = len(text) - len(text.lstrip())
    edges = [start]
    for end in (*map(re.Match.end, _SENTENCE_END.finditer(text, start)), len(text)):
        while end - start > longest:
            # At a space if there is one: cut anywhere, "illegal" can become "legal".
            space = text.rfind(" ", start + longest // 2, start + longest)
            start = space + 1 if space >= 0 else start + longest
            edges.append(start)
        if end > start:
            edges.append(start := end)
    return edges
