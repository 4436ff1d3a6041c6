"""The queries behind the HTML report. None of them reads evidence."""

from collections import Counter
from typing import Any, NamedTuple

from judgefetch._ledger.database import Database
from judgefetch._ledger.reading import UNFINISHED, Stored, select
from judgefetch._ledger.window import Window

_WITHIN = "at >= :since AND at < :until"

# Each attempt in the period, with how it ended.
_ATTEMPTS = f"""
    CREATE TEMP TABLE attempts AS
    SELECT tried.at, tried.call, tried.host,
        iif(done.id IS NULL, '{UNFINISHED}', done.reason) AS reason,
        json_extract(tried.facts, '$.replayed') IS 1 AS replayed,
        coalesce(json_extract(tried.facts, '$.tunnel'), json_extract(tried.facts, '$.model')) IS 1
            AS tunnel,
        json_extract(done.facts, '$.ms') AS ms,
        nullif(json_extract(done.facts, '$.flags'), '[]') AS flags,
        json_extract(done.facts, '$.given_bytes') AS given_bytes,
        (SELECT count(*) FROM records WHERE call = tried.call AND kind = 'model'
            AND seq > done.seq AND json_extract(facts, '$.usage.input_tokens') IS NOT NULL)
            AS later_turns,
        -- Our own commands give each call a slot, and record every turn. A harness may record none.
        NOT EXISTS (SELECT 1 FROM records WHERE id = tried.call AND kind = 'call'
            AND json_extract(facts, '$.slot') IS NOT NULL) AS by_harness
    FROM records AS tried
    LEFT JOIN records AS done ON done.id = tried.id AND done.kind = 'outcome'
    WHERE tried.kind = 'attempt' AND tried.at >= :since AND tried.at < :until
"""

