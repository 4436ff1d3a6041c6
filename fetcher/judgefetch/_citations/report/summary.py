"""A whole run as one object, which the terminal, the page and `--summary` all show."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import asdict, dataclass
from typing import Any

from judgefetch._base.output import Exit
from judgefetch._citations.model import Outcome, Status, Verdict
from judgefetch._citations.reasons import RETRACTED
from judgefetch._citations.report.agreement import Agreement, AgreementTally
from judgefetch._citations.report.gates import MIN_COVERAGE, Gates, Objection, Totals
from judgefetch._citations.report.intervals import share_interval
from judgefetch._citations.results import AnswerResult, is_finished
from judgefetch._citations.scores import Counts, counts_of
from judgefetch_allowlist.reasons import InputError


@dataclass(frozen=True)
class Figures:
    """The figures of a run, or of one group of its answers."""

    answers: dict[str, int]
    """By outcome."""
    without_claims: int
    """The answers that have no claim, and so are not in the score."""
    claims: dict[str, int]
    """By verdict."""
    citations: dict[str, int]
    """By status."""
    retracted: int
    """The citations of a paper that has been retracted."""
    score: float | None
    score_ceiling: float | None
    score_interval: list[float] | None
    precision: float | None
    coverage: float | None
    tokens: dict[str, int] | None


@dataclass(frozen=True)
class Summary(Figures):
    exit: int
    """The command's exit status."""
    objections: list[Objection]
    """Every reason why it is not 0."""
    checker: str | None
    groups: dict[str, dict[str, Figures]]
    """By field, and then by value."""
    agreement: Agreement | None

    def as_dict(self) -> dict[str, Any]:
        """Return the object that `--summary` writes."""
        return {"exit": self.exit} | asdict(self)


def summarize(
    results: Iterable[AnswerResult],
    *,
    min_score: float | None = None,
    min_coverage: float = MIN_COVERAGE,
) -> Summary:
    """Return the figures of a run, and the exit status that the command's gates would give it."""
    for name, share in (("min_score", min_score), ("min_coverage", min_coverage)):
        if share is not None and not 0 <= share <= 1:
            raise InputError(f"{name} must be a share from 0 to 1, not {share!r}")
    tally = Tally(Gates(min_coverage, min_score))
    for result in results:
        tally.add(result)
    return tally.summary()


class _Slice:
    """The running totals of some of a run's answers."""

    def __init__(self) -> None:
        self.counts = Counts()
        self.outcomes = Counter[str]()
        self.statuses = Counter[str]()
        self.without_claims = 0
        self._verdicts = Counter[str]()
        self._tokens = Counter[str]()
        self._retracted = 0
        # Rows that share an id, as passes and epochs do, are resampled as one answer.
        self._scored: dict[str, tuple[int, int]] = {}

    def add(self, result: AnswerResult, counts: Counts) -> None:
        self.counts += counts
        self.outcomes[result.outcome] += 1
        self.statuses.update(citation.status for citation in result.citations)
        self.without_claims += not (result.claims or result.error)
        self._verdicts.update(claim.verdict for claim in result.claims)
        self._tokens.update(result.tokens or {})
        self._retracted += sum(RETRACTED in citation.flags for citation in result.citations)
        if counts.claims:
            supported, claims = self._scored.get(str(result.id), (0, 0))
            self._scored[str(result.id)] = supported + counts.supported, claims + counts.claims

    def figures(self) -> Figures:
        return Figures(
            answers={outcome.value: self.outcomes[outcome] for outcome in Outcome},
            without_claims=self.without_claims,
            claims={verdict.value: self._verdicts[verdict] for verdict in Verdict},
            citations={status.value: self.statuses[status] for status in Status},
            retracted=self._retracted,
            score=self.counts.score,
            score_ceiling=self.counts.score_ceiling,
            score_interval=share_interval(self._scored.values()),
            precision=self.counts.precision,
            coverage=self.counts.coverage,
            tokens=dict(self._tokens) or None,
        )


class Tally:
    """Takes a run's results one at a time, and keeps none of them."""

    def __init__(self, gates: Gates) -> None:
        self.unfinished = 0
        self._gates = gates
        self._bad_rows = 0
        self._checker: str | None = None
        self._whole = _Slice()
        self._groups = defaultdict[str, dict[str, _Slice]](lambda: defaultdict(_Slice))
        self._agreement = AgreementTally()

    def add(self, result: AnswerResult) -> None:
        counts = counts_of(result.claims, result.citations, has_checker=bool(result.checker))
        self._whole.add(result, counts)
        for name, value in result.groups.items():
            self._groups[name][value].add(result, counts)
        self._agreement.add(result)
        self._checker = result.checker
        self._bad_rows += bool(result.error)
        self.unfinished += not is_finished(result)

    def summary(self) -> Summary:
        objections = list(self._gates.objections(self._totals()))
        groups = {
            name: {value: slices[value].figures() for value in sorted(slices)}
            for name, slices in self._groups.items()
        }
        return Summary(
            **vars(self._whole.figures()),
            exit=int(objections[0].exit if objections else Exit.DONE),
            objections=objections,
            checker=self._checker,
            groups=groups,
            agreement=self._agreement.agreement(),
        )

    def _totals(self) -> Totals:
        whole = self._whole
        failed = whole.outcomes[Outcome.FAILED]
        checked = whole.counts.covered - whole.statuses[Status.REFUSED]
        return Totals(
            counts=whole.counts,
            failed=failed,
            bad_rows=self._bad_rows,
            unfinished=self.unfinished,
            checked_anything=bool(checked or failed),
            answers=whole.outcomes.total() - self._bad_rows,
            without_claims=whole.without_claims,
        )


def worst_first(groups: dict[str, Figures]) -> list[tuple[str, Figures]]:
    """Order one field's groups by their share of failed answers, and then by their ceiling."""

    def rank(value: str) -> tuple[float, float]:
        figures = groups[value]
        failed = figures.answers[Outcome.FAILED] / sum(figures.answers.values())
        return -failed, 1 if figures.score_ceiling is None else figures.score_ceiling

    return [(value, groups[value]) for value in sorted(groups, key=rank)]
