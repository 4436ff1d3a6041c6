"""The queries behind the alerts. The database groups and sorts, so memory stays flat."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from judgefetch._ledger.database import Database
from judgefetch._ledger.doubled import find_copies, is_copy
from judgefetch._ledger.sql import IS_CALL_OR_ATTEMPT, fact, floor, is_true
from judgefetch._ledger.window import TimeWindow

_SAME_CASE_S = 600
"""Calls with one case id in the same ten minutes are one case; later, it is being run again."""

# The proxy's attempts have no call, and those of an MCP client with no harness share one for ever.
# Each of those is a case of its own.
# A subquery, since for a join PostgreSQL would read every call in the ledger.
_STANDS_ALONE = f"""(found.call IS NULL OR
    (SELECT {fact("window_s")} FROM records WHERE id = found.call AND kind = 'call') IS NOT NULL)"""
_REDIRECT_SAID_SO = f"""
    kind = 'redirect' AND seq BETWEEN tried.seq AND found.seq AND reason = found.reason
    AND {fact("attempt")} = found.id
"""

# Live refusals, each once. An outcome is left out where the call's citation or the attempt's
# redirect has said the same. `target` is the URL, or the call whose budget ran out.
_REFUSALS = f"""
    CREATE TEMP TABLE refusals AS
    SELECT found.at, found.host,
        coalesce({fact("attempt", "found.facts")},
            CASE found.kind WHEN 'citation' THEN found.call ELSE found.id END) AS id,
        CASE WHEN found.kind = 'redirect' AND found.reason != 'private_address'
            THEN 'redirect_off_allowlist' ELSE found.reason END AS signal,
        {fact("case_id", "opened.facts")} AS case_id,
        CASE WHEN {_STANDS_ALONE} THEN coalesce({fact("attempt", "found.facts")}, found.id)
            ELSE found.call END AS unit,
        coalesce(CASE found.reason WHEN 'budget_exhausted' THEN found.call
            ELSE nullif({fact("url", "coalesce(tried.evidence, found.evidence)")}, '') END,
            found.id) AS target
    FROM records AS found
    LEFT JOIN records AS opened ON opened.id = found.call AND opened.kind = 'call'
    LEFT JOIN records AS tried ON tried.id = found.id AND tried.kind = 'attempt'
    WHERE found.at >= :earliest AND found.at < :until AND found.reason IS NOT NULL
        AND (found.kind = 'redirect' OR found.kind IN ('citation', 'outcome') AND found.reason IN
            ('host_not_allowed', 'budget_exhausted', 'private_address', 'context_leak'))
        AND NOT {is_true("replayed", "found.facts")} AND NOT {is_true("replayed", "opened.facts")}
        AND NOT {is_copy("found")}
        AND NOT (found.kind = 'outcome' AND (
            EXISTS (SELECT 1 FROM records WHERE call = found.call AND kind = 'citation'
                AND coalesce(host, '') = coalesce(found.host, '') AND reason = found.reason)
            OR EXISTS (SELECT 1 FROM records WHERE call = found.call AND {_REDIRECT_SAID_SO})
            OR EXISTS (SELECT 1 FROM records WHERE call IS NULL AND {_REDIRECT_SAID_SO})))
"""

_CASES = f"""
    WITH found AS (
        SELECT at, id, kind, call, facts FROM records
        WHERE {IS_CALL_OR_ATTEMPT} AND at >= :earliest AND at < :until
    ), events AS (
        SELECT found.at, found.id AS unit, {fact("case_id", "found.facts")} AS case_id,
            NULL AS signal, NULL AS target
        FROM found
        WHERE (found.kind = 'attempt') = {_STANDS_ALONE}
            AND NOT {is_true("replayed", "found.facts")} AND NOT {is_copy("found")}
        UNION ALL SELECT at, unit, case_id, signal, target FROM refusals
    )
    SELECT min(at), max(at), count(*) FILTER (WHERE signal IS NULL),
        count(DISTINCT target) FILTER (WHERE signal = 'host_not_allowed'),
        count(DISTINCT target) FILTER (WHERE signal = 'budget_exhausted')
    FROM events
    GROUP BY coalesce(case_id, unit), {floor(f"(at - :since) / {_SAME_CASE_S}")}
    ORDER BY 1
"""
_WITH_SIGNAL = "FROM refusals WHERE signal = ? AND at BETWEEN ? AND ?"


class AlertCase(NamedTuple):
    began: float
    ended: float
    calls: int
    urls_off_allowlist: int
    exhausted_budgets: int


def history_start(db: Database, before: float, max_s: float, max_records: int) -> float:
    """Say when the last `max_records` live calls and attempts began, at most `max_s` earlier."""
    oldest = db.execute(
        f"SELECT at FROM records WHERE {IS_CALL_OR_ATTEMPT} AND at >= ? AND at < ?"
        f" AND NOT {is_true('replayed')} ORDER BY at DESC LIMIT 1 OFFSET {max_records - 1:d}",
        (before - max_s, before),
    ).fetchone()
    return float(oldest[0]) if oldest else before - max_s


class RefusalCounts:
    """The live refusals in a window and in the history before it. Use it in `analysis_snapshot`.

    A signal is an alert's name: a reason code, or `redirect_off_allowlist`.
    """

    def __init__(self, db: Database, window: TimeWindow, earliest: float) -> None:
        self._db = db
        self._bounds = {"earliest": earliest, **window._asdict()}
        find_copies(db, TimeWindow(earliest, window.until))
        db.execute("DROP TABLE IF EXISTS refusals")
        db.execute(_REFUSALS, self._bounds)

    def per_case(self) -> Iterator[AlertCase]:
        """Yield every case, with or without a refusal, in the order in which they began."""
        return map(AlertCase._make, self._db.stream(_CASES, self._bounds))

    def count(self, signal: str, during: TimeWindow) -> int:
        """Count a signal's URLs, each once in a case."""
        distinct = f"SELECT DISTINCT coalesce(case_id, unit), target {_WITH_SIGNAL}"
        query = f"SELECT count(*) FROM ({distinct}) AS urls"
        return int(self._db.execute(query, (signal, *during)).fetchone()[0])

    def commonest(
        self, column: Literal["host", "case_id", "id"], signal: str, during: TimeWindow, limit: int
    ) -> list[str]:
        query = (
            f"SELECT {column} {_WITH_SIGNAL} AND {column} IS NOT NULL"
            " GROUP BY 1 ORDER BY count(*) DESC, max(at) DESC LIMIT ?"
        )
        return [str(value) for (value,) in self._db.execute(query, (signal, *during, limit))]