# Up to half are calls with trouble, the most severe first. The rest are the latest.
_CALLS_TO_SHOW = f"""
    WITH troubled AS (
        SELECT call, max(at) AS last,
            max(reason IN ('private_address', 'context_leak') OR kind = 'redirect') IS 1 AS severe
        FROM records
        WHERE {_WITHIN} AND +call IS NOT NULL
            AND (reason IS NOT NULL OR kind = 'check' AND json_extract(facts, '$.cause') NOT NULL)
        GROUP BY +call ORDER BY severe DESC, last DESC LIMIT (:limit + 1) / 2
    ), latest AS (
        SELECT id, -1 FROM records
        WHERE kind = 'call' AND {_WITHIN} AND id NOT IN (SELECT call FROM troubled)
        ORDER BY at DESC LIMIT :limit - (SELECT count(*) FROM troubled)
    )
    SELECT id, at, json_extract(facts, '$.case_id'), json_extract(facts, '$.replayed')
    FROM (SELECT call AS chosen, severe FROM troubled UNION ALL SELECT * FROM latest)
    CROSS JOIN records ON id = chosen AND kind = 'call'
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


class Call(NamedTuple):
    id: str
    at: float
    case_id: str | None
    replayed: bool | None


class Period:
    """Totals over the records in a window. Use it inside `analysis_snapshot`."""

    calls: int
    first: float
    last: float
    """The times of the first and last call or attempt, or 0 if there is none."""
    replayed_attempts: int
    proxy_attempts: int

    def __init__(self, db: Database, window: Window) -> None:
        self._db, self._window = db, window
        self._rows("DROP TABLE IF EXISTS temp.attempts")
        self._rows(_ATTEMPTS)
        reasons = self._rows("SELECT reason, count(*) FROM attempts GROUP BY 1")
        self.attempts_by_reason = Counter[str | None](dict(reasons))
        self.calls, self.first, self.last = self._rows(
            "SELECT count(*) FILTER (WHERE kind = 'call'), coalesce(min(at), 0),"
            f" coalesce(max(at), 0) FROM records WHERE kind IN ('call', 'attempt') AND {_WITHIN}"
        )[0]
        self.replayed_attempts, self.proxy_attempts = self._rows(
            "SELECT count(*) FILTER (WHERE replayed), count(*) - count(call) FROM attempts"
        )[0]

    def attempts_over_time(self, step_s: int) -> list[tuple[int, str | None, int]]:
        """Each row has a time (in steps since the epoch), a reason and a count."""
        query = "SELECT CAST(at AS INTEGER) / :step, reason, count(*) FROM attempts GROUP BY 1, 2"
        return self._rows(query, step=step_s)

    def citations_by_reason(self) -> Counter[str | None]:
        query = f"SELECT reason, count(*) FROM records WHERE kind = 'citation' AND {_WITHIN}"
        return Counter(dict(self._rows(f"{query} GROUP BY 1")))

    def refusals_by_host(self, limit: int) -> list[HostCount]:
        """The commonest pairs of host and reason, among refusals and failures."""
        query = f"""
            SELECT iif(host LIKE '#%', '#', host), reason, sum(tried), sum(NOT tried),
                count(*) OVER ()
            FROM (
                SELECT host, reason, 1 AS tried FROM attempts WHERE reason IS NOT NULL
                UNION ALL SELECT host, reason, 0 FROM records WHERE kind = 'citation' AND {_WITHIN}
            ) GROUP BY 1, 2 ORDER BY max(sum(tried), sum(NOT tried)) DESC, 1, 2 LIMIT :limit
        """
        return [HostCount(*row) for row in self._rows(query, limit=limit)]

    def live_latencies_ms(self) -> list[float]:
        """How long each page that was fetched live took, the quickest first."""
        query = "SELECT ms FROM attempts WHERE reason IS NULL AND NOT (replayed OR tunnel)"
        return sorted(ms for (ms,) in self._db.execute(f"{query} AND ms >= 0"))

    def page_bytes(self) -> tuple[float, float]:
        """The text given to models: counted once, and counted for each later turn of its call."""
        once, every_turn = self._rows(
            "SELECT total(given_bytes), total(given_bytes * max(later_turns, 1))"
            " FROM attempts WHERE reason IS NULL AND (later_turns > 0 OR by_harness)"
        )[0]
        return once, every_turn

    def model_usage(self) -> tuple[int, int, int]:
        """Model turns, and their input and output tokens as the provider reported them."""
        turns, input_tokens, output_tokens = self._rows(
            "SELECT count(*), total(json_extract(facts, '$.usage.input_tokens')),"
            " total(json_extract(facts, '$.usage.output_tokens'))"
            f" FROM records WHERE kind = 'model' AND {_WITHIN}"
        )[0]
        return turns, int(input_tokens), int(output_tokens)

    def checks(self) -> list[tuple[str | None, str, str, int]]:
        """Each row has a cause, an action, a mode and a count. The commonest is first."""
        return self._rows(
            "SELECT json_extract(facts, '$.cause'), json_extract(facts, '$.action'),"
            " json_extract(facts, '$.mode'), count(*)"
            f" FROM records WHERE kind = 'check' AND {_WITHIN} GROUP BY 1, 2, 3 ORDER BY 4 DESC"
        )

    def attempts_by_flag(self) -> list[tuple[str, int]]:
        query = "SELECT value, count(*) FROM attempts, json_each(flags) GROUP BY 1 ORDER BY 2 DESC"
        return self._rows(query)

    def calls_to_show(self, limit: int) -> list[Call]:
        return [Call(*row) for row in self._rows(_CALLS_TO_SHOW, limit=limit)]

    def last_events(self, call: str | None, limit: int) -> list[Stored]:
        """The latest records of a call, or of the proxy if `call` is None, newest first."""
        kinds = "'citation', 'attempt', 'redirect', 'model', 'check'"
        where = f"call IS ? AND kind IN ({kinds}) AND at >= ? AND at < ?"
        newest = "at DESC, seq DESC"
        return list(select(self._db, where, call, *self._window, order=newest, limit=limit))

    def _rows(self, query: str, **values: object) -> list[Any]:
        return self._db.execute(query, self._window._asdict() | values).fetchall()
