"""An answer's result: its citations, its claims, its figures and its outcome."""

import json
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from hashlib import sha256

from judgefetch._citations.decide.statuses import (
    READ,
    Sources,
    Standing,
    as_judged,
    as_ruled,
    standings,
)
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
from judgefetch._citations.reasons import (
    DEAD_IMAGE,
    NO_CHECKER,
    NO_URL,
    POSSIBLE_TITLE,
    REFERENCE_UNCHECKED,
    RUN_FELL_SHORT,
    UNKNOWN_CITATION,
)
from judgefetch._citations.results import AnswerResult, CitationResult, ClaimResult, is_finished
from judgefetch._citations.scores import counts_of

_SHOWN = 500  # characters of a claim, beside each of its citations
_NOT_COMPARED = Finding()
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
    standings: Sequence[Standing]
    assessment: Assessment | None = None


def examined(
    claims: Sequence[Claim], evidence: Sequence[Evidence], sources: Sources
) -> list[ExaminedClaim]:
    """Return each claim with its evidence, and the status that this gives each of its sources."""
    return [
        ExaminedClaim(claim, found, standings(claim, sources, found))
        for claim, found in zip(claims, evidence, strict=True)
    ]


def question_of(answer: Answer, case: ExaminedClaim) -> Question | None:
    """Return what a checker should be asked about the claim, if anything."""
    excerpts = excerpts_to_check(case.claim, case.standings, case.evidence)
    return Question(case.claim, excerpts, answer) if excerpts else None


def decide(
    answer: Answer, cases: Sequence[ExaminedClaim], call_id: str | None
) -> tuple[list[CitationResult], list[ClaimResult]]:
    """Return the answer's citations with their statuses, and its claims with their verdicts."""
    cited: dict[tuple[str, tuple[str, ...]], list[CitationResult]] = {}
    listed = defaultdict[str, list[CitationResult]](list)
    claims = []
    times_made = Counter[tuple[str, tuple[str, ...]]]()
    for case in cases:
        claim = case.claim
        verdict = ruling(claim, case.standings, case.assessment)
        key = claim.text, tuple(ref.label for ref in claim.sources)
        if claim.attribution is Attribution.LISTED:
            for citation in _citations(case, verdict, call_id):
                listed[citation.source].append(citation)
        elif claim.attribution is Attribution.BORROWED:
            key = claim.text, ()
        elif claim.is_statement or key not in cited:
            cited[key] = _citations(case, verdict, call_id)
        if claim.is_statement:
            times_made[key] += 1
            id = sha256(json.dumps([*key, times_made[key]]).encode()).hexdigest()[:16]
            claims.append(_claim(id, answer, case, verdict))
    own = [citation for citations in cited.values() for citation in citations]
    return [*own, *map(_for_all_sentences, listed.values())], claims


def _citations(case: ExaminedClaim, verdict: Ruling, call_id: str | None) -> list[CitationResult]:
    return [_citation(case, standing, verdict, call_id) for standing in case.standings]


def _citation(
    case: ExaminedClaim, standing: Standing, verdict: Ruling, call_id: str | None
) -> CitationResult:
    source = standing.source
    finding = case.evidence.findings.get(source.ref.label, _NOT_COMPARED)
    standing = as_ruled(standing, finding, verdict.reason)
    citation = partial(
        CitationResult,
        source=source.ref.label,
        url=source.ref.url,
        status=standing.status,
        reason=standing.reason,
        claim=case.claim.text[:_SHOWN],
        call_id=call_id if isinstance(source.ref, WebPage) else None,
        hint=source.other_work,
        flags=standing.flags,
    )
    if case.claim.is_image and standing.status == Status.DEAD:
        citation = partial(citation, flags=[*standing.flags, DEAD_IMAGE])
    if source.failure and not source.other_work:
        return citation(hint=source.failure.hint, http_status=source.failure.http_status)
    if standing.status == Status.QUOTE_MISSING:
        return citation(
            quotes=list(case.evidence.false_quotes),
            passage=finding.passage,
            supports=False if case.claim.is_statement else None,
        )
    if standing.status not in READ:
        return citation()
    read = citation(
        quotes=list(finding.quotes),
        passage=finding.passage,
        missing_figures=list(finding.missing_figures),
    )
    if case.assessment is None:
        return read
    return _as_assessed(read, standing, verdict, case.assessment, bool(finding.passages))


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


