"""The figures in the report's column charts. `templates/parts.html` draws them."""

import math
from bisect import bisect_left
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from itertools import pairwise

from judgefetch._analysis.report.wording import OUTCOMES, duration, outcome
from judgefetch._ledger.report_queries import Period

_MIN_COLUMNS = 12
_MAX_COLUMNS = 72
_TIME_STEPS = {
    1: "second",
    10: "10 seconds",
    60: "minute",
    300: "5 minutes",
    900: "15 minutes",
    3_600: "hour",
    10_800: "3 hours",
    21_600: "6 hours",
    86_400: "day",
    604_800: "week",
}
_LATENCY_MS = (0, 10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000, math.inf)


class Chart:
    """A column has a label, and a count for each outcome from the bottom up."""

    def __init__(self, title: str, columns: Sequence[tuple[str, Mapping[str, int]]], labels: int):
        self.title = title
        self.columns = columns
        self.axis_top = _round_up(max(sum(counts.values()) for _, counts in columns))
        self.label_every = math.ceil(len(columns) / labels)


def outcomes_over_time(period: Period) -> Chart:
    step = _time_step(period.last - period.first)
    first = int(period.first // step)
    last = int(period.last // step)
    last = max(last, first + _MIN_COLUMNS - 1)
    slots = {slot: dict.fromkeys(OUTCOMES, 0) for slot in range(first, last + 1)}
    for slot, reason, count in period.attempts_over_time(step):
        slots[slot][outcome(reason)] += count
    if step < 60:
        style = "%H:%M:%S"
    elif step < 86_400:
        style = "%d %b %H:%M"
    else:
        style = "%d %b %Y"
    columns = [
        (datetime.fromtimestamp(slot * step, UTC).strftime(style), counts)
        for slot, counts in slots.items()
    ]
    unit = _TIME_STEPS.get(step) or f"{step // 86_400} days"
    return Chart(f"Attempts per {unit}", columns, labels=6)


def _time_step(span_s: float) -> int:
    """Choose the seconds that a column covers."""
    for step in _TIME_STEPS:
        if span_s / step < _MAX_COLUMNS:
            return step
    return math.ceil(span_s / _MAX_COLUMNS / 86_400) * 86_400


def latency_histogram(sorted_ms: Sequence[float]) -> Chart:
    columns = []
    for low, high in pairwise(_LATENCY_MS):
        count = bisect_left(sorted_ms, high) - bisect_left(sorted_ms, low)
        columns.append((duration(low), {"fetched": count}))
    return Chart("Pages fetched live, by the time from the attempt to its text.", columns, labels=5)


def _round_up(most: int) -> int:
    """Round up to a number that suits an axis, and whose half is a whole number."""
    unit: int = 10 ** (len(str(most)) - 1)
    steps = (2, 4, 6, 8, 10) if unit == 1 else (1, 1.2, 1.6, 2, 3, 4, 5, 6, 8, 10)
    return next(round(step * unit) for step in steps if step * unit >= most)
