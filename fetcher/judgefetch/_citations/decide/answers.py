"""An answer's result: its citations, its claims, its figures and its outcome."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from hashlib import sha256

from judgefetch._citations.decide.statuses import READ, Sources, Standing, as_judged, standings
from judgefetch._citations.decide.verdicts import Ruling, excerpts_to_check, ruling
from judgefetch._citations.model import (
    Answer,
    Assessment,
    Attribution,
    BadRow,
    Claim,
    Evidence,
    Finding,
    Outcome,
    Passage,
    Question,
    Status,
    Verdict,
    WebPage,
)
from judgefetch._citations.reasons import NO_CHECKER, REFERENCE_UNCHECKED, RUN_FELL_SHORT
from judgefetch._citations.results import AnswerResult, CitationResult, ClaimResult, is_finished
from judgefetch._citations.scores import counts_of
from judgefetch._text.page import HIDDEN_TEXT

_SHOWN = 500  # characters of a claim, beside each of its citations
# Of a listed source's statuses for each sentence, the latest of these stands for them all.
_LEAST_TELLING_FIRST = (
    Status.UNVERIFIABLE,
    Status.FETCHED,
    Status.QUOTE_FOUND,
    Status.SUPPORTED,
    Status.UNDECIDED,
    Status.UNSUPPORTED,
    Status.QUOTE_MISSING,
)


@dataclass(frozen=True)
class ExaminedClaim:
    """One claim, with all that the stages have found about it."""

    claim: Claim
    evidence: Evidence
    assessment: Assessment | None = None


def question_of(answer: Answer, case: ExaminedClaim, sources: Sources) -> Question | None:
    """Return what a checker should be asked about the claim, if anything."""
    found = standings(case.claim, sources, case.evidence)
    excerpts = excerpts_to_check(case.claim, found, case.evidence)
    return Question(case.claim, excerpts, answer) if excerpts else None


def decide(
    answer: Answer, cases: Sequence[ExaminedClaim], sources: Sources, call_id: str | None
) -> tuple[list[CitationResult], list[ClaimResult]]:
    """Return the answer's citations with their statuses, and its claims with their verdicts."""
    cited: dict[tuple[str, tuple[str, ...]], list[CitationResult]] = {}
    listed = defaultdict[str, list[CitationResult]](list)
    claims = []
    times_made = Counter[tuple[str, tuple[str, ...]]]()
    for case in cases:
        claim = case.claim
        found = standings(claim, sources, case.evidence)
        verdict = ruling(claim, found, case.assessment)
        key = claim.text, tuple(ref.label for ref in claim.sources)
        if claim.attribution is Attribution.LISTED:
            for standing in found:
                citation = _citation(case, standing, verdict, call_id)
                listed[citation.source].append(citation)
        elif claim.attribution is Attribution.BORROWED:
            key = claim.text, ()
        elif claim.is_statement or key not in cited:
            cited[key] = [_citation(case, standing, verdict, call_id) for standing in found]
        if claim.is_statement:
            times_made[key] += 1
            id = sha256(json.dumps([*key, times_made[key]]).encode()).hexdigest()[:16]
            claims.append(_claim(id, answer, case, found, verdict))
    own = [citation for citations in cited.values() for citation in citations]
    return [*own, *map(_for_all_sentences, listed.values())], claims


def _citation(
    case: ExaminedClaim, standing: Standing, verdict: Ruling, call_id: str | None
) -> CitationResult:
    source = standing.source
    finding = case.evidence.findings.get(source.ref.label, Finding())
    is_read = standing.status in READ
    is_misquoted = standing.status == Status.QUOTE_MISSING
    quotes = case.evidence.false_quotes if is_misquoted else finding.quotes
    citation = CitationResult(
        source=source.ref.label,
        url=source.ref.url,
        status=standing.status,
        reason=standing.reason,
        claim=case.claim.text[:_SHOWN],
        call_id=call_id if isinstance(source.ref, WebPage) else None,
        hint=source.other_work,
        flags=list(source.flags),
    )
    if source.failure and not source.other_work:
        return replace(citation, hint=source.failure.hint, http_status=source.failure.http_status)
    if finding.hides_evidence and HIDDEN_TEXT in (standing.reason, verdict.reason):
        flags = [*source.flags, HIDDEN_TEXT]
        return replace(citation, status=Status.UNVERIFIABLE, reason=HIDDEN_TEXT, flags=flags)
    if is_misquoted:
        supports = False if case.claim.is_statement else None
        return replace(citation, quotes=list(quotes), passage=finding.passage, supports=supports)
    if not is_read:
        return citation
    citation = replace(
        citation,
        quotes=list(quotes),
        passage=finding.passage,
        missing_figures=list(finding.missing_figures),
    )
    if case.assessment is None:
        return citation
    return _as_assessed(citation, standing, verdict, case.assessment, bool(finding.passages))


