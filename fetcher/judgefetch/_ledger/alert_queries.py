"""The queries behind the alerts. The database groups and sorts, so memory stays flat."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from judgefetch._ledger.database import Database
from judgefetch._ledger.window import Window

_SAME_CASE_S = 600
"""Calls with one case id in the same ten minutes are one case; later, it is being run again."""

# Live refusals, each once. An outcome is left out where the call's citation or the attempt's
# redirect has said the same. `target` is the URL, or the call whose budget ran out.
_REFUSALS = """
    CREATE TEMP TABLE refusals AS
    SELECT found.at, found.host, coalesce(json_extract(found.facts, '$.attempt'),
            iif(found.kind = 'citation', found.call, found.id)) AS id,
        iif(found.kind = 'redirect' AND found.reason != 'private_address',
            'redirect_off_allowlist', found.reason) AS signal,
        json_extract(opened.facts, '$.case_id') AS case_id,
        iif(found.call IS NULL OR json_extract(opened.facts, '$.window_s'), found.id, found.call)
            AS unit,
        iif(found.reason = 'budget_exhausted', coalesce(found.call, found.id),
            coalesce(json_extract(coalesce(tried.evidence, found.evidence), '$.url'), found.id))
            AS target
    FROM records AS found
    LEFT JOIN records AS opened ON opened.id = found.call AND opened.kind = 'call'
    LEFT JOIN records AS tried ON tried.id = found.id AND tried.kind = 'attempt'
    WHERE found.at >= :earliest AND found.at < :until AND found.reason IS NOT NULL
        AND (found.kind = 'redirect' OR found.kind IN ('citation', 'outcome') AND found.reason IN
            ('host_not_allowed', 'budget_exhausted', 'private_address', 'context_leak'))
        AND json_extract(found.facts, '$.replayed') IS NOT 1
        AND json_extract(opened.facts, '$.replayed') IS NOT 1
        AND NOT (found.kind = 'outcome' AND (
            EXISTS (SELECT 1 FROM records WHERE call = found.call AND kind = 'citation'
                AND host IS found.host AND reason = found.reason)
            OR EXISTS (SELECT 1 FROM records WHERE call IS found.call AND kind = 'redirect'
                AND seq BETWEEN tried.seq AND found.seq AND reason = found.reason
                AND json_extract(facts, '$.attempt') = found.id)))
"""

# The proxy's attempts have no call, and those of an MCP client with no harness share one for ever.
# Each of those is a case of its own.
_CASES = f"""
    WITH renewing AS (
        SELECT id FROM records WHERE kind = 'call' AND json_extract(facts, '$.window_s')
    ), events AS (
        SELECT at, id AS unit, iif(kind = 'call', json_extract(facts, '$.case_id'), NULL)
            AS case_id, NULL AS signal, NULL AS target
        FROM records
        WHERE at >= :earliest AND at < :until
            AND (kind = 'call' AND id NOT IN renewing
                OR kind = 'outcome' AND (call IS NULL OR call IN renewing))
            AND json_extract(facts, '$.replayed') IS NOT 1
        UNION ALL SELECT at, unit, case_id, signal, target FROM refusals
    )
    SELECT min(at), max(at), count(*) FILTER (WHERE signal IS NULL),
        count(DISTINCT target) FILTER (WHERE signal = 'host_not_allowed'),
        count(DISTINCT target) FILTER (WHERE signal = 'budget_exhausted')
    FROM events
    GROUP BY coalesce(case_id, unit), at >= :since, CAST((at - :since) / {_SAME_CASE_S} AS INTEGER)
    ORDER BY 1
"""
_WITH_SIGNAL = "FROM refusals WHERE signal = ? AND at BETWEEN ? AND ?"


class Case(NamedTuple):
    began: float
    ended: float
    calls: int
    urls_off_allowlist: int
    exhausted_budgets: int


class Refusals:
    """The live refusals in a window and in the history before it. Use it in `analysis_snapshot`.

    A signal is an alert's name: a reason code, or `redirect_off_allowlist`.
    """

    def __init__(self, db: Database, window: Window, history_s: float) -> None:
        self._db = db
        self._bounds = {"earliest": window.since - history_s, **window._asdict()}
        db.execute("DROP TABLE IF EXISTS temp.refusals")
        db.execute(_REFUSALS, self._bounds)

    def per_case(self) -> Iterator[Case]:
        """Every case, with or without a refusal, in the order in which they began."""
        return map(Case._make, self._db.execute(_CASES, self._bounds))

    def count(self, signal: str, during: Window) -> int:
        """A URL counts once in each case."""
        distinct = f"SELECT DISTINCT coalesce(case_id, unit), target {_WITH_SIGNAL}"
        query = f"SELECT count(*) FROM ({distinct})"
        return int(self._db.execute(query, (signal, *during)).fetchone()[0])

    def commonest(
        self, column: Literal["host", "case_id", "id"], signal: str, during: Window, limit: int
    ) -> list[str]:
        query = (
            f"SELECT {column} {_WITH_SIGNAL} AND {column} IS NOT NULL"
            " GROUP BY 1 ORDER BY count(*) DESC, max(at) DESC LIMIT ?"
        )
        return [str(value) for (value,) in self._db.execute(query, (signal, *during, limit))]
