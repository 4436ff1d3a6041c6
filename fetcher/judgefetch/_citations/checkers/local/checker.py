"""The local checker: an entailment model reads each claim beside each of its sources."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.checkers.local import rules
from judgefetch._citations.checkers.local.entailment import Classifier, Entailment, Pair
from judgefetch._citations.checkers.local.window import Window, as_prose, window_for
from judgefetch._citations.model import Assessment, Excerpt, Passage, Question, Verdict
from judgefetch._citations.reasons import TOO_LONG, UNKNOWN_LANGUAGE
from judgefetch._text.injection import addresses_the_judge

_MAX_SOURCES = 8  # read one by one for a claim: those that share most of its wording
_MAX_CLAIM = 2_000  # characters
_DECIMALS = 3
_ONLY_QUOTES_ITS_SOURCE = re.compile(
    r"(?:It|The (?:article|document|documentation|guide|handbook|manual|notice|page|paper|policy"
    r"|report|site|source|study|website)) (?:says|states|notes|reads)(?: that)?[:,]? "
    r"[“\"]([^“”\"]+)[”\"]\.?"
)


@dataclass(frozen=True)
class _ReadClaim:
    """A claim, and the sentences that the model is to read beside it."""

    claim: str
    window: Window
    wording: rules.Wording

    @property
    def pair(self) -> Pair:
        return Pair(self.window.premise, self.claim)


class LocalChecker(Checker):
    batch_size = 16

    def __init__(self, name: str, classifier: Classifier, can_read: Callable[[str], bool]) -> None:
        """`can_read` says whether a text is in a language that the classifier knows."""
        self.name = name
        self._classifier = classifier
        self._can_read = can_read

    def check(self, batch: Sequence[Question]) -> list[Assessment]:
        """Read each source alone, and then all together if none of them settles the claim."""
        alone = [
            (number, _asserted(question), [excerpt])
            for number, question in enumerate(batch)
            for excerpt in _worth_reading(question)
        ]
        by_source: list[list[Assessment]] = [[] for _ in batch]
        found = self._assess([(claim, excerpts) for _, claim, excerpts in alone])
        for (number, _, _), assessment in zip(alone, found, strict=True):
            by_source[number].append(assessment)
        assessments = [_combined(each) for each in by_source]

        unsettled = [
            number
            for number, assessment in enumerate(assessments)
            if len(by_source[number]) > 1 and assessment.verdict == Verdict.UNDECIDED
        ]
        found = self._assess([(_asserted(batch[n]), batch[n].excerpts) for n in unsettled])
        for number, assessment in zip(unsettled, found, strict=True):
            if assessment.verdict == Verdict.SUPPORTED:
                assessments[number] = assessment
        return assessments

    def bears_on(self, claim: str, evidence: Sequence[str]) -> bool | None:
        """Whether the sentences speak of the claim, for it or against it.

        Returns None if the model cannot read them, for their language or their length.
        """
        if not addresses_the_judge(claim):
            evidence = [sentence for sentence in evidence if not addresses_the_judge(sentence)]
        pair = Pair(as_prose(evidence), claim)
        if not pair.premise:
            return False
        if not self._knows(pair) or not self._fits(pair):
            return None
        [entailment] = self._classifier.classify([pair])
        return rules.bears(entailment, claim, pair.premise)

    def _assess(self, cases: Sequence[tuple[str, Sequence[Excerpt]]]) -> list[Assessment]:
        prepared = [self._prepare(claim, excerpts) for claim, excerpts in cases]
        readings = [each for each in prepared if isinstance(each, _ReadClaim)]
        assessed = iter(self._read(readings))
        return [next(assessed) if isinstance(each, _ReadClaim) else each for each in prepared]

    def _prepare(self, claim: str, excerpts: Sequence[Excerpt]) -> _ReadClaim | Assessment:
        """Return what the model is to read, or else why it cannot. No sentence is cut to fit."""
        window = window_for(claim, excerpts)
        if not window:
            return Assessment(Verdict.UNDECIDED)
        if not self._knows(Pair(window.premise, claim)):
            return Assessment(Verdict.UNDECIDED, UNKNOWN_LANGUAGE)
        while not self._fits(Pair(window.premise, claim)):
            if len(window) == 1:
                return Assessment(Verdict.UNDECIDED, TOO_LONG)
            window = window.best(len(window) - 1)
        passages = [passage for excerpt in excerpts for passage in excerpt.passages]
        return _ReadClaim(claim, window, rules.compare_wording(claim, passages))

    def _read(self, readings: Sequence[_ReadClaim]) -> list[Assessment]:
        entailments = self._classifier.classify([reading.pair for reading in readings])
        assessments = []
        for reading, entailment in zip(readings, entailments, strict=True):
            is_a_copy = rules.is_a_copy(reading.claim, reading.window.best(1).premise)
            margin = rules.support_margin(entailment, reading.wording, is_a_copy=is_a_copy)
            chance = rules.chance_of_support(margin)
            evidence = reading.window.evidence
            if margin > 0:
                assessment = _assessment(Verdict.SUPPORTED, evidence, chance)
            else:
                assessment = _assessment(Verdict.UNDECIDED, evidence, 1 - chance)
            if margin <= 0 and rules.contradicts(entailment, reading.wording):
                assessment = self._contradiction(reading, entailment) or assessment
            assessments.append(assessment)
        return assessments

    def _contradiction(self, reading: _ReadClaim, in_context: Entailment) -> Assessment | None:
        """Confirm a contradiction on the best sentence alone, which a reader can then check.

        Among several sentences, the model often takes another event's date for a contradiction.
        """
        sentence = replace(reading, window=reading.window.best(1))
        alone = in_context
        if sentence.pair != reading.pair:
            [alone] = self._classifier.classify([sentence.pair])
        if not rules.contradicts(alone, reading.wording):
            return None
        return _assessment(Verdict.CONTRADICTED, sentence.window.evidence, alone.contradicts or 0)

    def _knows(self, pair: Pair) -> bool:
        return self._can_read(pair.hypothesis) and self._can_read(pair.premise)

    def _fits(self, pair: Pair) -> bool:
        return len(pair.hypothesis) <= _MAX_CLAIM and self._classifier.fits(pair)


def _asserted(question: Question) -> str:
    """Return the claim, less a lead such as "The report says", which no source says of itself."""
    claim = question.claim.standalone
    quoting = _ONLY_QUOTES_ITS_SOURCE.fullmatch(claim)
    return quoting[1] if quoting else claim


def _worth_reading(question: Question) -> list[Excerpt]:
    def overlap(excerpt: Excerpt) -> float:
        return rules.compare_wording(_asserted(question), excerpt.passages).overlap

    if len(question.excerpts) <= _MAX_SOURCES:
        return list(question.excerpts)
    return sorted(question.excerpts, key=overlap, reverse=True)[:_MAX_SOURCES]


def _combined(by_source: Sequence[Assessment]) -> Assessment:
    """Return the claim's assessment. Support comes first, so losing a page never gains any."""
    for verdict in (Verdict.SUPPORTED, Verdict.CONTRADICTED):
        deciding = [each for each in by_source if each.verdict == verdict]
        if deciding:
            evidence = tuple(sentence for each in deciding for sentence in each.evidence)
            return replace(max(deciding, key=_confidence), evidence=evidence)
    # A source that could not be read has no confidence, so it comes first, with its reason.
    return min(by_source, key=_confidence, default=Assessment(Verdict.UNDECIDED))


def _assessment(verdict: Verdict, evidence: tuple[Passage, ...], confidence: float) -> Assessment:
    return Assessment(verdict, evidence=evidence, confidence=round(confidence, _DECIMALS))


def _confidence(assessment: Assessment) -> float:
    return assessment.confidence or 0.0
