"""The status of each source of a claim."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from judgefetch._citations.model import (
    Assessment,
    Claim,
    Evidence,
    Failure,
    Finding,
    Source,
    SourceRef,
    Status,
    Unresolved,
    Verdict,
)
from judgefetch._citations.reasons import (
    MAY_BE_ANOTHER_PAGE,
    OTHER_PAGE_UNREAD,
    OVER_CAP,
    PARTIAL_TEXT,
    POSSIBLE_TITLE,
    QUERY_STRIPPED,
    RUN_FELL_SHORT,
    UNRELIABLE_TEXT,
    first_flag,
)
from judgefetch._text.page import HIDDEN_TEXT

READ = (Status.QUOTE_FOUND, Status.FETCHED)
"""The source was read, and code found no fault."""

# A name that does not resolve is not among these: an outage looks the same.
_GONE = (404, 410)
# Sites that stand between a reply and its page. Their links expire, though the page is still there.
_REDIRECTORS = ("https://vertexaisearch.cloud.google.com/grounding-api-redirect/",)

type Sources = Mapping[SourceRef, Source]


@dataclass(frozen=True)
class Standing:
    """One source of one claim, with its status."""

    source: Source
    status: Status
    reason: str | None = None
    hides_evidence: bool = False
    """It was read, but what bears most on the claim is text that a reader cannot see."""

    @property
    def flags(self) -> list[str]:
        """The source's flags, and `hidden_text` if that is why it could not be checked."""
        if self.hides_evidence and self.reason == HIDDEN_TEXT:
            return [*self.source.flags, HIDDEN_TEXT]
        return list(self.source.flags)

    @property
    def may_hold_more(self) -> bool:
        """Whether support for the claim may stand in text that was not read."""
        if self.status in READ:
            return self.hides_evidence or not _is_whole(self.source)
        return self.status not in (Status.DEAD, Status.WRONG_REFERENCE)


def standings(claim: Claim, sources: Sources, evidence: Evidence) -> list[Standing]:
    """Return the status of each of the claim's sources, by what code alone can tell."""
    cited = [sources[ref] for ref in claim.sources]
    all_read = all(_is_whole(each) for each in cited if _may_hold_a_quote(each.ref))
    evidence = _without_titles(claim, evidence)
    return [_standing(source, evidence, all_read) for source in cited]


def _without_titles(claim: Claim, evidence: Evidence) -> Evidence:
    """Excuse the false quotes, if each of them may be a title."""
    titles = {quote.text for quote in claim.quotes if quote.may_be_a_title}
    if evidence.false_quotes and titles.issuperset(evidence.false_quotes):
        return replace(evidence, false_quotes=(), excuse=POSSIBLE_TITLE)
    return evidence


def _may_hold_a_quote(ref: SourceRef) -> bool:
    """A stray marker must not cover for a false quote."""
    return not isinstance(ref, Unresolved) or (ref.is_a_work and not ref.is_invented)


def _is_whole(source: Source) -> bool:
    return source.failure is None and first_flag(source.flags, PARTIAL_TEXT) is None


def _standing(source: Source, evidence: Evidence, all_read: bool) -> Standing:
    if source.other_work:
        return Standing(source, Status.WRONG_REFERENCE)
    if source.failure:
        return _unread(source, source.failure)
    if flag := first_flag(source.flags, MAY_BE_ANOTHER_PAGE):
        return Standing(source, Status.UNVERIFIABLE, flag)
    finding = evidence.findings.get(source.ref.label)
    if finding is None:
        return Standing(source, Status.UNVERIFIABLE, OVER_CAP)
    if evidence.missing_quotes:
        return _lacking_a_quote(source, evidence, all_read)
    if finding.quotes:
        return Standing(source, Status.QUOTE_FOUND, hides_evidence=finding.hides_evidence)
    if flag := first_flag(source.flags, UNRELIABLE_TEXT):
        return Standing(source, Status.UNVERIFIABLE, flag)
    return Standing(source, Status.FETCHED, hides_evidence=finding.hides_evidence)


def _unread(source: Source, failure: Failure) -> Standing:
    if isinstance(source.ref, Unresolved) and source.ref.is_invented:
        return Standing(source, Status.DEAD, failure.reason)
    if failure.is_own:
        return Standing(source, Status.REFUSED, failure.reason)
    if failure.http_status not in _GONE or source.ref.label.startswith(_REDIRECTORS):
        return Standing(source, Status.UNVERIFIABLE, failure.reason)
    if QUERY_STRIPPED in source.flags:
        return Standing(source, Status.UNVERIFIABLE, QUERY_STRIPPED)
    return Standing(source, Status.DEAD, failure.reason)


def _lacking_a_quote(source: Source, evidence: Evidence, all_read: bool) -> Standing:
    """A quote need be in only one of the claim's sources, so all must be read to call it false."""
    if flag := first_flag(source.flags, PARTIAL_TEXT):
        return Standing(source, Status.UNVERIFIABLE, flag)
    if not all_read:
        return Standing(source, Status.UNVERIFIABLE, OTHER_PAGE_UNREAD)
    if not evidence.false_quotes:
        return Standing(source, Status.UNVERIFIABLE, evidence.excuse)
    return Standing(source, Status.QUOTE_MISSING)


def as_ruled(standing: Standing, finding: Finding, reason: str | None) -> Standing:
    """Return the source's status once its claim has a verdict, which has this `reason`."""
    if finding.hides_evidence and HIDDEN_TEXT in (standing.reason, reason):
        return Standing(standing.source, Status.UNVERIFIABLE, HIDDEN_TEXT, hides_evidence=True)
    return standing


def as_judged(
    standing: Standing, verdict: Verdict, reason: str | None, assessment: Assessment
) -> Standing:
    """Return the status that a language model's verdict gives to a source that it was shown."""
    source = standing.source
    if verdict == Verdict.SUPPORTED:
        # Support goes only to the sources that the evidence came from.
        if any(piece.source == source.ref.label for piece in assessment.evidence):
            return Standing(source, Status.SUPPORTED)
        return standing
    if verdict == Verdict.UNDECIDED or reason in RUN_FELL_SHORT:
        return Standing(source, Status.UNDECIDED, reason)
    if verdict == Verdict.UNCHECKED:
        return Standing(source, Status.UNVERIFIABLE, reason)
    return Standing(source, Status.UNSUPPORTED, reason)
