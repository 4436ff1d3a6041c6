"""A stretch of time, and what alerts and reports share when they query it."""

import math
from contextlib import AbstractContextManager
from typing import NamedTuple

from judgefetch._ledger import sql
from judgefetch._ledger.database import Database

_MARGIN_S = 600
"""The tool's record of a fetch may be this far from the sidecar's, which has another clock."""


class TimeWindow(NamedTuple):
    """It is compared with `at`, never with `seq`: a merged ledger is not in time order."""

    since: float = 0.0
    until: float = math.inf
    """There is no end by default, as a worker's clock may be ahead of this one."""


def analysis_snapshot(db: Database) -> AbstractContextManager[None]:
    """A snapshot for queries that take case ids out of `facts`."""
    return db.snapshot(lenient=True)


def find_copies(db: Database, window: TimeWindow) -> None:
    """For `is_copy`, list one attempt of each pair that the tool and its sidecar both recorded.

    It is the sidecar's, unless that has a call: then the sidecar's is the trusted record.
    """
    sidecars = sql.fact("sidecar_attempt", "tool.facts")
    # A subquery, since for a join PostgreSQL might read every attempt in the ledger.
    its_call = f"(SELECT call FROM records WHERE id = {sidecars} AND kind = 'attempt')"
    db.execute("DROP TABLE IF EXISTS copies")
    db.execute(
        f"CREATE TEMP TABLE copies AS SELECT CASE WHEN {its_call} IS NULL THEN {sidecars}"
        f" ELSE {_attempt_of('tool')} END AS attempt FROM records AS tool"
        f" WHERE {sql.NAMES_SIDECAR_ATTEMPT} AND at >= ? AND at < ?",
        (window.since - _MARGIN_S, window.until + _MARGIN_S),
    )
    db.execute("CREATE INDEX copies_by_attempt ON copies (attempt)")


def is_copy(record: str) -> str:
    """A condition on a table's alias: the record is of a fetch that another attempt counts for."""
    return f"EXISTS (SELECT 1 FROM copies WHERE attempt = {_attempt_of(record)})"


def _attempt_of(record: str) -> str:
    return f"coalesce({sql.fact('attempt', f'{record}.facts')}, {record}.id)"
