"""The sentences of a page that bear most on a claim or a query, word for word."""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable
from functools import lru_cache
from math import log, sqrt
from typing import NamedTuple

from judgefetch._text.sentences import sentence_ends
from judgefetch._text.terms import Term, TermKind, distinct, lowered, places, terms

_MAX_SENTENCE = 400  # characters; a longer one is taken in pieces
_MAX_MATCHES = 60  # the best sentences, which are ranked along with those around them
_REACH = 4  # sentences on each side

# What a sentence's rank is made of. The weights come from a logistic regression on WiCE.
_OWN_TERMS = 3.8
_TERMS_NEARBY = 1.4  # its neighbours often hold the subject or the date
_BEST_FOR_A_TERM = 1.6  # so that every part of the claim is covered
_LATENESS = 1.7
_LENGTH = 0.6


class Span(NamedTuple):
    start: int
    end: int


type RankedSentence = tuple[int, int, int | None]
"""Its start, its end, and where its rarest term stands: None if it is ranked only for where it is.

A page has hundreds, and a named tuple takes ten times as long to make.
"""


def best_passages(
    text: str, query: str, limit: int = 2000, including: Iterable[Span] = ()
) -> list[str]:
    """Substrings of `text` in its order: `including`, and at most `limit` characters besides."""
    if len(text) <= limit:
        return [text] if text.strip() else []
    chosen: list[tuple[int, int]] = list(including)
    for start, end, _ in _ranked_for(text, query, max(min(_MAX_SENTENCE, limit), 1)):
        if end - start <= limit and not text[start:end].isspace():
            chosen.append((start, end))
            limit -= end - start
    return [text[start:end].strip() for start, end in merged(chosen)]


def top_passage(text: str, query: str) -> str | None:
    """The one best sentence, on one line. None if the text has none of the query's words."""
    for start, end, match in _ranked_for(text, query, _MAX_SENTENCE):
        if match is not None:
            return " ".join(text[start:end].split())
    return None


@lru_cache(maxsize=8)  # A claim's passages and its top passage are asked for one after the other.
def _ranked_for(text: str, query: str, longest: int) -> list[RankedSentence]:
    telling = (term for term in terms(query) if term.kind is not TermKind.COMMON)
    return ranked_sentences(text, telling, longest)


def ranked_sentences(
    text: str, wanted: Iterable[Term], longest: int = _MAX_SENTENCE
) -> list[RankedSentence]:
    """Best first: the sentences with the terms, those around them, and the page's first."""
    edges = _sentence_edges(text, longest)
    count = len(edges) - 1
    lower = lowered(text)
    found = (places(lower, term) for term in distinct(wanted))
    commonest_first = sorted(filter(None, found), key=len, reverse=True)
    holders = [{bisect_right(edges, at) - 1: at for at in each} for each in commonest_first]
    weights = [log(1 + count / len(each)) ** 2 for each in commonest_first]

    own: dict[int, float] = defaultdict(float)
    matches: dict[int, int] = {}
    for sentences, weight in zip(holders, weights, strict=True):
        matches |= sentences
        for index in sentences:
            own[index] += weight
    best_for: dict[int, float] = defaultdict(float)
    for sentences, weight in zip(holders, weights, strict=True):
        best_for[max(sentences, key=own.__getitem__)] += weight
    if not own:
        return [(edges[i], edges[i + 1], None) for i in range(min(count, _MAX_MATCHES))]
    best = sorted(own, key=own.__getitem__, reverse=True)[:_MAX_MATCHES]
    nearby = _weight_nearby({index: own[index] for index in (*best, *best_for)}, count)

    scale = sqrt(own[best[0]])
    size = len(text)
    ranks = {}
    for index, around in nearby.items():
        relevance = _TERMS_NEARBY * sqrt(around)
        if index in own:
            relevance += _OWN_TERMS * sqrt(own[index])
            relevance += _BEST_FOR_A_TERM * sqrt(best_for.get(index, 0.0))
        start = edges[index]
        length = edges[index + 1] - start
        ranks[index] = relevance / scale - _LATENESS * start / size - _LENGTH * log(length)
    order = sorted(ranks, key=ranks.__getitem__, reverse=True)
    return [(edges[i], edges[i + 1], matches.get(i)) for i in order]


def _weight_nearby(weights: dict[int, float], count: int) -> dict[int, float]:
    """Add up the weights within reach of each sentence that has any, and of the page's first."""
    nearby = [0.0] * (count + 2 * _REACH)
    for index, weight in weights.items():
        for place in range(index, index + 2 * _REACH + 1):
            nearby[place] += weight
    reached = enumerate(nearby[_REACH:-_REACH])
    return {index: weight for index, weight in reached if weight or index < _REACH}


def merged(spans: Iterable[tuple[int, int]]) -> list[Span]:
    """Return the spans in order, with those that touch or overlap joined."""
    starts: list[int] = []
    ends: list[int] = []
    for start, end in sorted(spans):
        if not ends or start > ends[-1]:
            starts.append(start)
            ends.append(end)
        elif end > ends[-1]:
            ends[-1] = end
    return list(map(Span, starts, ends))


def _sentence_edges(text: str, longest: int) -> list[int]:
    """Where each sentence starts, and then the end of the text."""
    start = len(text) - len(text.lstrip())
    edges = [start]
    for end in sentence_ends(text, start):
        while end - start > longest:
            # At a space if there is one: cut anywhere, "illegal" can become "legal".
            space = text.rfind(" ", start + longest // 2, start + longest)
            start = space + 1 if space >= 0 else start + longest
            edges.append(start)
        if end > start:
            edges.append(end)
            start = end
    return edges
