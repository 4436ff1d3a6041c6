"""The figures of one answer, or of many: the score, its ceiling, precision and coverage."""

from collections.abc import Sequence
from dataclasses import dataclass

from judgefetch._citations.model import Status, Verdict
from judgefetch._citations.reasons import DEAD_IMAGE
from judgefetch._citations.results import CitationResult, ClaimResult


@dataclass(frozen=True)
class Counts:
    """What the figures are worked out from. Those of several answers add up."""

    claims: int = 0
    """Every claim that is scored. With no checker, none is."""
    supported: int = 0
    unchecked: int = 0
    citations: int = 0
    covered: int = 0
    assessed: int = 0
    """The citations that were read, for a claim that a checker read."""
    supporting: int = 0

    def __add__(self, other: "Counts") -> "Counts":
        return Counts(**{name: count + getattr(other, name) for name, count in vars(self).items()})

    @property
    def score(self) -> float | None:
        """The share of all claims that are supported. No claim leaves the count."""
        return _share(self.supported, self.claims)

    @property
    def score_ceiling(self) -> float | None:
        """The score if every claim that could not be checked were supported."""
        return _share(self.may_be_supported, self.claims)

    @property
    def may_be_supported(self) -> int:
        return self.supported + self.unchecked

    @property
    def precision(self) -> float | None:
        return _share(self.supporting, self.assessed)

    @property
    def coverage(self) -> float | None:
        """The share of citations about which something is known."""
        return _share(self.covered, self.citations)


def counts_of(
    claims: Sequence[ClaimResult], citations: Sequence[CitationResult], *, has_checker: bool
) -> Counts:
    verdicts = [claim.verdict for claim in claims if has_checker]
    citations = [citation for citation in citations if DEAD_IMAGE not in citation.flags]
    return Counts(
        claims=len(verdicts),
        supported=verdicts.count(Verdict.SUPPORTED),
        unchecked=verdicts.count(Verdict.UNCHECKED),
        citations=len(citations),
        covered=sum(citation.status != Status.UNVERIFIABLE for citation in citations),
        assessed=sum(citation.supports is not None for citation in citations),
        supporting=sum(citation.supports is True for citation in citations),
    )


def _share(part: int, whole: int) -> float | None:
    return part / whole if whole else None
