"""95% intervals for the figures of a run, by resampling its answers.

The claims of one answer stand or fall together, so the answer is what is resampled. This is the
Bayesian bootstrap: each draw gives every answer a random weight. A plain bootstrap of answers that
are all alike has no width, however few they are. So half an answer of the worst kind is added for
the lower end, and half of the best kind for the upper end, much as Jeffreys's interval does.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from math import sumprod
from random import Random

_DRAWS = 1_000
_TAIL = 25  # draws beyond each end
_ADDED_WEIGHT = 0.5

type Cells = tuple[float, ...]
"""One answer's counts, such as of its claims that are supported and of those that are not."""


def interval(
    answers: Iterable[Cells],
    figure: Callable[[Sequence[float]], float | None],
    good_cells: Sequence[int],
) -> list[float] | None:
    """Return the two ends for a `figure` of the summed cells. It rises with the `good_cells`."""
    kinds = Counter(answer for answer in answers if any(answer))
    columns = list(zip(*sorted(kinds), strict=True))
    counts = [count for _, count in sorted(kinds.items())]
    if not kinds or (seen := figure([sumprod(counts, each) for each in columns])) is None:
        return None
    sizes = [sum(kind) for kind in sorted(kinds)]
    # The size of the answer that a claim is typically in.
    added_size = sumprod(counts, [size * size for size in sizes]) / sumprod(counts, sizes)
    random = Random(0)  # The same results always give the same interval.
    lows = []
    highs = []
    for _ in range(_DRAWS):
        # The weights of answers that are alike add up to one draw from a gamma distribution.
        weights = [random.gammavariate(count, 1) for count in counts]
        lowered = [sumprod(weights, column) for column in columns]
        raised = list(lowered)
        for cell in range(len(columns)):
            totals = raised if cell in good_cells else lowered
            totals[cell] += added_size * random.gammavariate(_ADDED_WEIGHT, 1)
        lows.append(figure(lowered) or 0.0)
        highs.append(figure(raised) or 0.0)
    return [min(sorted(lows)[_TAIL - 1], seen), max(sorted(highs)[-_TAIL], seen)]


def share_interval(answers: Iterable[tuple[int, int]]) -> list[float] | None:
    """Return the interval of a share. Each answer gives its part and its whole."""
    cells = ((part, whole - part) for part, whole in answers)
    return interval(cells, lambda totals: totals[0] / sum(totals), good_cells=[0])
