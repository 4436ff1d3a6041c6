"""Which record counts, where the tool and its sidecar both recorded one fetch in this ledger.

The tool's record names the sidecar's attempt. The one that is not counted is the *copy*:

- Neither, if the sidecar's failed in a way that the tool's does not repeat. A sandboxed command
  writes the tool's records, and must not be able to hide a refusal.
- The tool's, if the sidecar's is under a call. Its budget was spent there.
- Otherwise the sidecar's, since only the tool's has a call.
"""

from judgefetch._ledger import sql
from judgefetch._ledger.database import Database
from judgefetch._ledger.window import TimeWindow

_MARGIN_S = 600
"""The tool's record of a fetch may be this far from the sidecar's, which has another clock."""


def copy_named_by(tool: str) -> str:
    """Give the SQL for the copy's id, or null, where `tool` is the alias of the tool's record."""
    named = sql.fact("sidecar_attempt", f"{tool}.facts")
    # Subqueries, since for a join PostgreSQL might read every attempt in the ledger.
    sidecars = f"FROM records AS relayed WHERE relayed.id = {named} AND relayed.kind"
    reason = f"(SELECT relayed.reason {sidecars} = 'outcome')"
    call = f"(SELECT relayed.call {sidecars} = 'attempt')"
    # The sidecar refuses each redirect that it leaves to the tool.
    return f"""CASE
        WHEN {reason} NOT IN ('redirect_refused', coalesce({tool}.reason, '')) THEN NULL
        WHEN {call} IS NOT NULL THEN {_attempt_of(tool)}
        ELSE {named} END"""


def find_copies(db: Database, window: TimeWindow) -> None:
    """List the copies in a window, for `is_copy`."""
    db.execute("DROP TABLE IF EXISTS copies")
    db.execute(
        f"CREATE TEMP TABLE copies AS SELECT {copy_named_by('tool')} AS attempt"
        f" FROM records AS tool WHERE {sql.NAMES_SIDECAR_ATTEMPT} AND at >= ? AND at < ?",
        (window.since - _MARGIN_S, window.until + _MARGIN_S),
    )
    db.execute("CREATE INDEX copies_by_attempt ON copies (attempt)")


def is_copy(record: str) -> str:
    """Give the condition that the record with this alias belongs to a copy."""
    return f"EXISTS (SELECT 1 FROM copies WHERE attempt = {_attempt_of(record)})"


def _attempt_of(record: str) -> str:
    return f"coalesce({sql.fact('attempt', f'{record}.facts')}, {record}.id)"
