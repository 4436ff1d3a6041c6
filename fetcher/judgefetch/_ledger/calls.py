"""Queries about grading calls and their attempts."""

from collections.abc import Iterator

from judgefetch._ledger import sql
from judgefetch._ledger.database import Database
from judgefetch._ledger.reading import Stored, scan, select

NO_HARNESS_CALL = "call_no_harness"
"""One for each ledger, so that a restarted or second MCP server spends the same budget."""


def outcomes(db: Database, call: str) -> list[Stored]:
    return list(select(db, "call = ? AND kind = 'outcome'", call))


def live_attempts(db: Database) -> Iterator[Stored]:
    """Every attempt that was not replayed."""
    return scan(db, f"kind = 'attempt' AND NOT {sql.is_true('replayed')}")


def calls_with_live_attempts(db: Database) -> list[str]:
    """List the calls, other than erased ones, that `live_attempts` belong to."""
    query = (
        "SELECT DISTINCT call FROM records WHERE kind = 'attempt' AND call IS NOT NULL"
        f" AND NOT {sql.is_true('replayed')} AND NOT {sql.IS_ERASED}"
    )
    return [call for (call,) in db.execute(query)]
