"""A stretch of time, and what alerts and reports share when they query it."""

import math
from contextlib import AbstractContextManager
from typing import NamedTuple

from judgefetch._ledger.database import Database


class TimeWindow(NamedTuple):
    """A stretch of `at`, and never of `seq`: a merged ledger is not in time order."""

    since: float = 0.0
    until: float = math.inf
    """There is no end by default, as a worker's clock may be ahead of this one."""


def analysis_snapshot(db: Database) -> AbstractContextManager[None]:
    """Take a snapshot for queries that read case ids out of `facts`."""
    return db.snapshot(lenient=True)
