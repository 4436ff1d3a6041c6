"""A call's budget, counted in the ledger so that every process and machine spends the same one."""

import time
from typing import NamedTuple

from judgefetch._ledger import sql
from judgefetch._ledger.backend import Database
from judgefetch._ledger.records import Record, insert
from judgefetch_allowlist.reasons import Reason, ToolRefused

_ATTEMPTS = "FROM records WHERE call = :call AND kind = 'attempt'"
_HAS_ENDED = (
    "(EXISTS (SELECT 1 FROM records WHERE id = :call AND kind = 'end')"
    f" OR {sql.is_removed(':call')})"
)
_STANDING = f"SELECT (SELECT {sql.number('n')} {_ATTEMPTS} ORDER BY seq DESC LIMIT 1), {_HAS_ENDED}"


class BudgetStanding(NamedTuple):
    attempts: int
    """How many the call has made, within its budget or over it."""
    has_ended: bool


class Budget(NamedTuple):
    call: str
    max_fetches: int
    window_s: float | None = None
    """Where set, `max_fetches` is per this many seconds, not for the call's life."""
    max_tokens: int = 0
    """Only a budget for models has any."""

    def refusal(self) -> ToolRefused:
        return budget_exhausted()

    def standing(self, db: Database) -> BudgetStanding:
        """Inside a write transaction, it holds until the commit."""
        db.lock(self.call)
        attempts, ended = db.execute(_STANDING, {"call": self.call}).fetchone()
        return BudgetStanding(int(attempts or 0), bool(ended))

    def attempts(self, db: Database) -> int:
        return self.standing(db).attempts

    def is_spent(self, db: Database, attempts: int) -> bool:
        return has_ended(db, self.call) or self.is_used_up(db, attempts)

    def is_used_up(self, db: Database, attempts: int) -> bool:
        if self.window_s is None or self.max_fetches == 0:
            return attempts >= self.max_fetches
        oldest = db.execute(
            f"SELECT at {_ATTEMPTS} AND NOT {sql.is_true('over_budget')}"
            " ORDER BY seq DESC LIMIT 1 OFFSET :newer",
            {"call": self.call, "newer": self.max_fetches - 1},
        ).fetchone()
        return bool(oldest and oldest[0] > time.time() - self.window_s)


class ReplayBudget(Budget):
    """A request that is refused as it was then leaves room for those that were served then."""

    def is_used_up(self, db: Database, attempts: int) -> bool:
        query = f"SELECT count(*) {_ATTEMPTS} AND {sql.is_true('over_budget')}"
        (refused,) = db.execute(query, {"call": self.call}).fetchone()
        return super().is_used_up(db, attempts - refused)


def budget_exhausted() -> ToolRefused:
    hint = "the call has ended or spent its fetches; raise limits.max_fetches"
    return ToolRefused(Reason.BUDGET_EXHAUSTED, hint)


def end_call(db: Database, call: str) -> None:
    """Inside a write transaction. Twice is the same as once."""
    db.lock(call)
    if not has_ended(db, call):
        insert(db, Record("end", call, call), may_be_erased=False)


def has_ended(db: Database, call: str) -> bool:
    return bool(db.execute(f"SELECT {_HAS_ENDED}", {"call": call}).fetchone()[0])
