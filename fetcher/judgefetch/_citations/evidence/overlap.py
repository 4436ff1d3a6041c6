"""How much of a claim its passages hold. It aids a reader, and decides no verdict."""

import re
from bisect import bisect_left
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from judgefetch._citations.claims.given import without_citations
from judgefetch._text.entities import unescape
from judgefetch._text.passages import Span, merged
from judgefetch._text.terms import (
    MAX_QUERY,
    Term,
    TermKind,
    distinct,
    lowered,
    places,
    terms,
    word_at,
)

# These two were chosen on WiCE.
_NEAR = 50  # characters
_FOR_EACH_LACKING_FACT = 0.7

_MAX_PLACES = 50  # of one pair of characters

_MARKUP = re.compile(r"\A\W*+\d{1,3}[.)](?=\s)|</?[a-z][^<>]{0,200}+>|[*`\\]")
_SENTENCE_START = re.compile(r"(?:\A|[.!?:|\n])[^\w,]*\Z")
_PARTICLE = re.compile("[的了是在和与與及或并而也将把被其\u3041-\u309f]")


class Overlap(NamedTuple):
    score: float | None
    """From 0 to 1. None if the claim has no word to compare."""
    missing: list[str]
    """What the passages lack, as the claim writes it: figures, then names, then other words."""


class _Part(NamedTuple):
    span: Span  # in the claim
    kind: TermKind
    places: list[int]  # in the passages, in order


def overlap(claim: str, passages: Sequence[str]) -> Overlap:
    """Half for words that are there, half for those that stand together as they do in the claim.

    Each name or figure that is not there then takes a share off.
    """
    claim = without_markup(claim)
    parts = _parts(claim, lowered(("\n" * _NEAR).join(passages)))
    if not parts:
        return Overlap(None, [])
    lacking = [part for part in parts if not part.places]
    held = 1 - len(lacking) / len(parts)
    together = [_are_near(one.places, other.places) for one, other in pairwise(parts)]
    score = (held + sum(together) / len(together)) / 2 if together else held
    facts = sum(part.kind in (TermKind.FIGURE, TermKind.NAME) for part in lacking)
    score = round(score * _FOR_EACH_LACKING_FACT**facts, 3)
    kinds = TermKind if lacking else ()
    spans = (span for kind in kinds for span in merged(p.span for p in lacking if p.kind is kind))
    missing = dict.fromkeys(claim[start:end] for start, end in spans)
    return Overlap(score, list(missing))


def shared_words(claim: str, passages: Sequence[str]) -> list[list[Span]]:
    """Where each passage holds the claim's words, names and figures."""
    wanted = distinct(t for t in terms(without_markup(claim)) if t.kind is not TermKind.COMMON)
    return [
        merged(Span(*word_at(lower, at)) for term in wanted for at in places(lower, term))
        for lower in map(lowered, passages)
    ]


@lru_cache(maxsize=4)  # A claim is compared with each of its sources.
def without_markup(claim: str) -> str:
    """Take out Markdown, a list's numbering, and any citation in the words of a link."""
    claim = without_citations(claim[: MAX_QUERY * 10])
    return unescape(_MARKUP.sub(lambda mark: " " if len(mark[0]) > 1 else "", claim))


def _parts(claim: str, lower: str) -> list[_Part]:
    parts: dict[str | int, _Part] = {}
    for term in terms(claim):
        if term.kind is TermKind.PAIR:
            # Half of all pairs straddle two words. So it is characters that count, each of
            # which is there if it stands beside either of its neighbours.
            found = places(lower, term)[:_MAX_PLACES]
            for at in range(term.start, term.end):
                if not _PARTICLE.match(claim, at):
                    earlier = parts[at].places if at in parts else []
                    parts[at] = _Part(Span(at, at + 1), TermKind.PAIR, sorted(earlier + found))
        elif term.kind is not TermKind.COMMON and term.stem not in parts:
            span = Span(term.start, term.end)
            parts[term.stem] = _Part(span, _kind(claim, term), sorted(places(lower, term)))
    return list(parts.values())


def _kind(claim: str, term: Term) -> TermKind:
    """The capital that begins a sentence does not make a name."""
    begins = _SENTENCE_START.search(claim[max(term.start - 12, 0) : term.start])
    is_plain = term.kind is TermKind.NAME and begins and claim[term.start : term.end].istitle()
    return TermKind.WORD if is_plain else term.kind


def _are_near(ones: list[int], others: list[int]) -> bool:
    for at in ones:
        following = bisect_left(others, at - _NEAR)
        if following < len(others) and others[following] < at + _NEAR:
            return True
    return False
