"""Whether a share has moved between two runs by more than chance.

A share is a sum over answers, such as of supported claims, divided by another. Its margin is the
narrower of two, so that either can show a change:

- By answer. The error is that of the paired differences if nothing had changed, as in a sign test.
  It needs five answers or more, however large the change.
- By claim, which lets a few long reports show a change. Claims are not independent, so this asks
  for three standard errors, and never takes a smaller error than the answers' own scatter.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from math import hypot, inf, sqrt
from statistics import NormalDist, pvariance
from typing import NamedTuple

from judgefetch._citations.model import Verdict
from judgefetch._citations.report.compare.runs import RowRecord

_FALSE_ALARMS = 0.05  # in either direction
_EXTRA_FOR_CLAIMS = 1.04  # standard errors, which make three for one test
_CORRELATION = 0.05  # that is assumed between the new claims of one answer
_LEAST_MARGIN = 3  # answers or claims: when none of n changed, up to three in n may


class PairedValue(NamedTuple):
    """One answer's rows in each run."""

    id: str
    before: list[RowRecord]
    after: list[RowRecord]


class Proportion(NamedTuple):
    part: float
    whole: float


@dataclass(frozen=True)
class Measure:
    share_of: Callable[[RowRecord], Proportion]
    counted: Collection[Verdict] = ()
    """If it is a share of claims, the verdicts that are in its part."""


@dataclass(frozen=True)
class Shift:
    """How one share moved."""

    answers: int
    before: float
    after: float
    change: float
    standard_error: float
    interval: tuple[float, float]
    band: float | None
    """The most that the passes of one run differ by."""

    @property
    def direction(self) -> int:
        """1 or -1 if the change stands out from chance, and otherwise 0."""
        low, high = self.interval
        if low <= 1e-9 and high >= -1e-9:
            return 0
        if abs(self.change) <= (self.band or 0) + 1e-9:
            return 0
        return 1 if self.change > 0 else -1


def shift(
    pairs: Sequence[PairedValue], measure: Measure, *, is_paired: bool = True, tests: int = 1
) -> Shift | None:
    """Return how the share moved. The interval is widened to allow for so many `tests`."""
    old = [_mean_share(pair.before, measure) for pair in pairs]
    new = [_mean_share(pair.after, measure) for pair in pairs]
    old_total = _total(old)
    new_total = _total(new)
    if not (old_total.whole and new_total.whole):
        return None
    before = old_total.part / old_total.whole
    after = new_total.part / new_total.whole
    pooled = (before + after) / 2
    degrees = max(len(pairs) - 1, 1)
    if is_paired:
        error = _paired_error(old, pooled, new, pooled) * sqrt(len(pairs) / degrees)
    else:
        error = sqrt(2 * pvariance([share.part for share in old + new]) / degrees)
    errors_needed = NormalDist().inv_cdf(1 - _FALSE_ALARMS / 2 / tests)
    whole = min(old_total.whole, new_total.whole)
    margin = errors_needed * error
    if measure.counted:
        scatter = _paired_error(old, before, new, after)
        by_claim = max(_claim_error(pairs, measure.counted, pooled), scatter)
        margin = min(margin, (errors_needed + _EXTRA_FOR_CLAIMS) * by_claim)
    margin = max(margin, _LEAST_MARGIN / whole)
    change = after - before
    interval = max(change - margin, -1.0), min(change + margin, 1.0)
    return Shift(len(pairs), before, after, change, error, interval, _band(pairs, measure))


def _mean_share(rows: Sequence[RowRecord], measure: Measure) -> Proportion:
    total = _total([measure.share_of(row) for row in rows])
    return Proportion(total.part / len(rows), total.whole / len(rows))


def _total(shares: Sequence[Proportion]) -> Proportion:
    return Proportion(sum(share.part for share in shares), sum(share.whole for share in shares))


def _paired_error(
    old: Sequence[Proportion], old_centre: float, new: Sequence[Proportion], new_centre: float
) -> float:
    """Return the standard error of a difference of two ratios, taken about these values."""
    old_whole = _total(old).whole
    new_whole = _total(new).whole
    steps = []
    for before, after in zip(old, new, strict=True):
        old_excess = (before.part - old_centre * before.whole) / old_whole
        new_excess = (after.part - new_centre * after.whole) / new_whole
        steps.append(new_excess - old_excess)
    return hypot(*steps)


def _claim_error(pairs: Sequence[PairedValue], counted: Collection[Verdict], share: float) -> float:
    """Each claim that flipped is a trial, and so is each that is in only one of the runs."""
    old_whole = sum(len(pair.before[0].claims) for pair in pairs)
    new_whole = sum(len(pair.after[0].claims) for pair in pairs)
    if not (old_whole and new_whole):
        return inf
    variance = 0.0
    for pair in pairs:
        old = pair.before[0].claims
        new = pair.after[0].claims
        kept = old.keys() & new.keys()
        flips = sum((old[id].verdict in counted) != (new[id].verdict in counted) for id in kept)
        variance += flips / (old_whole * new_whole)
        for claims, whole in ((old, old_whole), (new, new_whole)):
            others = len(claims) - len(kept)
            design_effect = 1 + (others - 1) * _CORRELATION
            variance += others * design_effect * share * (1 - share) / whole**2
    return sqrt(variance)


def _band(pairs: Sequence[PairedValue], measure: Measure) -> float | None:
    bands = []
    for run in ([pair.before for pair in pairs], [pair.after for pair in pairs]):
        by_pass = defaultdict[int, list[Proportion]](list)
        for rows in run:
            for row in rows:
                by_pass[row.pass_number].append(measure.share_of(row))
        totals = map(_total, by_pass.values())
        values = [total.part / total.whole for total in totals if total.whole]
        if len(values) > 1:
            bands.append(max(values) - min(values))
    return max(bands, default=None)
