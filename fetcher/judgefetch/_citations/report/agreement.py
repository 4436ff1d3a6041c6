"""How far the check agrees with the user's own labels."""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from judgefetch._citations.model import ClaimLabel, Label, Outcome, Verdict
from judgefetch._citations.report.intervals import Cells, interval
from judgefetch._citations.results import AnswerResult, ClaimResult

_UNSURE = (Verdict.UNDECIDED, Verdict.UNCHECKED)
_AGREEING_CELLS = (0, 3)

type _Confusion = Counter[tuple[Label, Outcome]]


@dataclass(frozen=True)
class Pairing:
    """One label, beside what the check said of the same answer or claim."""

    label: Label
    outcome: Outcome | None
    """None for a labelled claim that is none of ours."""
    claim: ClaimResult | None = None
    """The claim that decided the outcome."""

    @property
    def disagrees(self) -> bool:
        opposite = Outcome.FAILED if self.label == Label.GOOD else Outcome.PASSED
        return self.outcome == opposite


@dataclass(frozen=True)
class AgreementFigures:
    """Each is None unless there are both good and bad labels to work it out from."""

    balanced_accuracy: float | None
    balanced_accuracy_interval: list[float] | None
    kappa: float | None
    kappa_interval: list[float] | None


@dataclass(frozen=True)
class Agreement(AgreementFigures):
    level: str
    """What is labelled: `answers` or `claims`."""
    labelled: int
    unmatched: int
    """Labelled claims that are not in the answer, or that are not claims to us."""
    confusion: dict[str, dict[str, int]]
    """By label, and then by outcome."""
    unsure: str
    """How the figures above count an outcome of `unsure`."""
    unsure_as_failed: AgreementFigures


def pairings(result: AnswerResult) -> Iterator[Pairing]:
    if result.label:
        yield Pairing(result.label, result.outcome)
    if not result.claim_labels:
        return
    in_order = sorted(result.claims, key=lambda claim: claim.start)
    starts = [claim.start for claim in in_order]
    longest = max((claim.end - claim.start for claim in in_order), default=0)
    for labelled in result.claim_labels:
        first = bisect_left(starts, labelled.start - longest)
        nearby = in_order[first : bisect_left(starts, labelled.end)]
        claims = [claim for claim in nearby if _is_same(labelled, claim)]
        if not claims:
            yield Pairing(labelled.label, None)
            continue
        worst = min(claims, key=lambda claim: list(Outcome).index(_outcome_of(claim)))
        yield Pairing(labelled.label, _outcome_of(worst), worst)


def _is_same(labelled: ClaimLabel, claim: ClaimResult) -> bool:
    """People split an answer a little differently, so most of the shorter one is enough."""
    shared = min(labelled.end, claim.end) - max(labelled.start, claim.start)
    shorter = min(labelled.end - labelled.start, claim.end - claim.start)
    return shared > shorter / 2


def _outcome_of(claim: ClaimResult) -> Outcome:
    if claim.verdict == Verdict.SUPPORTED:
        return Outcome.PASSED
    if claim.verdict in _UNSURE:
        return Outcome.UNSURE
    return Outcome.FAILED


class AgreementTally:
    def __init__(self) -> None:
        self._by_answer = defaultdict[str, _Confusion](Counter)
        self._unmatched = 0
        self._level = "answers"

    def add(self, result: AnswerResult) -> None:
        if result.claim_labels:
            self._level = "claims"
        for pairing in pairings(result):
            if pairing.outcome is None:
                self._unmatched += 1
            else:
                self._by_answer[str(result.id)][pairing.label, pairing.outcome] += 1

    def agreement(self) -> Agreement | None:
        if not self._by_answer and not self._unmatched:
            return None
        total: _Confusion = Counter()
        for confusion in self._by_answer.values():
            total.update(confusion)
        return Agreement(
            **vars(self._figures(rejecting=[Outcome.FAILED])),
            level=self._level,
            labelled=total.total(),
            unmatched=self._unmatched,
            confusion={
                label.value: {outcome.value: total[label, outcome] for outcome in Outcome}
                for label in Label
            },
            unsure="left out",
            unsure_as_failed=self._figures(rejecting=[Outcome.FAILED, Outcome.UNSURE]),
        )

    def _figures(self, rejecting: Sequence[Outcome]) -> AgreementFigures:
        answers = [_cells(confusion, rejecting) for confusion in self._by_answer.values()]
        totals = [sum(column) for column in zip(*answers, strict=True)] or [0, 0, 0, 0]
        return AgreementFigures(
            balanced_accuracy(totals),
            interval(answers, balanced_accuracy, _AGREEING_CELLS),
            kappa(totals),
            interval(answers, kappa, _AGREEING_CELLS),
        )


def _cells(confusion: Mapping[tuple[Label, Outcome], int], rejecting: Sequence[Outcome]) -> Cells:
    return (
        confusion[Label.GOOD, Outcome.PASSED],
        sum(confusion[Label.GOOD, outcome] for outcome in rejecting),
        confusion[Label.BAD, Outcome.PASSED],
        sum(confusion[Label.BAD, outcome] for outcome in rejecting),
    )


def balanced_accuracy(cells: Sequence[float]) -> float | None:
    good_passed, good_failed, bad_passed, bad_failed = cells
    good = good_passed + good_failed
    bad = bad_passed + bad_failed
    if not (good and bad):
        return None
    return (good_passed / good + bad_failed / bad) / 2


def kappa(cells: Sequence[float]) -> float | None:
    """Return Cohen's kappa: 1 for full agreement, and 0 for as much as chance would give."""
    good_passed, good_failed, bad_passed, bad_failed = cells
    good = good_passed + good_failed
    bad = bad_passed + bad_failed
    if not (good and bad):
        return None
    passed = good_passed + bad_passed
    failed = good_failed + bad_failed
    beyond_chance = good_passed * bad_failed - good_failed * bad_passed
    return 2 * beyond_chance / (good * failed + bad * passed)
