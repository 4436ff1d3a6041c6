"""The verdict on a claim, and which claims a checker is asked about."""

from collections.abc import Sequence
from dataclasses import dataclass

from judgefetch._citations.decide.statuses import READ, Standing
from judgefetch._citations.model import (
    Assessment,
    Attribution,
    Claim,
    Evidence,
    Excerpt,
    Status,
    Verdict,
)
from judgefetch._citations.reasons import (
    NO_CHECKER,
    NO_URL,
    OTHER_PAGE_UNREAD,
    PARTIAL_TEXT,
    RUN_FELL_SHORT,
    UNCITED_QUOTE,
    first_flag,
)
from judgefetch._text.page import HIDDEN_TEXT


@dataclass(frozen=True)
class Ruling:
    verdict: Verdict
    reason: str | None = None


def excerpts_to_check(
    claim: Claim, standings: Sequence[Standing], evidence: Evidence
) -> tuple[Excerpt, ...]:
    """Return what a checker is shown. With none, it is not asked about the claim."""
    if not claim.is_statement:
        return ()
    excerpts = []
    for standing in standings:
        ref = standing.source.ref
        if standing.status in READ and evidence.findings[ref.label].passages:
            finding = evidence.findings[ref.label]
            excerpts.append(
                Excerpt(ref, finding.passages, finding.title, standing.source.is_assembled)
            )
    return tuple(excerpts)


def ruling(claim: Claim, standings: Sequence[Standing], assessment: Assessment | None) -> Ruling:
    """Return the claim's verdict. `assessment` is None if no checker was asked."""
    if not standings:
        return _uncited(claim)
    if assessment is None:
        found = _by_code(standings)
    else:
        found = _by_checker(standings, assessment)
    if claim.attribution is Attribution.BORROWED and _says_nothing(found):
        return _uncited(claim)
    return found


def _uncited(claim: Claim) -> Ruling:
    """A quote that nothing vouches for must not pass a run that checks only links and quotes."""
    if any(quote.binding for quote in claim.quotes):
        return Ruling(Verdict.UNCITED, UNCITED_QUOTE)
    return Ruling(Verdict.UNCITED)


def _by_code(standings: Sequence[Standing]) -> Ruling:
    statuses = {standing.status for standing in standings}
    if Status.QUOTE_MISSING in statuses:
        return Ruling(Verdict.UNSUPPORTED, Status.QUOTE_MISSING)
    read = [standing for standing in standings if standing.status in READ]
    if read and all(standing.hides_evidence for standing in read):
        return Ruling(Verdict.UNCHECKED, HIDDEN_TEXT)
    if read:
        return Ruling(Verdict.UNCHECKED, NO_CHECKER)
    unread = [standing for standing in standings if standing.may_hold_more]
    if unread:
        return Ruling(Verdict.UNCHECKED, _most_telling(unread))
    if Status.WRONG_REFERENCE in statuses:
        return Ruling(Verdict.UNSUPPORTED, Status.WRONG_REFERENCE)
    if any(standing.reason == NO_URL for standing in standings):
        return Ruling(Verdict.UNSUPPORTED, NO_URL)
    return Ruling(Verdict.UNSUPPORTED, Status.DEAD)


def _most_telling(unread: Sequence[Standing]) -> str:
    """A fault of the run's own comes first, since it must not be lost among the others."""
    reasons = [each.reason for each in unread if each.status == Status.UNVERIFIABLE]
    for reason in reasons:
        if reason in RUN_FELL_SHORT:
            return str(reason)
    return str(reasons[0]) if reasons else Status.REFUSED


def _by_checker(standings: Sequence[Standing], assessment: Assessment) -> Ruling:
    proposed = Ruling(assessment.verdict, assessment.reason)
    lacks_support = _says_nothing(proposed) or proposed.verdict == Verdict.PARTLY_SUPPORTED
    # Support and a contradiction both stand, whatever else could not be read.
    if lacks_support and any(standing.hides_evidence for standing in standings):
        return Ruling(Verdict.UNCHECKED, HIDDEN_TEXT)
    unread = [standing for standing in standings if standing.may_hold_more]
    if lacks_support and unread:
        partly_read = [flag for s in unread if s.status in READ for flag in s.source.flags]
        return Ruling(Verdict.UNCHECKED, first_flag(partly_read, PARTIAL_TEXT) or OTHER_PAGE_UNREAD)
    return proposed


def _says_nothing(found: Ruling) -> bool:
    return found.verdict == Verdict.UNSUPPORTED or found == Ruling(Verdict.UNDECIDED)
