"""What became of each citation, read from the ledger so that every process's attempts count."""

from judgefetch._call.call import Call
from judgefetch._call.results import CitationOutcome
from judgefetch._ledger import calls, reading
from judgefetch._ledger.free_attempts import is_free
from judgefetch_allowlist.reasons import Reason
from judgefetch_allowlist.rules.urls import Url

_BY_ADDRESS = (Reason.PRIVATE_ADDRESS, Reason.ADDRESS_NOT_ALLOWED)
_OUR_FAULTS = (Reason.INTERNAL_ERROR, Reason.AUDIT_FAILED, Reason.NOT_RECORDED)


def summarise(call: Call) -> list[CitationOutcome]:
    """Return an outcome for each citation. Only `refused` says something against the answer."""
    identity = call.pages.identity
    tried: dict[Url | str, list[Reason | None]] = {}
    with call.ledger.reading() as db:
        for outcome in calls.outcomes(db, call.id):
            # The outcome's URL is the one that an approver may have edited.
            attempt = reading.find(db, outcome.id, "attempt")
            if attempt and is_free(attempt.facts):
                continue
            url = reading.text(db, outcome, "url") or reading.text(db, attempt, "url") or ""
            reason = Reason(outcome.reason) if outcome.reason else None
            tried.setdefault(identity(url), []).append(reason)
    return [
        _outcome(citation, admission, tried.get(identity(citation), []))
        for citation, admission in call.pages.admissions().items()
    ]


def _outcome(url: str, admission: Url | Reason, reasons: list[Reason | None]) -> CitationOutcome:
    if None in reasons:
        return CitationOutcome(url, "fetched", None)
    if isinstance(admission, Reason) and admission not in _OUR_FAULTS:
        return CitationOutcome(url, "refused", admission)
    # A spent budget says nothing about the citation.
    faults = [reason for reason in reasons if reason != Reason.BUDGET_EXHAUSTED]
    if faults:
        # The URL itself is allowed. A redirect, a type or a size is then a limit of ours.
        return CitationOutcome(
            url, "refused" if faults[-1] in _BY_ADDRESS else "failed", faults[-1]
        )
    if isinstance(admission, Reason):
        return CitationOutcome(url, "failed", admission)
    return CitationOutcome(url, "not_tried", reasons[0] if reasons else None)