def _claim(id: str, answer: Answer, case: ExaminedClaim, verdict: Ruling) -> ClaimResult:
    claim = case.claim
    evidence = case.evidence
    result = partial(
        ClaimResult,
        id=id,
        text=answer.text[claim.start : claim.end],
        start=claim.start,
        end=claim.end,
        statement=claim.text,
        verdict=verdict.verdict,
        reason=verdict.reason,
    )
    if verdict.verdict == Verdict.UNCITED:
        return result()
    passages = list(_passages(case.standings, evidence))
    shown = {passage.source for passage in passages}
    labels = [ref.label for ref in claim.sources]
    if claim.attribution is Attribution.LISTED and shown:
        labels = [label for label in labels if label in shown]
    result = partial(result, citations=labels, passages=passages)
    if verdict.reason == Status.QUOTE_MISSING:
        result = partial(result, missing_quotes=list(evidence.false_quotes))
    if passages:
        result = partial(result, overlap=evidence.overlap, missing=list(evidence.missing_words))
    if case.assessment is None:
        return result()
    is_the_checkers = verdict.verdict == case.assessment.verdict
    return result(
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
        return replace(unread, checker=checker, fail_on=sorted(map(str, fail_on)))
    if checker is None:
        citations = list(map(_unassessed, citations))
    counts = counts_of(claims, citations, has_checker=checker is not None)
    result = AnswerResult(
        id=row.id,
        outcome=Outcome.UNSURE,
        faults=[name for name in possible_faults(citations, claims) if name in fail_on],
        fail_on=sorted(map(str, fail_on)),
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


def _unassessed(citation: CitationResult) -> CitationResult:
    return citation if citation.supports is None else replace(citation, supports=None)


def _all_holds(result: AnswerResult) -> bool:
    if any(map(_may_be_invented, result.citations)):
        return False
    if result.checker is not None:
        return result.score == 1
    all_read = all(citation.status in READ for citation in result.citations)
    all_quotes_found = all(claim.reason in (None, NO_CHECKER) for claim in result.claims)
    return bool(result.citations) and all_read and all_quotes_found


def _may_be_invented(citation: CitationResult) -> bool:
    """The support of other sources does not make up for such a citation."""
    is_in_doubt = citation.reason in (NO_URL, UNKNOWN_CITATION, POSSIBLE_TITLE)
    return is_in_doubt or REFERENCE_UNCHECKED in citation.flags


def possible_faults(
    citations: Sequence[CitationResult], claims: Sequence[ClaimResult]
) -> list[str]:
    """Return each name for which `fail_on` would fail the answer."""
    names = [name for citation in citations for name in _citation_names(citation)]
    names += [name for claim in claims for name in _claim_names(claim)]
    return list(dict.fromkeys(names))


def citation_faults(citation: CitationResult, fail_on: Collection[str]) -> list[str]:
    """Return the names in `fail_on` that a citation has, as its status, reason or flags."""
    return [name for name in _citation_names(citation) if name in fail_on]


def claim_faults(claim: ClaimResult, fail_on: Collection[str]) -> list[str]:
    """Return the names in `fail_on` that a claim has, as its verdict or reason."""
    return [name for name in _claim_names(claim) if name in fail_on]


def _citation_names(citation: CitationResult) -> list[str]:
    if DEAD_IMAGE in citation.flags:
        return [DEAD_IMAGE]
    return _to_blame((citation.status, citation.reason, *citation.flags), citation.reason)


def _claim_names(claim: ClaimResult) -> list[str]:
    return _to_blame((claim.verdict, claim.reason), claim.reason)


def _to_blame(names: Sequence[str | None], reason: str | None) -> list[str]:
    if reason in RUN_FELL_SHORT:  # The run then exits 4, and the answer is not to blame.
        names = [reason]
    return [str(name) for name in names if name]
