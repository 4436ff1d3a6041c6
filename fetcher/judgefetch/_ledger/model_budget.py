"""A call's budget for model routes: so many requests, and so many tokens.

A request's cost is known only from its reply. So its attempt reserves an estimate, in the
transaction that admits it, and its outcome replaces that with the provider's count. Requests that
run at once, in any number of proxies, thus cannot all be admitted on the same remaining tokens.
"""

from judgefetch._ledger import sql
from judgefetch._ledger.backend import Database
from judgefetch._ledger.free_attempts import FreeBudget
from judgefetch_allowlist.reasons import Reason, ToolRefused

_SPENT = f"""
    SELECT count(*), coalesce(sum(CASE
        WHEN done.id IS NOT NULL THEN {sql.number("model_tokens", "done.facts")}
        WHEN NOT {sql.is_true("over_budget", "tried.facts")}
            THEN {sql.number("reserved_tokens", "tried.facts")}
    END), 0)
    FROM (
        SELECT id, facts FROM records
        WHERE call = :call AND kind = 'attempt' AND {sql.is_true("model")} LIMIT :most
    ) AS tried
    LEFT JOIN records AS done ON done.id = tried.id AND done.kind = 'outcome'
"""


class ModelBudget(FreeBudget):
    """It spends none of the call's fetches. Here, `max_fetches` counts requests to models."""

    def is_used_up(self, db: Database, attempts: int) -> bool:
        values = {"call": self.call, "most": self.max_fetches}
        requests, tokens = db.execute(_SPENT, values).fetchone()
        return bool(requests >= self.max_fetches or tokens >= self.max_tokens)

    def refusal(self) -> ToolRefused:
        hint = (
            f"the call has spent its {self.max_fetches:,} model requests or its "
            f"{self.max_tokens:,} tokens; raise limits.max_model_requests or max_model_tokens"
        )
        return ToolRefused(Reason.BUDGET_EXHAUSTED, hint)
