"""The queries behind the HTML report. None of them reads evidence."""

from collections import Counter
from typing import Any, NamedTuple

from judgefetch._ledger.database import Database
from judgefetch._ledger.doubled import find_copies, is_copy
from judgefetch._ledger.reading import UNFINISHED, Stored, select
from judgefetch._ledger.sql import IS_CALL_OR_ATTEMPT, fact, floor, is_true, number, of_call
from judgefetch._ledger.window import TimeWindow

_WITHIN = "at >= :since AND at < :until"

# Each attempt in the period, with how it ended. `admitted` is the URL, if it passed the policy.
_ATTEMPTS = f"""
    CREATE TEMP TABLE attempts AS
    SELECT tried.at, tried.call, tried.host,
        CASE WHEN done.id IS NULL THEN '{UNFINISHED}' ELSE done.reason END AS reason,
        {is_true("replayed", "tried.facts")} AS replayed,
        {is_true("shared", "done.facts")} AS shared,
        CASE {fact("url", "done.evidence")} WHEN '' THEN tried.id
            ELSE {fact("url", "done.evidence")} END AS admitted,
        ({is_true("tunnel", "tried.facts")} OR {is_true("model", "tried.facts")}) AS tunnel,
        {number("ms", "done.facts")} AS ms,
        nullif({fact("flags", "done.facts")}, '[]') AS flags,
        {number("given_bytes", "done.facts")} AS given_bytes,
        (SELECT count(*) FROM records WHERE call = tried.call AND kind = 'model'
            AND seq > done.seq AND {fact("usage.input_tokens")} IS NOT NULL)
            AS later_turns,
        -- Our own commands give each call a slot, and record every turn. A harness may record none.
        NOT EXISTS (SELECT 1 FROM records WHERE id = tried.call AND kind = 'call'
            AND {fact("slot")} IS NOT NULL) AS by_harness
    FROM records AS tried
    LEFT JOIN records AS done ON done.id = tried.id AND done.kind = 'outcome'
    WHERE tried.kind = 'attempt' AND tried.at >= :since AND tried.at < :until
        AND NOT {is_copy("tried")}
"""

# A replay and a copy of another attempt's download sent nothing, and took no time.
_LIVE = "(SELECT * FROM attempts WHERE NOT (replayed OR shared)) AS live"

# Each URL that a call cited and could not read, once for each call that cited it.
_UNREAD_CITATIONS = f"""
    SELECT host, reason FROM records WHERE kind = 'citation' AND {_WITHIN}
    UNION ALL
    SELECT host, reason FROM (
        SELECT DISTINCT call, admitted, host, reason FROM attempts
        WHERE reason IS NOT NULL AND admitted IS NOT NULL AND call IS NOT NULL AND NOT replayed
    ) AS unread
"""

# Up to half are calls with trouble, the most severe first. The rest are the latest.
_CALLS_TO_SHOW = f"""
    WITH troubled AS (
        SELECT call || '' AS chosen, max(at) AS last, max(CASE WHEN kind = 'redirect'
            OR reason IN ('private_address', 'context_leak') THEN 1 ELSE 0 END) AS severe
        FROM records
        WHERE {_WITHIN} AND call || '' IS NOT NULL  -- A scan is quicker than the index on `call`.
            AND (reason IS NOT NULL OR kind = 'check' AND {fact("cause")} IS NOT NULL)
        GROUP BY 1 ORDER BY severe DESC, last DESC LIMIT (CAST(:limit AS BIGINT) + 1) / 2
    ), latest AS (
        SELECT id, -1 FROM records
        WHERE kind = 'call' AND {_WITHIN} AND id NOT IN (SELECT chosen FROM troubled)
        ORDER BY at DESC LIMIT :limit - (SELECT count(*) FROM troubled)
    )
    SELECT id, at, {fact("case_id")}, {is_true("replayed")}
    FROM (SELECT chosen, severe FROM troubled UNION ALL SELECT * FROM latest) AS shown
    CROSS JOIN records WHERE id = chosen AND kind = 'call'
    ORDER BY severe DESC, at DESC
"""


class HostCount(NamedTuple):
    host: str | None
    """All erased hosts are counted as one."""
    reason: str | None
    attempts: int
    cited: int
    all_pairs: int
    """How many pairs of host and reason there are, with those past the limit."""


class ReportedCall(NamedTuple):
    id: str
    at: float
    case_id: str | None
    replayed: bool | None


