"""Queries about grading calls and their attempts."""

from collections.abc import Iterator

from judgefetch._ledger.database import Database
from judgefetch._ledger.reading import Stored, select


def outcomes(db: Database, call: str) -> list[Stored]:
    return list(select(db, "call = ? AND kind = 'outcome'", call))


def live_attempts(db: Database) -> Iterator[Stored]:
    """Every attempt that was not replayed."""
    return select(db, "kind = 'attempt' AND json_extract(facts, '$.replayed') IS NULL")
