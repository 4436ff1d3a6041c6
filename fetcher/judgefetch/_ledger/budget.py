"""A call's budget, counted in the ledger so that every thread and process spends the same one."""

import sqlite3
import time
from typing import NamedTuple

from judgefetch._ledger.records import Record, insert


class Budget(NamedTuple):
    call: str
    max_fetches: int
    window_s: float | None = None
    """Where set, `max_fetches` is per this many seconds, not for the call's life."""

    def attempts(self, db: sqlite3.Connection) -> int:
        """How many attempts the call has made, within its budget or over it."""
        latest = db.execute(
            "SELECT json_extract(facts, '$.n') FROM records WHERE call = ? AND kind = 'attempt'"
            " ORDER BY seq DESC LIMIT 1",
            (self.call,),
        ).fetchone()
        return int(latest[0]) if latest else 0

    def is_spent(self, db: sqlite3.Connection, attempts: int) -> bool:
        if _has_ended(db, self.call):
            return True
        if self.window_s is None or self.max_fetches == 0:
            return attempts >= self.max_fetches
        oldest = db.execute(
            "SELECT at FROM records WHERE call = ? AND kind = 'attempt'"
            " AND NOT json_extract(facts, '$.over_budget') ORDER BY seq DESC LIMIT 1 OFFSET ?",
            (self.call, self.max_fetches - 1),
        ).fetchone()
        return bool(oldest and oldest[0] > time.time() - self.window_s)


def end_call(db: sqlite3.Connection, call: str) -> None:
    """Inside a write transaction. Twice is the same as once."""
    if not _has_ended(db, call):
        insert(db, Record("end", call, call))


def _has_ended(db: sqlite3.Connection, call: str) -> bool:
    ended = db.execute("SELECT 1 FROM records WHERE id = ? AND kind = 'end'", (call,))
    return ended.fetchone() is not None
