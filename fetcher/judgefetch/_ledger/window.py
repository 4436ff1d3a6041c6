"""A stretch of time, and what alerts and reports share when they query it."""

import math
from contextlib import AbstractContextManager
from typing import NamedTuple

from judgefetch._ledger import sql
from judgefetch._ledger.database import Database

_MARGIN_S = 600
"""The tool's record of a fetch may be this far from the sidecar's, which has another clock."""


class Window(NamedTuple):
    """It is compared with `at`, never with `seq`: a merged ledger is not in time order."""

    since: float = 0.0
    until: float = math.inf
    """There is no end by default, as a worker's clock may be ahead of this one."""


def analysis_snapshot(db: Database) -> AbstractContextManager[None]:
    """A snapshot for queries that take case ids out of `facts`."""
    return db.snapshot(lenient=True)


def find_copies(db: Database, window: Window) -> None:
    """For `is_copy`, list the sidecar's attempts that the tool has recorded too."""
    db.execute("DROP TABLE IF EXISTS copies")
    db.execute(
        f"CREATE TEMP TABLE copies AS SELECT {sql.fact('sidecar_attempt')} AS attempt FROM records"
        f" WHERE {sql.NAMES_SIDECAR_ATTEMPT} AND at >= ? AND at < ?",
        (window.since - _MARGIN_S, window.until + _MARGIN_S),
    )
    db.execute("CREATE INDEX copies_by_attempt ON copies (attempt)")


def is_copy(record: str) -> str:
    """A condition on a table's alias: the sidecar's record of a fetch that counts for the tool."""
    attempt = f"coalesce({sql.fact('attempt', f'{record}.facts')}, {record}.id)"
    return f"({record}.call IS NULL AND EXISTS (SELECT 1 FROM copies WHERE attempt = {attempt}))"
