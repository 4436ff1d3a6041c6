"""What became of each citation, read from the ledger so that every process's attempts count."""

import sqlite3
from collections.abc import Mapping

from judgefetch._call.results import CitationOutcome
from judgefetch._ledger import reading
from judgefetch_allowlist.reasons import FAILURES, Reason
from judgefetch_allowlist.rules.policy import Policy, Target
from judgefetch_allowlist.rules.urls import Url


def summarise(
    db: sqlite3.Connection, call: str, verdicts: Mapping[str, Target | Reason], policy: Policy
) -> list[CitationOutcome]:
    tried: dict[Url | str, list[Reason | None]] = {}
    for outcome in list(reading.select(db, "call = ? AND kind = 'outcome'", call)):
        # The outcome's URL is the one that an approver may have edited.
        attempt = reading.find(db, outcome.id, "attempt")
        url = reading.text(db, outcome, "url") or reading.text(db, attempt, "url") or ""
        reason = Reason(outcome.reason) if outcome.reason else None
        tried.setdefault(policy.identity(url), []).append(reason)
    return [
        _outcome(citation, verdict, tried.get(policy.identity(citation), []))
        for citation, verdict in verdicts.items()
    ]


def _outcome(url: str, verdict: Target | Reason, reasons: list[Reason | None]) -> CitationOutcome:
    if None in reasons:
        return CitationOutcome(url, "fetched", None)
    # A spent budget is no finding about the citation.
    if found := [reason for reason in reasons if reason != Reason.BUDGET_EXHAUSTED]:
        return CitationOutcome(url, "failed" if found[-1] in FAILURES else "refused", found[-1])
    if isinstance(verdict, Reason):
        return CitationOutcome(url, "refused", verdict)
    return CitationOutcome(url, "not_tried", reasons[0] if reasons else None)
