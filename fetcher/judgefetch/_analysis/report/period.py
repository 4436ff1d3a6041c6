"""The records of the period that a report covers."""

import sqlite3
from collections import Counter
from typing import Any

from judgefetch._analysis.alerts.window import Window
from judgefetch._ledger.reading import UNFINISHED
from judgefetch_allowlist.reasons import outcome_of

OUTCOMES = ("fetched", "refused", "failed", UNFINISHED)
WITHIN = "at >= :since AND at < :until"

_ATTEMPTS = f"""
    CREATE TEMP TABLE attempts AS
    SELECT tried.at, tried.call, tried.host,
        iif(done.id IS NULL, '{UNFINISHED}', done.reason) AS reason,
        json_extract(tried.facts, '$.replayed') IS 1 AS replayed,
        json_extract(tried.facts, '$.tunnel') IS 1 AS tunnel,
        json_extract(done.facts, '$.ms') AS ms,
        nullif(json_extract(done.facts, '$.flags'), '[]') AS flags,
        json_extract(done.facts, '$.given_bytes') AS given_bytes,
        (SELECT count(*) FROM records WHERE call = tried.call AND kind = 'model'
            AND seq > done.seq) AS later_turns
    FROM records AS tried
    LEFT JOIN records AS done ON done.id = tried.id AND done.kind = 'outcome'
    WHERE tried.kind = 'attempt' AND tried.at >= :since AND tried.at < :until
"""


class Period:
    """Queries may use `WITHIN`, and the table `attempts`: each attempt with how it ended."""

    def __init__(self, db: sqlite3.Connection, window: Window) -> None:
        self.db, self.window = db, window
        self.rows("DROP TABLE IF EXISTS temp.attempts")
        self.rows(_ATTEMPTS)
        self.reasons = Counter(dict(self.rows("SELECT reason, count(*) FROM attempts GROUP BY 1")))
        self.outcomes = Counter[str]()
        for reason, count in self.reasons.items():
            self.outcomes[outcome(reason)] += count
        self.calls, self.first, self.last = self.row(
            "SELECT count(*) FILTER (WHERE kind = 'call'), min(at), max(at) FROM records"
            f" WHERE kind IN ('call', 'attempt') AND {WITHIN}"
        )

    def rows(self, query: str, **values: object) -> sqlite3.Cursor:
        return self.db.execute(query, self.window._asdict() | values)

    def row(self, query: str) -> tuple[Any, ...]:
        return tuple(self.rows(query).fetchone())


def outcome(reason: str | None) -> str:
    return UNFINISHED if reason == UNFINISHED else outcome_of(reason)
