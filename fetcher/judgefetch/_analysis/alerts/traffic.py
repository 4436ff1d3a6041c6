"""The ledger's cases as the series that the spike test reads."""

import math
from array import array
from collections import defaultdict
from collections.abc import Iterable

from judgefetch._analysis.alerts.spikes import Series
from judgefetch._ledger.alert_queries import AlertCase

_PER_COUNT = 5
"""A large case counts once for every five calls or refused URLs."""


class Traffic:
    """For each signal, the cases before a window that starts at `since`, and those in it."""

    def __init__(self, cases: Iterable[AlertCase], since: float) -> None:
        self.history = defaultdict[str, Series](Series)
        self.window = defaultdict[str, Series](Series)
        self.began = array("d")
        self.ended = array("d")
        """For each case in the window."""
        for began, ended, calls, urls, budgets in cases:
            series = self.history
            if began >= since:
                series = self.window
                self.began.append(began)
                self.ended.append(ended)
            series["host_not_allowed"].add(_weight(urls), _weight(max(1, calls, urls)))
            series["budget_exhausted"].add(_weight(budgets), _weight(max(1, calls, budgets)))


def _weight(count: int) -> int:
    return math.ceil(count / _PER_COUNT)
