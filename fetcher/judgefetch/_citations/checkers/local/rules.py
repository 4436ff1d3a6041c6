"""What the classifier's probabilities mean for a claim. Every threshold is here.

The model sees a changed meaning, but loses its way in a long claim. Overlap sees that a part of a
long claim is missing, but no change of meaning. So overlap shifts the bar that the model has to
clear, by more for a longer claim, and never decides alone.

The model does not lose its way in a copy of one sentence. Any doubt is then about what the copy
changed, so the wording cannot overrule it.

All odds are natural logarithms. docs/figures.md says which data the numbers were chosen on.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

from judgefetch._citations.checkers.local.entailment import Entailment
from judgefetch._citations.checkers.local.window import telling_terms, terms_in
from judgefetch._citations.evidence.overlap import overlap
from judgefetch._text.terms import TermKind, terms

_LEAD_FOR_SUPPORT = 1.0  # of entailment over contradiction
_LEAST_ENTAILMENT = -4.5  # about 1%
_LEAST_ENTAILMENT_WITH_THE_SAME_WORDS = -2.3  # about 9%
_LEAST_ENTAILMENT_WITH_NO_SHARED_TERM = 2.0
_NEUTRAL_OVERLAP = 0.55
_OVERLAP_FOR_EACH_TERM = 1.5
_MAX_TERMS = 15
_FOR_A_MISSING_FIGURE = 4.0

_TERMS_IN_A_LONG_CLAIM = 8
_OVERLAP_OF_THE_SAME_WORDS = 0.8
_OVERLAP_OF_A_COPY = 0.7  # with one sentence
_TERMS_OF_A_COPY = 16  # from one sentence, whatever else the claim has
_MOST_CONTRADICTION_OF_A_COPY = -3.0  # about 5%

_ODDS_FOR_CONTRADICTION = 6.5
_CONTRADICTION_FOR_OVERLAP = 3.0

_WORDS_IN_A_STATEMENT = 6
_SHARE_THAT_BEARS = 0.2  # of a claim's terms
_ENTAILMENT_THAT_BEARS = -5.0
_CONTRADICTION_THAT_BEARS = 2.0

_CONFIDENCE_SLOPE = 0.2
_SUREST = 1e-6


class Wording(NamedTuple):
    """What a claim's words have in common with some passages."""

    overlap: float
    terms: int
    shared_terms: int
    lacks_a_figure: bool


def compare_wording(claim: str, passages: Sequence[str]) -> Wording:
    wanted = telling_terms(claim)
    missing = set(wanted) - terms_in("\n".join(passages), wanted)
    return Wording(
        overlap=overlap(claim, passages).score or 0.0,
        terms=len(wanted),
        shared_terms=len(wanted) - len(missing),
        lacks_a_figure=any(term.kind is TermKind.FIGURE for term in missing),
    )


def is_a_copy(claim: str, sentence: str) -> bool:
    """Return whether a long claim is this sentence, or nearly so."""
    wording = compare_wording(claim, [sentence])
    if wording.terms < _TERMS_IN_A_LONG_CLAIM:
        return False
    return wording.overlap >= _OVERLAP_OF_A_COPY or wording.shared_terms >= _TERMS_OF_A_COPY


def support_margin(reading: Entailment, wording: Wording, *, is_a_copy: bool) -> float:
    """Return how far the claim is above the bar for `supported`, or below it if negative."""
    entails = _odds(reading.entails)
    if reading.contradicts is None:
        return entails  # A two-way model's doubt may be a contradiction, so overlap has no say.
    contradicts = _odds(reading.contradicts)
    weight = _OVERLAP_FOR_EACH_TERM * min(wording.terms, _MAX_TERMS)
    margin = entails - contradicts - _LEAD_FOR_SUPPORT
    margin += weight * (wording.overlap - _NEUTRAL_OVERLAP)
    if wording.lacks_a_figure:
        margin -= _FOR_A_MISSING_FIGURE
    certainty = min(entails, _MOST_CONTRADICTION_OF_A_COPY - contradicts)
    if is_a_copy and certainty < 0:
        return min(margin, certainty)
    floor = _least_entailment(wording)
    if entails < floor or contradicts > 0:
        return min(margin, entails - max(floor, 0))
    return margin


def _least_entailment(wording: Wording) -> float:
    """The model's doubt is overruled only by passages that have most of the claim's terms."""
    if not wording.shared_terms:
        return _LEAST_ENTAILMENT_WITH_NO_SHARED_TERM
    if 2 * wording.shared_terms < wording.terms:
        return 0.0
    if wording.terms >= _TERMS_IN_A_LONG_CLAIM and wording.overlap >= _OVERLAP_OF_THE_SAME_WORDS:
        return _LEAST_ENTAILMENT_WITH_THE_SAME_WORDS  # The page's words, put together anew.
    return _LEAST_ENTAILMENT


def contradicts(reading: Entailment, wording: Wording) -> bool:
    """Whether the model is sure. It often says so of text on another subject, which is no proof."""
    if reading.contradicts is None or not wording.shared_terms:
        return False
    odds = _odds(reading.contradicts) + _CONTRADICTION_FOR_OVERLAP * wording.overlap
    return odds > _ODDS_FOR_CONTRADICTION


def bears(reading: Entailment, claim: str, evidence: str) -> bool:
    """Whether evidence speaks of the claim at all, for it or against it.

    A judge may rightly infer what the model cannot, so this asks much less than support.
    """
    wanted = telling_terms(claim)
    shared = terms_in(evidence, wanted)
    is_statement = len(terms(evidence)) >= _WORDS_IN_A_STATEMENT
    if _odds(reading.entails) > 0:
        return is_statement or bool(shared)
    if not is_statement or not shared or len(shared) < _SHARE_THAT_BEARS * len(wanted):
        return False
    if any(term.kind is not TermKind.NAME for term in shared):
        return True
    # It only names the claim's subject, as any sentence on the page may.
    if _odds(reading.entails) > _ENTAILMENT_THAT_BEARS:
        return True
    return _odds(reading.contradicts or 0) > _CONTRADICTION_THAT_BEARS


def chance_of_support(margin: float) -> float:
    return 1 / (1 + math.exp(-_CONFIDENCE_SLOPE * margin))


def _odds(probability: float) -> float:
    probability = min(max(probability, _SUREST), 1 - _SUREST)
    return math.log(probability / (1 - probability))
