"""A stretch of time, and the snapshot in which alerts and reports query it."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from judgefetch._ledger.database import Database
from judgefetch._ledger.reading import snapshot


class Window(NamedTuple):
    """It is compared with `at`, never with `seq`: a merged ledger is not in time order."""

    since: float = 0.0
    until: float = math.inf
    """There is no end by default, as a worker's clock may be ahead of this one."""


@contextmanager
def analysis_snapshot(db: Database) -> Iterator[None]:
    """A snapshot for queries that take case ids out of `facts`."""
    # SQLite turns a lone surrogate in JSON into bytes that are not UTF-8.
    db.text_factory = lambda raw: raw.decode(errors="replace")
    with snapshot(db):
        yield
