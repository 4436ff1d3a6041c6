"""The ledger as the alerts count it. SQLite groups and sorts, so memory stays flat."""

import sqlite3
from array import array
from collections import defaultdict

from judgefetch._analysis.alerts.spikes import Series
from judgefetch._analysis.alerts.window import Window

HISTORY_S = 30 * 86_400
_SITTING_S = 600
"""Calls with one case id in the same ten minutes are one case; later, it is being run again."""
_PER_COUNT = 5
"""A large case counts once for every five calls or refused URLs."""

# Live refusals, each once. An outcome is left out where the call's citation or the attempt's
# redirect has said the same. `what` is equal where one URL, or one call's budget, recurs.
_FINDINGS = """
    CREATE TEMP TABLE findings AS
    SELECT found.at, found.host, coalesce(json_extract(found.facts, '$.attempt'),
            iif(found.kind = 'citation', found.call, found.id)) AS id,
        iif(found.kind = 'redirect' AND found.reason != 'private_address',
            'redirect_off_allowlist', found.reason) AS signal,
        json_extract(opened.facts, '$.case_id') AS case_id,
        iif(found.call IS NULL OR json_extract(opened.facts, '$.window_s'), found.id, found.call)
            AS unit,
        iif(found.reason = 'budget_exhausted', coalesce(found.call, found.id),
            coalesce(json_extract(coalesce(tried.evidence, found.evidence), '$.url'), found.id))
            AS what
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
    WITH standing AS (
        SELECT id FROM records WHERE kind = 'call' AND json_extract(facts, '$.window_s')
    ), events AS (
        SELECT at, id AS unit, iif(kind = 'call', json_extract(facts, '$.case_id'), NULL)
            AS case_id, NULL AS signal, NULL AS what
        FROM records
        WHERE at >= :earliest AND at < :until
            AND (kind = 'call' AND id NOT IN standing
                OR kind = 'outcome' AND (call IS NULL OR call IN standing))
            AND json_extract(facts, '$.replayed') IS NOT 1
        UNION ALL SELECT at, unit, case_id, signal, what FROM findings
    )
    SELECT min(at), max(at), count(*) FILTER (WHERE signal IS NULL),
        count(DISTINCT what) FILTER (WHERE signal = 'host_not_allowed'),
        count(DISTINCT what) FILTER (WHERE signal = 'budget_exhausted')
    FROM events
    GROUP BY coalesce(case_id, unit), at >= :since, CAST((at - :since) / {_SITTING_S} AS INTEGER)
    ORDER BY 1
"""


class Traffic:
    """The cases before and in a window. It also leaves the table `findings` on the connection."""

    def __init__(self, db: sqlite3.Connection, window: Window) -> None:
        self.history = defaultdict[str, Series](Series)
        self.window = defaultdict[str, Series](Series)
        self.began, self.ended = array("d"), array("d")
        """For each case in the window."""
        bounds = {"earliest": window.since - HISTORY_S, **window._asdict()}
        db.execute("DROP TABLE IF EXISTS temp.findings")
        db.execute(_FINDINGS, bounds)
        for began, ended, calls, urls, budgets in db.execute(_CASES, bounds):
            series = self.history
            if began >= window.since:
                series = self.window
                self.began.append(began)
                self.ended.append(ended)
            series["host_not_allowed"].add(_counts(urls), _counts(max(1, calls, urls)))
            series["budget_exhausted"].add(_counts(budgets), _counts(max(1, calls, budgets)))


def _counts(things: int) -> int:
    return -(-things // _PER_COUNT)
