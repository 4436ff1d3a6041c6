"""Attempts that are recorded under a call and cost it nothing: models, tunnels and robots.txt."""

from collections.abc import Mapping
from typing import Any

from judgefetch._ledger.budget import Budget, BudgetStanding
from judgefetch._ledger.database import Database
from judgefetch._ledger.reading import select

_FREE_FACTS = ("model", "robots", "tunnel")


class FreeBudget(Budget):
    """It is spent only once the call has ended."""

    def standing(self, db: Database) -> BudgetStanding:
        """An attempt is numbered one above this, so a free one repeats the last number."""
        attempts, has_ended = super().standing(db)
        return BudgetStanding(attempts - 1, has_ended)

    def is_used_up(self, db: Database, attempts: int) -> bool:
        return False


def is_free(attempt_facts: Mapping[str, Any]) -> bool:
    return any(attempt_facts.get(name) for name in _FREE_FACTS)


def first_robots_attempt(db: Database, call: str, host: str, port: int) -> str | None:
    """A call's writers take turns, so each process that has recorded one finds the same."""
    attempts = select(db, "call = ? AND kind = 'attempt' AND host = ?", call, host)
    return next((each.id for each in attempts if each.facts.get("robots") == port), None)
