"""One answer's result as lines for a person. Callers escape each line before they print it."""

from collections.abc import Collection, Iterator, Mapping

from judgefetch._citations.decide.answers import citation_faults, claim_faults
from judgefetch._citations.model import Outcome, Status
from judgefetch._citations.reasons import NO_CHECKER, RUN_FELL_SHORT
from judgefetch._citations.results import AnswerResult, CitationResult, ClaimResult

_WIDTH = 300  # characters of any one piece of outside text
_MARKS = {Outcome.PASSED: "ok", Outcome.UNSURE: "?", Outcome.FAILED: "FAIL"}


def lines(
    result: AnswerResult, fail_on: Collection[str], *, verbose: bool = False
) -> Iterator[str]:
    """Yield the answer, and what failed it. With `verbose`, every citation and claim."""
    mark = "ERROR" if result.error else _MARKS[result.outcome]
    note = "" if result.citations else " (no citations)"
    yield f"{mark:<6}{result.id}{note}"
    explained = set()
    for citation in result.citations:
        is_fault = bool(citation_faults(citation, fail_on)) or citation.reason in RUN_FELL_SHORT
        if is_fault:
            explained.add(citation.claim)
        if is_fault or verbose:
            yield from _citation_lines(citation, is_fault)
    for claim in result.claims:
        is_fault = bool(claim_faults(claim, fail_on)) and claim.statement not in explained
        if is_fault or (verbose and claim.reason != NO_CHECKER):
            yield from _claim_lines(claim)


def _citation_lines(citation: CitationResult, is_fault: bool) -> Iterator[str]:
    reason = f" ({citation.reason})" if citation.reason else ""
    yield f"{'':6}{citation.status:<13} {citation.source[:_WIDTH]}{reason}"
    details: dict[str, str | None] = {}
    if is_fault:
        details["claim"] = citation.claim
    if citation.status == Status.QUOTE_MISSING:
        details["quote"] = " | ".join(citation.quotes)
        details["nearest"] = citation.passage
    details["not in the page"] = ", ".join(citation.missing_figures)
    details["evidence"] = citation.evidence
    details["judge"] = citation.explanation
    if is_fault and citation.status != Status.DEAD:
        details["hint"] = citation.hint
    yield from _indented(details)


def _claim_lines(claim: ClaimResult) -> Iterator[str]:
    reason = f" ({claim.reason})" if claim.reason else ""
    yield f"{'':6}{claim.verdict:<13} {claim.statement[:_WIDTH]}{reason}"
    evidence = " | ".join(piece.text for piece in claim.evidence)
    yield from _indented({"evidence": evidence, "judge": claim.explanation})


def _indented(details: Mapping[str, str | None]) -> Iterator[str]:
    for name, text in details.items():
        if text:
            yield f"{'':20}{name}: {text[:_WIDTH]}"
