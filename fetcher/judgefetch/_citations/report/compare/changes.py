"""What changed between two runs, and the diagnosis."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum

from judgefetch._citations.model import Verdict
from judgefetch._citations.report.compare.runs import (
    MIN_SHARED,
    RowRecord,
    StoredRun,
    have_one_checker,
    shared_ids,
)
from judgefetch._citations.report.compare.significance import (
    Measure,
    PairedValue,
    Proportion,
    Shift,
    shift,
)
from judgefetch._citations.report.wording import VERDICTS
from judgefetch_allowlist.reasons import InputError

_MAY_HOLD = (Verdict.SUPPORTED, Verdict.UNCHECKED)


def _cited_share(row: RowRecord) -> Proportion:
    cited = sum(claim.verdict != Verdict.UNCITED for claim in row.claims.values())
    return Proportion(cited, len(row.claims))


_NOT_FAILED = Measure(lambda row: Proportion(not row.failed, 1))
_SCORE = Measure(
    lambda row: Proportion(row.counts.supported, row.counts.claims), [Verdict.SUPPORTED]
)
_CEILING = Measure(
    lambda row: Proportion(row.counts.may_be_supported, row.counts.claims), _MAY_HOLD
)
_CITED = Measure(_cited_share, set(Verdict) - {Verdict.UNCITED})


class Diagnosis(StrEnum):
    NOISE = "noise"
    IMPROVED = "improved"
    WORLD = "world"
    YOUR_CHANGE = "your_change"
    FIXTURES = "fixtures"
    UNEXPLAINED = "unexplained"
    INCONCLUSIVE = "inconclusive"


@dataclass(frozen=True)
class Shifts:
    """How some answers' figures moved. Each is None if it could not be compared."""

    not_failed: Shift | None
    score: Shift | None
    score_ceiling: Shift | None
    cited: Shift | None
    """The share of claims that have a citation. With no checker, it stands in for the score."""

    @property
    def telling(self) -> list[Shift]:
        """The shifts that say something of the answers, and not just of what could be read."""
        score = None if self.is_outage else self.score
        return [each for each in (self.not_failed, score, self.cited) if each]

    @property
    def is_outage(self) -> bool:
        """Whether the score moved mostly because more claims, or fewer, could be checked."""
        if not (self.score and self.score_ceiling and self.score.change):
            return False
        if self.score_ceiling.direction * self.score.change > 0:
            return False
        return self.score_ceiling.change / self.score.change < 0.5

    @property
    def direction(self) -> int:
        """Down if any figure is down, and otherwise up if any is up."""
        directions = {each.direction for each in self.telling}
        return -1 if -1 in directions else max(directions, default=0)


@dataclass(frozen=True)
class MovedGroup:
    field: str
    value: str
    shifts: Shifts


@dataclass(frozen=True)
class ChangedClaim:
    row: str
    id: str
    text: str
    was: Verdict | None
    """None for a claim that is new."""
    now: Verdict
    reason: str | None


@dataclass(frozen=True)
class RunChange:
    """One pair of runs."""

    suite: str
    checkers: tuple[str | None, str | None]
    has_one_checker: bool
    fail_on_differs: list[str]
    """The names that only one run failed on. They count as faults in both."""
    cassette_changed: bool
    shifts: Shifts
    shared: int
    left_out: int
    """Answers that are not in both runs, or that fail only in the run that read more of them."""
    emptied: int
    """How many more answers have no claim at all, and so are not in the score."""
    newly_failing: list[str]
    newly_failing_claims: list[ChangedClaim]
    changed_claims: list[ChangedClaim]
    """Claims whose words and citations are the same in both runs, and whose verdict is not."""
    groups_tested: int
    moved_groups: list[MovedGroup]

    @property
    def is_inconclusive(self) -> bool:
        """Whether much less was checked, so that a regression cannot be ruled out."""
        score = self.shifts.score
        if score and score.direction < 0 and self.shifts.is_outage:
            return True
        return self.shared - self.emptied < MIN_SHARED * self.shared or not self.shifts.telling


def changes(runs: Sequence[tuple[StoredRun, StoredRun]], *, allow_partial: bool) -> list[RunChange]:
    ids = [shared_ids(before, after, allow_partial=allow_partial) for before, after in runs]
    if len({before.suite for before, _ in runs}) < len(runs):
        raise InputError("two pairs are of the same suite; give one live pair and one replay pair")
    # Until a band says how far a rerun moves, answers that flipped may be one passing mishap.
    is_paired = any(before.passes > 1 and after.passes > 1 for before, after in runs)
    return [
        _Comparison(before, after, shared, is_paired).change()
        for (before, after), shared in zip(runs, ids, strict=True)
    ]


