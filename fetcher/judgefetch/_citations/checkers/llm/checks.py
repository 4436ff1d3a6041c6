"""Checks on a judge. What it fetched and read comes from the ledger, never from its own account."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

from judgefetch._call.grading_call import GradingCall, call_of
from judgefetch._citations.checkers.llm.call_record import CallRecord
from judgefetch._citations.checkers.llm.reply import (
    FIRST_FORM,
    FORM,
    Evidence,
    Form,
    Verdict,
    read_verdict,
)
from judgefetch._citations.evidence.figures import missing_figures
from judgefetch._citations.evidence.matching import pieces, searchable
from judgefetch._citations.words import length, without_notes, words
from judgefetch._ledger.records import Record, new_id
from judgefetch_allowlist.reasons import ToolRefused

MIN_EVIDENCE = 4  # words in a row
_NEED_EVIDENCE = ("supported", "partly_supported", "contradicted")

type Mode = Literal["off", "observe", "enforce"]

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
    FIGURE_NOT_FOUND = "figure_not_found"
    AUDIT_FAILED = "audit_failed"


_NOTES = {
    Cause.EMPTY_VERDICT: "Your reply held no verdict.",
    Cause.MALFORMED_VERDICT: "Your reply was not one verdict in the form asked for.",
    Cause.NO_FETCH: "A cited page is still unread. Fetch it first, with `find` if it is too large.",
    Cause.URL_NOT_FETCHED: "Your verdict must name the URL of a page that you fetched.",
    Cause.EVIDENCE_TOO_SHORT: f"Your evidence must have at least {MIN_EVIDENCE} words in a row.",
    Cause.EVIDENCE_NOT_FOUND: "Your evidence is not in the text of that page as you were given it.",
    Cause.FALSE_NO_ACCESS: "The fetch succeeded, and the page is above. Judge by its text.",
    Cause.FIGURE_NOT_FOUND: "No page has these figures of the claim: {figures}. Change your "
    "verdict or, if your evidence states them in other words, "
    'add "figures": {{each figure: those words}}.',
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
    """With `url`, the first piece of evidence that the judge gave."""
    explanation: str = ""
    verdict: str = field(default="undecided", compare=False)
    """As `status`, but it tells `partly_supported` and `contradicted` from `unsupported`."""
    pieces: tuple[Evidence, ...] = field(default=(), compare=False)
    """Each piece of evidence that code found in a page, with its `url` and `text`."""
    missing_figures: tuple[str, ...] = ()
    """For `figure_not_found`."""

    @property
    def note(self) -> str:
        """For `retry` and `retrieve`: what to tell the judge, in fixed words."""
        return note_on(self, FIRST_FORM)


def note_on(check: Check, form: Form) -> str:
    if check.cause not in _NOTES:
        return ""
    # A figure is only digits and signs, so it can stand outside a fence.
    return f"{_NOTES[check.cause].format(figures=', '.join(check.missing_figures))} {form.wording}"


def check_verdict(
    call: GradingCall,
    reply: str | Mapping[str, object] | None,
    *,
    last_turn: bool = False,
    mode: Mode = "enforce",
    claim: str = "",
) -> Check:
    """Check a judge's final reply against the call's record. Call it while the call is open.

    `reply` is, or has in its text, a JSON object with `verdict`, `url` and `evidence`. With
    `last_turn`, what would be `retry` or `retrieve` is `halt`. The check is recorded under `mode`,
    which tells `report` whether you act on it; `off` records nothing. Given the `claim`, it also
    challenges a `supported` if no page has one of the claim's figures.
    """
    require_mode(mode)
    text = json.dumps(dict(reply), default=str) if isinstance(reply, Mapping) else reply or ""
    return check_reply(call, text, FORM, claim, last_turn, mode)


def require_mode(mode: str) -> None:
    if mode not in ("off", "observe", "enforce"):
        raise ValueError(f"mode must be off, observe or enforce, not {mode!r}")


def check_reply(
    call: GradingCall,
    text: str,
    form: Form,
    claim: str,
    last_turn: bool,
    mode: Mode,
    *,
    takes_figures: bool = True,
) -> Check:
    """`takes_figures` lets the reply point to other words for a figure that no page has."""
    try:
        check = _check(CallRecord(call), text, form, claim, last_turn, takes_figures)
        if mode != "off":
            facts = {"action": check.action, "cause": check.cause, "mode": mode}
            record = Record("check", new_id("chk"), call.id, facts=facts, evidence={"reply": text})
            call_of(call).append(record)
    except ToolRefused:
        return Check(Action.HALT, Cause.AUDIT_FAILED)
    return check


def _check(
    record: CallRecord, reply: str, form: Form, claim: str, last_turn: bool, takes_figures: bool
) -> Check:
    verdict, figures = read_verdict(reply, form), tuple[str, ...]()
    if verdict and not takes_figures:
        verdict = verdict._replace(figures={})
    if verdict is None:
        cause = _fault_in_prose(record, reply)
    elif (found := _fault(record, verdict)) is not None:
        cause = found
    elif verdict.verdict == "supported" and (figures := _missing_figures(record, verdict, claim)):
        cause = Cause.FIGURE_NOT_FOUND
    else:
        return _final(record, verdict)
    if cause == Cause.QUESTION:
        return Check(Action.ASK_HUMAN, cause, explanation=reply.strip())
    if last_turn or (cause == Cause.NO_FETCH and not record.can_read_more):
        return Check(Action.HALT, cause, missing_figures=figures)
    action = Action.RETRIEVE if cause == Cause.NO_FETCH else Action.RETRY
    return Check(action, cause, missing_figures=figures)


def _final(record: CallRecord, verdict: Verdict) -> Check:
    name = verdict.verdict
    found = [Evidence(url, p.text) for p in verdict.pieces if (url := _source(record, p))]
    status: Literal["supported", "unsupported", "unverifiable", "undecided"] = "unsupported"
    if name == "supported":
        status = "supported"
    elif name == "undecided":
        status = "undecided"
    # What a page lacks may be in one that could not be read. A contradiction stands regardless.
    elif name == "unverifiable" or not (name == "contradicted" or record.read_all):
        status = name = "unverifiable"
    said = *verdict.pieces[0], verdict.explanation
    return Check(Action.FINALIZE, None, status, *said, name, tuple(found))


def _source(record: CallRecord, piece: Evidence) -> str | None:
    """The URL of a page that holds the evidence: the one that the judge named, if it does."""
    if not _is_substantial(piece.text):
        return None
    if any(page.holds(piece.text) for page in record.pages_at(piece.url)):
        return piece.url
    return next((page.url for page in record.pages if page.holds(piece.text)), None)


def _missing_figures(record: CallRecord, verdict: Verdict, claim: str) -> tuple[str, ...]:
    """Code cannot tell that "a quarter" is 25%, so the judge may point to words of its evidence."""
    first, *others = (missing_figures(claim, page.text) for page in record.pages)
    return tuple(
        figure
        for figure in first
        if all(figure in lacking for lacking in others)
        and not (
            isinstance(wording := verdict.figures.get(figure), str)
            and _may_restate(figure, wording)
            and any(searchable(piece.text).find(wording) for piece in verdict.pieces)
        )
    )


def _may_restate(figure: str, wording: str) -> bool:
    """Another number in the same unit is another figure, and a word such as "in" is none."""
    if re.search(r"\d ?%", wording):
        return not figure.endswith("%")
    return bool(re.search(r"[^\W\d_]{3}|\d ?[^\W\d_]|\d/\d|[\u3400-\u9fff]", wording))


def _fault_in_prose(record: CallRecord, reply: str) -> Cause:
    if not reply.strip():
        return Cause.EMPTY_VERDICT
    if record.read_all and _NO_ACCESS.search(reply):
        return Cause.FALSE_NO_ACCESS
    return Cause.QUESTION if _ASKS.search(reply) else Cause.MALFORMED_VERDICT


def _fault(record: CallRecord, verdict: Verdict) -> Cause | None:
    if verdict.verdict in _NEED_EVIDENCE:
        if cause := _fault_in_evidence(record, verdict):
            return cause
        may_be_elsewhere = verdict.verdict == "partly_supported" and record.can_read_more
        return Cause.NO_FETCH if may_be_elsewhere else None
    if record.can_read_more or record.tried_nothing:
        return Cause.NO_FETCH
    blames_access = _blames_access(verdict.explanation, verdict.pieces[0].text)
    if record.read_all and (verdict.verdict == "unverifiable" or blames_access):
        return Cause.FALSE_NO_ACCESS
    quotes = [piece for piece in verdict.pieces if record.pages and _is_substantial(piece.text)]
    return None if all(_source(record, piece) for piece in quotes) else Cause.EVIDENCE_NOT_FOUND


def _blames_access(explanation: str, evidence: str) -> bool:
    """A page may itself say that someone "could not access" something."""
    return bool(_NO_ACCESS.search(explanation)) and not _is_substantial(evidence)


def _fault_in_evidence(record: CallRecord, verdict: Verdict) -> Cause | None:
    if not record.pages and (record.can_read_more or record.tried_nothing):
        return Cause.NO_FETCH
    if any(page.holds(verdict.as_written) for page in record.pages):
        return Cause.MALFORMED_VERDICT  # A page wrote it, and the judge only repeats it.
    for url, text in verdict.pieces:
        if not (pages := record.pages_at(url)):
            return Cause.URL_NOT_FETCHED
        if not _is_substantial(text):
            return Cause.EVIDENCE_TOO_SHORT
        if not any(page.holds(text) for page in pages):
            return Cause.EVIDENCE_NOT_FOUND
    return None


def _is_substantial(evidence: str) -> bool:
    return max(length(words(without_notes(piece))) for piece in pieces(evidence)) >= MIN_EVIDENCE
