"""Whether a share has risen by more than chance explains. It knows nothing of the ledger.

The whole window, and stretches of 5, 10, 20 and more consecutive cases inside it, are each compared
with the cases before them. A stretch is a spike if enough of its cases are affected, the odds have
doubled, and the likelihood ratio is over 100 times the number of stretches tried. If the history is
bursty, that threshold rises with its variance.
"""

import math
from array import array
from collections.abc import Iterator
from functools import reduce
from typing import NamedTuple

MIN_HITS = 5
MIN_HISTORY = 10
MIN_ODDS_RATIO = 2.0
SIGNIFICANCE = 0.01
"""It is divided among all the stretches tried. The bound is loose, so false alarms are rarer."""
_BLOCK = 50
_MAX_BURSTINESS = 6.0
_EXPECTED_WEIGHT = 1_000


class Incidence(NamedTuple):
    hits: float
    of: float

    @property
    def rate(self) -> float:
        return self.hits / self.of if self.of else 0.0

    def plus(self, other: "Incidence") -> "Incidence":
        return Incidence(self.hits + other.hits, self.of + other.of)


class Series:
    """Cases in time order, as running totals."""

    def __init__(self) -> None:
        self._hits = array("q", [0])
        self._sizes = array("q", [0])

    def __len__(self) -> int:
        return len(self._hits) - 1

    def add(self, hits: int, size: int = 1) -> None:
        self._hits.append(self._hits[-1] + hits)
        self._sizes.append(self._sizes[-1] + size)

    def share(self, start: int = 0, stop: int = -1) -> Incidence:
        return Incidence(
            self._hits[stop] - self._hits[start], self._sizes[stop] - self._sizes[start]
        )


class Spike(NamedTuple):
    share: Incidence
    usual: Incidence | None
    """None where there was nothing to compare with."""
    start: int
    stop: int


def find_spike(history: Series, window: Series, expected: float | None = None) -> Spike | None:
    """Find the stretch of the window that stands out most, if any does.

    `expected` is the rate to assume where there is no history.
    """
    earlier = history.share()
    whole = window.share()
    if earlier.of < MIN_HISTORY and expected is not None:
        earlier = Incidence(expected * _EXPECTED_WEIGHT, _EXPECTED_WEIGHT)
    has_history = earlier.of >= MIN_HISTORY
    # With no history a burst looks like a spike, so a longer run must show a longer one.
    least = float(MIN_HITS)
    if not has_history:
        least = min(max(whole.of / 10, MIN_HITS), 2 * MIN_HITS)
    best = None
    best_score = 0.0
    tried = 0
    for start, stop in _stretches(len(window)):
        tried += 1
        share = window.share(start, stop)
        if share.hits < least:
            continue
        usual = earlier.plus(window.share(0, start))
        if not has_history:
            usual = usual.plus(window.share(stop))
        score = _log_likelihood_ratio(share, usual)
        if score > best_score:
            best = Spike(share, usual, start, stop)
            best_score = score
    if best_score > _burstiness(history) * math.log(tried / SIGNIFICANCE):
        return best
    if not has_history and whole.hits >= MIN_HITS and whole.rate >= 0.5:
        return Spike(whole, None, 0, len(window))
    return None


def _stretches(length: int) -> Iterator[tuple[int, int]]:
    """Yield the whole, then ever longer parts that overlap by half, so no spike is diluted."""
    yield 0, length
    size = MIN_HITS
    while size < length:
        for stop in range(length, size // 2, -(size // 2)):
            yield max(0, stop - size), stop
        size *= 2


def _log_likelihood_ratio(share: Incidence, usual: Incidence) -> float:
    """Return the log likelihood ratio of two rates to one, or 0 for a rise too small to matter."""
    odds = share.rate * (1 - usual.rate)
    usual_odds = usual.rate * (1 - share.rate)
    if odds < MIN_ODDS_RATIO * usual_odds:
        return 0.0
    return _log_likelihood(share) + _log_likelihood(usual) - _log_likelihood(share.plus(usual))


def _log_likelihood(share: Incidence) -> float:
    misses = share.of - share.hits
    return sum(count * math.log(count / share.of) for count in (share.hits, misses) if count > 0)


def _burstiness(history: Series) -> float:
    """Measure how many times more the history varies than independent cases would."""
    starts = range(0, len(history) - _BLOCK + 1, _BLOCK)
    blocks = [history.share(start, start + _BLOCK) for start in starts]
    blocks.sort(key=lambda block: block.rate)
    # The worst twentieth is left out, or one past attack would hide the next.
    blocks = blocks[: len(blocks) - len(blocks) // 20]
    rate = reduce(Incidence.plus, blocks, Incidence(0, 0)).rate
    if len(blocks) < 4 or rate in (0, 1):
        return 1.0
    spread = 0.0
    for block in blocks:
        expected_hits = block.of * rate
        spread += (block.hits - expected_hits) ** 2 / (expected_hits * (1 - rate))
    return min(max(spread / (len(blocks) - 1), 1.0), _MAX_BURSTINESS)
