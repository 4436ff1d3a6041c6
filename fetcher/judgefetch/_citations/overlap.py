"""How much of a claim its passages hold. This is triage: it cannot see a negation."""

from collections.abc import Sequence
from typing import NamedTuple

from judgefetch._text.terms import Kind, lowered, places, terms

_HIGH = 0.75


class Overlap(NamedTuple):
    score: float | None
    is_high: bool
    missing: list[str]


def overlap(claim: str, passages: Sequence[str]) -> Overlap:
    lower = lowered("\n".join(passages))
    wanted = terms(claim)
    if not wanted:
        return Overlap(None, False, [])
    lacking = [term for term in wanted if next(places(lower, term), None) is None]
    score = 1 - len(lacking) / len(wanted)
    lacking.sort(key=lambda term: list(Kind).index(term.kind))
    return Overlap(score, score >= _HIGH, [claim[term.start : term.end] for term in lacking])
