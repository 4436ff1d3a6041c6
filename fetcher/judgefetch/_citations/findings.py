"""What is said of one citation of one claim."""

from collections.abc import Collection, Iterable
from enum import StrEnum
from typing import Any, TypedDict

from judgefetch_allowlist.reasons import Reason


class Status(StrEnum):
    SUPPORTED = "supported"
    UNSUPPORTED = "unsupported"
    UNDECIDED = "undecided"
    QUOTE_FOUND = "quote_found"
    QUOTE_MISSING = "quote_missing"
    FETCHED = "fetched"
    DEAD = "dead"
    REFUSED = "refused"
    UNVERIFIABLE = "unverifiable"


READ = (Status.QUOTE_FOUND, Status.FETCHED)
"""The page was read, and code found no fault."""

# Reasons of our own, beside a fetch's codes and a page's flags.
NO_URL = "no_url"
OVER_CAP = "over_cap"
OTHER_PAGE_UNREAD = "other_page_unread"
JUDGE_DID_NOT_READ = "judge_did_not_read"
MODEL_ERROR = "model_error"

_OUR_FAULTS = (Reason.NOT_RECORDED, Reason.AUDIT_FAILED, Reason.INTERNAL_ERROR, MODEL_ERROR)


class Finding(TypedDict, total=False):
    url: str
    status: str
    reason: str | None
    claim: str
    call_id: str
    hint: str
    flags: list[str]
    quotes: list[str]
    passage: str | None
    missing_figures: list[str]
    judge_call_id: str
    evidence: str
    explanation: str
    checks: list[dict[str, Any]]


def is_complete(findings: Iterable[Finding]) -> bool:
    """False if the run itself fell short, which must not pass a gate."""
    return not any(finding.get("reason") in _OUR_FAULTS for finding in findings)


def faults(findings: Iterable[Finding], fail_on: Collection[str]) -> list[Finding]:
    return [finding for finding in findings if finding["status"] in fail_on]
