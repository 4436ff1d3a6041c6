"""A call's budget, counted in the ledger so that every thread and process spends the same one."""

import time
from typing import NamedTuple

from judgefetch._ledger.database import Database
from judgefetch._ledger.records import Record, insert


class Budget(NamedTuple):
    call: str
    max_fetches: int
    window_s: float | None = None
    """Where set, `max_fetches` is per this many seconds, not for the call's life."""

    def attempts(self, db: Database) -> int:
        """How many attempts the call has made, within its budget or over it."""
        latest = db.execute(
            "SELECT json_extract(facts, '$.n') FROM records WHERE call = ? AND kind = 'attempt'"
            " ORDER BY seq DESC LIMIT 1",
            (self.call,),
        ).fetchone()
        return int(latest[0]) if latest else 0

    def is_spent(self, db: Database, attempts: int) -> bool:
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


class ReplayBudget(Budget):
    """A request that is refused as it was then leaves room for those that were served then."""

    def is_spent(self, db: Database, attempts: int) -> bool:
        (refused,) = db.execute(
            "SELECT count(*) FROM records WHERE call = ? AND kind = 'attempt'"
            " AND json_extract(facts, '$.over_budget')",
            (self.call,),
        ).fetchone()
        return super().is_spent(db, attempts - refused)


def end_call(db: Database, call: str) -> None:
    """Inside a write transaction. Twice is the same as once."""
    if not _has_ended(db, call):
        insert(db, Record("end", call, call))


def _has_ended(db: Database, call: str) -> bool:
    ended = db.execute("SELECT 1 FROM records WHERE id = ? AND kind = 'end'", (call,))
    return ended.fetchone() is not None
