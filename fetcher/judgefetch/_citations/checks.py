"""Checks on a judge. What it fetched and read comes from the ledger, never from its own account."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal

from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._citations.call_record import CallRecord
from judgefetch._citations.matching import pieces
from judgefetch._citations.reply import Verdict, read_verdict
from judgefetch._citations.words import length, without_notes, words
from judgefetch._ledger.records import Record, new_id
from judgefetch_allowlist.reasons import ToolRefused

MIN_EVIDENCE = 4  # words in a row

_NO_ACCESS = re.compile(
    r"(?:could ?n[o'’]t|can ?n?[o'’]t|unable to|not able to|failed to|no|not have|n['’]t have) "
    r"(?:be )?(?:access|fetch|open|retriev|load|reach|brows)"
    r"|(?:page|url|link|site|source) (?:is|was) (?:inaccessible|unavailable|not accessible)",
    re.IGNORECASE,
)
_ASKS = re.compile(r"[?？][\s*_\"”)]*+\Z|\bplease (?:provide|clarify|confirm)\b", re.IGNORECASE)


class Action(StrEnum):
    """What the harness should do next."""

    FINALIZE = "finalize"
    RETRY = "retry"
    RETRIEVE = "retrieve"
    ASK_HUMAN = "ask_human"
    HALT = "halt"


class Cause(StrEnum):
    """What was wrong with a verdict."""

    EMPTY_VERDICT = "empty_verdict"
    MALFORMED_VERDICT = "malformed_verdict"
    QUESTION = "question"
    NO_FETCH = "no_fetch"
    URL_NOT_FETCHED = "url_not_fetched"
    EVIDENCE_TOO_SHORT = "evidence_too_short"
    EVIDENCE_NOT_FOUND = "evidence_not_found"
    FALSE_NO_ACCESS = "false_no_access"
    AUDIT_FAILED = "audit_failed"


FORMAT = (
    'Reply with one JSON object: {"verdict": "supported" or "unsupported" or "unverifiable", '
    '"url": the page that you rely on, "evidence": a sentence copied exactly from that page, '
    '"explanation": one sentence}.'
)
_NOTES = {
    Cause.EMPTY_VERDICT: "Your reply held no verdict.",
    Cause.MALFORMED_VERDICT: "Your reply was not one verdict in the form asked for.",
    Cause.NO_FETCH: "A cited page is still unread. Fetch it first, with `find` if it is too large.",
    Cause.URL_NOT_FETCHED: "Your verdict must name the URL of a page that you fetched.",
    Cause.EVIDENCE_TOO_SHORT: f"Your evidence must have at least {MIN_EVIDENCE} words in a row.",
    Cause.EVIDENCE_NOT_FOUND: "Your evidence is not in the text of that page as you were given it.",
    Cause.FALSE_NO_ACCESS: "The fetch succeeded, and the page is above. Judge by its text.",
}


@dataclass(frozen=True)
class Check:
    """The outcome of `check_verdict`."""

    action: Action
    cause: Cause | None = None
    status: Literal["supported", "unsupported", "unverifiable", "undecided"] = "undecided"
    """What code grants. It is `undecided` unless the action is `finalize`."""
    url: str = ""
    evidence: str = ""
    explanation: str = ""

    @property
    def note(self) -> str:
        """For `retry` and `retrieve`: what to tell the judge, in fixed words."""
        return f"{_NOTES[self.cause]} {FORMAT}" if self.cause in _NOTES else ""


def check_verdict(
    call: GradingCall,
    reply: str | Mapping[str, object] | None,
    *,
    last_turn: bool = False,
    mode: Literal["off", "observe", "enforce"] = "enforce",
) -> Check:
    """Check a judge's final reply against the call's record. Call it while the call is open.

    `reply` is, or has in its text, a JSON object with `verdict`, `url` and `evidence`. With
    `last_turn`, what would be `retry` or `retrieve` is `halt`. The check is recorded under `mode`,
    which tells `report` whether you act on it; `off` records nothing.
    """
    if mode not in ("off", "observe", "enforce"):
        raise ValueError(f"mode must be off, observe or enforce, not {mode!r}")
    text = json.dumps(dict(reply), default=str) if isinstance(reply, Mapping) else reply or ""
    try:
        check = _check(CallRecord(call), text, last_turn)
        if mode != "off":
            facts = {"action": check.action, "cause": check.cause, "mode": mode}
            record = Record("check", new_id("chk"), call.id, facts=facts, evidence={"reply": text})
            call_of(call).append(record)
    except ToolRefused:
        return Check(Action.HALT, Cause.AUDIT_FAILED)
    return check


def _check(record: CallRecord, reply: str, last_turn: bool) -> Check:
    verdict = read_verdict(reply)
    if verdict is None:
        cause = _fault_in_prose(record, reply)
    elif (found := _fault(record, verdict)) is not None:
        cause = found
    else:
        said = verdict.url, verdict.evidence, verdict.explanation
        if verdict.verdict == "supported":
            return Check(Action.FINALIZE, None, "supported", *said)
        # What could not be read is never unsupported.
        sure = verdict.verdict == "unsupported" and record.read_all
        return Check(Action.FINALIZE, None, "unsupported" if sure else "unverifiable", *said)
    if cause == Cause.QUESTION:
        return Check(Action.ASK_HUMAN, cause, explanation=reply.strip())
    if last_turn or (cause == Cause.NO_FETCH and not record.can_read_more):
        return Check(Action.HALT, cause)
    return Check(Action.RETRIEVE if cause == Cause.NO_FETCH else Action.RETRY, cause)


def _fault_in_prose(record: CallRecord, reply: str) -> Cause:
    if not reply.strip():
        return Cause.EMPTY_VERDICT
    if record.read_all and _NO_ACCESS.search(reply):
        return Cause.FALSE_NO_ACCESS
    return Cause.QUESTION if _ASKS.search(reply) else Cause.MALFORMED_VERDICT


def _fault(record: CallRecord, verdict: Verdict) -> Cause | None:
    if verdict.verdict == "supported":
        return _fault_in_support(record, verdict)
    if record.can_read_more or record.tried_nothing:
        return Cause.NO_FETCH
    if record.read_all and (
        verdict.verdict == "unverifiable" or _blames_access(verdict.explanation, verdict.evidence)
    ):
        return Cause.FALSE_NO_ACCESS
    quotes = record.pages and _is_substantial(verdict.evidence)
    if quotes and not any(page.holds(verdict.evidence) for page in record.pages):
        return Cause.EVIDENCE_NOT_FOUND
    return None


def _blames_access(explanation: str, evidence: str) -> bool:
    """A page may itself say that someone "could not access" something."""
    return bool(_NO_ACCESS.search(explanation)) and not _is_substantial(evidence)


def _fault_in_support(record: CallRecord, verdict: Verdict) -> Cause | None:
    if not record.pages and (record.can_read_more or record.tried_nothing):
        return Cause.NO_FETCH
    if any(page.holds(verdict.as_written) for page in record.pages):
        return Cause.MALFORMED_VERDICT  # A page wrote it, and the judge only repeats it.
    if not (pages := record.pages_at(verdict.url)):
        return Cause.URL_NOT_FETCHED
    if not _is_substantial(verdict.evidence):
        return Cause.EVIDENCE_TOO_SHORT
    if not any(page.holds(verdict.evidence) for page in pages):
        return Cause.EVIDENCE_NOT_FOUND
    return None


def _is_substantial(evidence: str) -> bool:
    return max(length(words(without_notes(piece))) for piece in pieces(evidence)) >= MIN_EVIDENCE