class _Comparison:
    def __init__(
        self, before: StoredRun, after: StoredRun, ids: Sequence[str], is_paired: bool
    ) -> None:
        fail_on = before.fail_on | after.fail_on
        before = before.also_failing_on(fail_on)
        after = after.also_failing_on(fail_on)
        self._before = before
        self._after = after
        self._pairs = [PairedValue(id, before.rows[id], after.rows[id]) for id in ids]
        self._is_paired = is_paired
        self._has_one_checker = have_one_checker(before, after)

    def change(self) -> RunChange:
        before = self._before
        after = self._after
        shifts = self._shifts(self._pairs, tests=1)
        every_id = {*before.rows, *before.bad_rows, *after.rows, *after.bad_rows}
        newly_failing = [pair for pair in self._pairs if _is_newly_failing(pair)]
        groups = self._groups()
        return RunChange(
            suite=before.suite,
            checkers=(before.checker, after.checker),
            has_one_checker=self._has_one_checker,
            fail_on_differs=sorted(before.fail_on ^ after.fail_on),
            cassette_changed=before.cassette != after.cassette,
            shifts=shifts,
            shared=len(self._pairs),
            left_out=len(every_id) - (shifts.not_failed.answers if shifts.not_failed else 0),
            emptied=self._emptied(),
            newly_failing=[pair.id for pair in newly_failing],
            newly_failing_claims=self._newly_failing_claims(newly_failing),
            changed_claims=self._changed_claims(),
            groups_tested=len(groups),
            moved_groups=list(self._moved(groups)),
        )

    def _shifts(self, pairs: Sequence[PairedValue], tests: int) -> Shifts:
        read_alike = [pair for pair in pairs if not _differs_by_an_outage(pair)]
        not_failed = shift(read_alike, _NOT_FAILED, is_paired=self._is_paired, tests=tests)
        if not self._has_one_checker:
            return Shifts(not_failed, None, None, None)
        if self._after.checker is None:
            return Shifts(not_failed, None, None, shift(pairs, _CITED, tests=tests))
        score = shift(pairs, _SCORE, tests=tests)
        return Shifts(not_failed, score, shift(pairs, _CEILING, tests=tests), None)

    def _emptied(self) -> int:
        if not (self._has_one_checker and self._after.lists_claims):
            return 0
        lost = sum(bool(pair.before[0].claims) - bool(pair.after[0].claims) for pair in self._pairs)
        return max(lost, 0)

    def _groups(self) -> dict[tuple[str, str], list[PairedValue]]:
        groups = defaultdict[tuple[str, str], list[PairedValue]](list)
        for pair in self._pairs:
            for group in (pair.before[0].groups | pair.after[0].groups).items():
                groups[group].append(pair)
        return dict(sorted(groups.items()))

    def _moved(self, groups: dict[tuple[str, str], list[PairedValue]]) -> Iterator[MovedGroup]:
        """This is Bonferroni's correction, for two figures of each group."""
        for (name, value), pairs in groups.items():
            shifts = self._shifts(pairs, tests=2 * len(groups))
            if shifts.direction:
                yield MovedGroup(name, value, shifts)

    def _changed_claims(self) -> list[ChangedClaim]:
        pairs = self._pairs if self._has_one_checker else []
        return [claim for pair in pairs for claim in _differing_claims(pair) if claim.was]

    def _newly_failing_claims(self, newly_failing: Sequence[PairedValue]) -> list[ChangedClaim]:
        """Under another checker, verdicts differ anyway, so only newly failing answers count."""
        pairs = self._pairs if self._has_one_checker else newly_failing
        claims = [
            claim
            for pair in pairs
            for claim in _differing_claims(pair)
            if claim.now not in _MAY_HOLD and _was_better(claim)
        ]
        return sorted(claims, key=lambda claim: list(VERDICTS).index(claim.now))


def _was_better(claim: ChangedClaim) -> bool:
    if claim.was == Verdict.UNCHECKED and claim.reason is None:
        return False  # It may always have been so.
    order = list(VERDICTS)
    return claim.was is None or order.index(claim.now) < order.index(claim.was)


def _differing_claims(pair: PairedValue) -> Iterator[ChangedClaim]:
    old = pair.before[0].claims
    for id, claim in pair.after[0].claims.items():
        was = old[id].verdict if id in old else None
        if was != claim.verdict:
            yield ChangedClaim(pair.id, id, claim.text, was, claim.verdict, claim.reason)


def _is_newly_failing(pair: PairedValue) -> bool:
    never_failed = not any(row.failed for row in pair.before)
    always_fails = all(row.failed for row in pair.after)
    return never_failed and always_fails and not _differs_by_an_outage(pair)


def _differs_by_an_outage(pair: PairedValue) -> bool:
    """Return whether an answer failed in one run only, and the other run read less of it."""
    for one, other in ((pair.before, pair.after), (pair.after, pair.before)):
        # Many epochs repeat a few patterns.
        sound = {row.unread for row in one if not row.failed}
        failing = {(row.sources, row.unread) for row in other if row.failed}
        for unread in sound:
            for sources, also_unread in failing:
                if unread & (sources - also_unread) or len(unread) > len(also_unread):
                    return True
    return False


def diagnose(found: Sequence[RunChange]) -> Diagnosis:
    down = {change.suite for change in found if change.shifts.direction < 0}
    if any(change.cassette_changed for change in found):
        return Diagnosis.FIXTURES
    if not down:
        if any(change.is_inconclusive for change in found):
            return Diagnosis.INCONCLUSIVE
        if any(change.shifts.direction for change in found):
            return Diagnosis.IMPROVED
        return Diagnosis.NOISE
    if len(found) == 1:
        # Frozen pages rule out the world. A live run alone rules out nothing.
        return Diagnosis.YOUR_CHANGE if "replay" in down else Diagnosis.UNEXPLAINED
    # A suite that fell half as far as the other is not steady, though alone it might be chance.
    worse, better = sorted(map(_worst_change, found))
    if len(down) == 2 or better <= worse / 2:
        return Diagnosis.YOUR_CHANGE
    return Diagnosis.WORLD if "live" in down else Diagnosis.FIXTURES


def _worst_change(change: RunChange) -> float:
    return min((each.change for each in change.shifts.telling), default=0)