class Period:
    """Totals over the records in a window. Use it inside `analysis_snapshot`."""

    calls: int
    """With the replayed ones, which get timelines too."""
    replayed_calls: int
    first: float
    last: float
    """The times of the first and last call or attempt, or 0 if there is none."""
    replayed_attempts: int
    shared_attempts: int
    proxy_attempts: int

    def __init__(self, db: Database, window: TimeWindow) -> None:
        self._db = db
        self._window = window
        find_copies(db, window)
        self._rows("DROP TABLE IF EXISTS attempts")
        self._rows(_ATTEMPTS)
        reasons = self._rows(f"SELECT reason, count(*) FROM {_LIVE} GROUP BY 1")
        self.attempts_by_reason = Counter[str | None](dict(reasons))
        self.calls, self.replayed_calls, self.first, self.last = self._rows(
            "SELECT count(*) FILTER (WHERE kind = 'call'),"
            f" count(*) FILTER (WHERE kind = 'call' AND {is_true('replayed')}),"
            " coalesce(min(at), 0), coalesce(max(at), 0)"
            f" FROM records WHERE {IS_CALL_OR_ATTEMPT} AND {_WITHIN}"
        )[0]
        self.replayed_attempts, self.shared_attempts, self.proxy_attempts = self._rows(
            "SELECT count(*) FILTER (WHERE replayed),"
            " count(*) FILTER (WHERE shared AND NOT replayed),"
            " count(*) - count(call) FROM attempts"
        )[0]

    def attempts_over_time(self, step_s: int) -> list[tuple[int, str | None, int]]:
        """Count attempts by time, in steps since the epoch, and by reason."""
        query = f"SELECT {floor('at')} / :step, reason, count(*) FROM {_LIVE} GROUP BY 1, 2"
        return self._rows(query, step=step_s)

    def citations_by_reason(self) -> Counter[str | None]:
        query = f"SELECT reason, count(*) FROM ({_UNREAD_CITATIONS}) AS cited GROUP BY 1"
        return Counter(dict(self._rows(query)))

    def refusals_by_host(self, limit: int) -> list[HostCount]:
        """List the commonest pairs of host and reason, among refusals and failures."""
        query = f"""
            SELECT *, count(*) OVER () FROM (
                SELECT CASE WHEN host LIKE '#%' THEN '#' ELSE host END AS host, reason,
                    sum(tried) AS tried, sum(1 - tried) AS cited
                FROM (
                    SELECT host, reason, 1 AS tried FROM {_LIVE} WHERE reason IS NOT NULL
                    UNION ALL
                    SELECT host, reason, 0 FROM ({_UNREAD_CITATIONS}) AS cited
                ) AS refused GROUP BY 1, 2
            ) AS pairs
            ORDER BY CASE WHEN tried > cited THEN tried ELSE cited END DESC,
                coalesce(host, ''), reason
            LIMIT :limit
        """
        return [HostCount(*row) for row in self._rows(query, limit=limit)]

    def live_latencies_ms(self) -> list[float]:
        """List how long each page that was fetched live took, the quickest first."""
        query = f"SELECT ms FROM {_LIVE} WHERE reason IS NULL AND NOT tunnel AND ms >= 0"
        return sorted(ms for (ms,) in self._db.stream(query))

    def page_bytes(self) -> tuple[float, float]:
        """Add up the text given to models: once, and again for each later turn of its call."""
        once, every_turn = self._rows(
            "SELECT sum(given_bytes),"
            " sum(given_bytes * CASE later_turns WHEN 0 THEN 1 ELSE later_turns END)"
            " FROM attempts WHERE reason IS NULL AND (later_turns > 0 OR by_harness)"
        )[0]
        return once or 0.0, every_turn or 0.0

    def model_usage(self) -> tuple[int, int, int]:
        """Count model turns, and their input and output tokens as the provider reported them."""
        turns, input_tokens, output_tokens = self._rows(
            f"SELECT count(*), sum({number('usage.input_tokens')}),"
            f" sum({number('usage.output_tokens')})"
            f" FROM records WHERE kind = 'model' AND {_WITHIN}"
        )[0]
        return turns, int(input_tokens or 0), int(output_tokens or 0)

    def checks(self) -> list[tuple[str | None, str, str, int]]:
        """Count the checks by cause, action and mode, the commonest first."""
        return self._rows(
            f"SELECT {fact('cause')}, {fact('action')}, {fact('mode')}, count(*)"
            f" FROM records WHERE kind = 'check' AND {_WITHIN} GROUP BY 1, 2, 3 ORDER BY 4 DESC"
        )

    def attempts_by_flag(self) -> list[tuple[str, int]]:
        query = f"SELECT value, count(*) FROM {_LIVE}, json_each(flags) GROUP BY 1 ORDER BY 2 DESC"
        return self._rows(query)

    def calls_to_show(self, limit: int) -> list[ReportedCall]:
        return [ReportedCall(*row) for row in self._rows(_CALLS_TO_SHOW, limit=limit)]

    def last_events(self, call: str | None, limit: int) -> list[Stored]:
        """List the latest records of a call, or with None of the proxy, newest first."""
        kinds = "'citation', 'attempt', 'redirect', 'model', 'check'"
        whose, values = of_call(call)
        where = f"{whose} AND kind IN ({kinds}) AND at >= ? AND at < ? AND NOT {is_copy('records')}"
        newest = "at DESC, seq DESC"
        return list(select(self._db, where, *values, *self._window, order=newest, limit=limit))

    def _rows(self, query: str, **values: object) -> list[Any]:
        return self._db.execute(query, self._window._asdict() | values).fetchall()
