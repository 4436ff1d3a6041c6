"""What is said of one citation of one claim."""

from collections.abc import Collection, Iterable, Mapping
from enum import StrEnum
from typing import Any, TypedDict

from judgefetch._base.model_stop import Stop
from judgefetch._text.page import STAND_IN_FLAGS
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
TYPESETTING = "typesetting"
NOTHING_TO_COMPARE = "nothing_to_compare"

UNRELIABLE_TEXT = ("query_stripped", *STAND_IN_FLAGS, "possibly_truncated")
"""The flags that say that a text may not be the whole of the cited page's."""
REASONS = (
    *(*Reason, *UNRELIABLE_TEXT),
    *(NO_URL, OVER_CAP, OTHER_PAGE_UNREAD, JUDGE_DID_NOT_READ, MODEL_ERROR, TYPESETTING),
    *(*Stop, "over_token_budget", "judge_undecided"),
)

UNFINISHED = (Reason.AUDIT_FAILED, Reason.INTERNAL_ERROR, MODEL_ERROR, "over_token_budget")
"""The reasons that a second start of the run may end."""
_OUR_FAULTS = (Reason.NOT_RECORDED, *UNFINISHED)


class Finding(TypedDict, total=False):
    url: str
    status: str
    reason: str | None
    claim: str
    call_id: str
    hint: str
    http_status: int
    flags: list[str]
    quotes: list[str]
    passage: str | None
    missing_figures: list[str]
    judge_call_id: str
    evidence: str
    explanation: str
    checks: list[dict[str, Any]]


def is_complete(findings: Iterable[Mapping[str, Any]]) -> bool:
    """False if the run itself fell short, which must not pass a gate."""
    return not any(finding.get("reason") in _OUR_FAULTS for finding in findings)


def faults(findings: Iterable[Finding], fail_on: Collection[str]) -> list[Finding]:
    return [f for f in findings if f["status"] in fail_on or f.get("reason") in fail_on]


def coverage_of(statuses: Mapping[str, int]) -> float | None:
    """The share of citations that were read, dead or refused. `statuses` counts each status."""
    total = sum(statuses.values())
    return (total - statuses.get(Status.UNVERIFIABLE, 0)) / total if total else None


def unreliable_text_reason(flags: Iterable[str]) -> str | None:
    """Why the text may not be the cited page's, so that what it lacks proves nothing."""
    return next((flag for flag in UNRELIABLE_TEXT if flag in flags), None)