def _as_assessed(
    citation: CitationResult,
    standing: Standing,
    verdict: Ruling,
    assessment: Assessment,
    was_shown: bool,
) -> CitationResult:
    pieces = [piece.text for piece in assessment.evidence if piece.source == citation.source]
    if assessment.verdict != Verdict.UNCHECKED:
        supports = verdict.verdict == Verdict.SUPPORTED and bool(pieces)
        citation = replace(citation, supports=supports)
    review = assessment.review
    if review is None or not was_shown:
        return citation
    judged = as_judged(standing, verdict.verdict, verdict.reason, assessment)
    if judged == standing:
        return citation
    return replace(
        citation,
        status=judged.status,
        reason=judged.reason,
        hint=review.hint,
        judge_call_id=review.call_id,
        evidence=pieces[0] if pieces else "",
        explanation=assessment.explanation,
        checks=None if review.checks is None else list(review.checks),
    )


def _for_all_sentences(citations: Sequence[CitationResult]) -> CitationResult:
    """Return one citation for a source that the answer only lists."""

    def rank(citation: CitationResult) -> int:
        if citation.status in _LEAST_TELLING_FIRST:
            return _LEAST_TELLING_FIRST.index(citation.status)
        return len(_LEAST_TELLING_FIRST)

    chosen = max(citations, key=rank)
    quotes = [quote for each in citations if each.status == chosen.status for quote in each.quotes]
    supports = [each.supports for each in citations if each.supports is not None]
    return replace(chosen, quotes=list(dict.fromkeys(quotes)), supports=max(supports, default=None))


def _claim(
    id: str, answer: Answer, case: ExaminedClaim, found: Sequence[Standing], verdict: Ruling
) -> ClaimResult:
    claim = case.claim
    text = answer.text[claim.start : claim.end]
    result = ClaimResult(id, text, claim.start, claim.end, claim.text, verdict.verdict)
    if verdict.verdict == Verdict.UNCITED:
        return replace(result, reason=verdict.reason)
    passages = list(_passages(found, case.evidence))
    shown = {passage.source for passage in passages}
    labels = [ref.label for ref in claim.sources]
    if claim.attribution is Attribution.LISTED and shown:
        labels = [label for label in labels if label in shown]
    result = replace(result, reason=verdict.reason, citations=labels, passages=passages)
    if verdict.reason == Status.QUOTE_MISSING:
        result = replace(result, missing_quotes=list(case.evidence.false_quotes))
    if passages:
        missing = list(case.evidence.missing_words)
        result = replace(result, overlap=case.evidence.overlap, missing=missing)
    if case.assessment is None:
        return result
    is_the_checkers = verdict.verdict == case.assessment.verdict
    return replace(
        result,
        confidence=case.assessment.confidence if is_the_checkers else None,
        evidence=list(case.assessment.evidence),
        explanation=case.assessment.explanation,
    )


def _passages(found: Sequence[Standing], evidence: Evidence) -> Iterator[Passage]:
    for standing in found:
        ref = standing.source.ref
        if standing.status in (*READ, Status.QUOTE_MISSING):
            for text in evidence.findings[ref.label].passages:
                yield Passage(ref.label, text, ref.url)


def result_of(
    row: Answer | BadRow,
    citations: list[CitationResult],
    claims: list[ClaimResult],
    fail_on: Collection[str],
    checker: str | None,
) -> AnswerResult:
    """Return the answer's figures and outcome. `checker` is its name, if there was one."""
    if isinstance(row, BadRow):
        unread = AnswerResult(row.id, Outcome.UNSURE, error=row.error, has_id=row.has_id)
        return replace(unread, checker=checker)
    if checker is None:
        citations = [replace(each, supports=None) for each in citations]
    counts = counts_of(claims, citations, has_checker=checker is not None)
    names = [name for each in citations for name in citation_faults(each, fail_on)]
    names += [name for each in claims for name in claim_faults(each, fail_on)]
    result = AnswerResult(
        id=row.id,
        outcome=Outcome.UNSURE,
        faults=list(dict.fromkeys(names)),
        score=counts.score,
        score_ceiling=counts.score_ceiling,
        precision=counts.precision,
        coverage=counts.coverage,
        checker=checker,
        has_id=row.has_id,
        question=row.question,
        answer=row.text,
        citations=citations,
        claims=claims,
    )
    if result.faults:
        return replace(result, outcome=Outcome.FAILED)
    if is_finished(result) and _all_holds(result):
        return replace(result, outcome=Outcome.PASSED, passed=True)
    return result


def _all_holds(result: AnswerResult) -> bool:
    if any(REFERENCE_UNCHECKED in citation.flags for citation in result.citations):
        return False
    if result.checker is not None:
        return result.score == 1
    all_read = all(citation.status in READ for citation in result.citations)
    all_quotes_found = all(claim.reason in (None, NO_CHECKER) for claim in result.claims)
    return bool(result.citations) and all_read and all_quotes_found


def citation_faults(citation: CitationResult, fail_on: Collection[str]) -> list[str]:
    """Return the names in `fail_on` that a citation has, as its status, reason or flags."""
    return _among((citation.status, citation.reason, *citation.flags), citation.reason, fail_on)


def claim_faults(claim: ClaimResult, fail_on: Collection[str]) -> list[str]:
    """Return the names in `fail_on` that a claim has, as its verdict or reason."""
    return _among((claim.verdict, claim.reason), claim.reason, fail_on)


def _among(names: Sequence[str | None], reason: str | None, fail_on: Collection[str]) -> list[str]:
    if reason in RUN_FELL_SHORT:  # The run then exits 4, and the answer is not to blame.
        names = [reason]
    return [str(name) for name in names if name in fail_on]
