"""Checks on a judge. What it fetched and read comes from the ledger, never from its own account."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from judgefetch._call.call import Call
from judgefetch._call.grading_call import GradingCall, call_of  # noqa: TID251
from judgefetch._citations.checkers.choice import choose_checker
from judgefetch._citations.checkers.llm.call_record import CallRecord, GivenText
from judgefetch._citations.checkers.llm.outcome import (
    MIN_EVIDENCE,
    Action,
    Cause,
    Check,
    Granted,
    Mode,
    require_mode,
)
from judgefetch._citations.checkers.llm.reply import (
    Piece,
    StatedVerdict,
    read_verdict,
    without_draft,
)
from judgefetch._citations.checkers.llm.second_opinion import SecondOpinion
from judgefetch._citations.claims.given import without_citations
from judgefetch._citations.claims.split import claims_of
from judgefetch._citations.evidence.figures import missing_figures
from judgefetch._citations.evidence.matching import pieces, searchable
from judgefetch._citations.model import Answer, Claim
from judgefetch._citations.words import length, without_notes, words
from judgefetch._ledger.records import Record, new_id
from judgefetch_allowlist.reasons import ToolRefused

_NEED_EVIDENCE = ("supported", "partly_supported", "contradicted")

_NO_ACCESS = re.compile(
    r"(?:could ?n[o'’]t|can ?n?[o'’]t|unable to|not able to|failed to|no|not have|n['’]t have) "
    r"(?:be )?(?:access|fetch|open|retriev|load|reach|brows)"
    r"|(?:page|url|link|site|source) (?:is|was) (?:inaccessible|unavailable|not accessible)",
    re.IGNORECASE,
)
_ASKS = re.compile(r"[?？][\s*_\"”)]*+\Z|\bplease (?:provide|clarify|confirm)\b", re.IGNORECASE)


def check_verdict(
    call: GradingCall,
    reply: str | Mapping[str, object] | None,
    *,
    last_turn: bool = False,
    mode: Mode = "enforce",
    claim: str = "",
    chunks: Mapping[str, str] | None = None,
    checker: str | None = None,
) -> Check:
    """Check a judge's final reply against the call's record. Call it while the call is open.

    `reply` is, or has in its text, a JSON object with `verdict` and `evidence`. With `last_turn`,
    what would be `retry` or `retrieve` is `halt`. The check is recorded under `mode`, which tells
    `report` whether you act on it; `off` records nothing.

    The evidence must bear on the `claim`, or with none on a claim of the call's answer. Given the
    `claim`, its figures are checked too. `chunks` are texts that you showed the judge yourself, by
    label. `checker` is the name or folder of the model for the second opinion, or `"none"`.
    """
    require_mode(mode)
    if isinstance(reply, Mapping):
        reply = json.dumps(dict(reply), default=str)
    reply_checks = ReplyChecks(
        call=call_of(call),
        claim=Claim(without_citations(claim)) if claim else None,
        chunks=[GivenText(str(label), text) for label, text in (chunks or {}).items()],
        second_opinion=SecondOpinion(choose_checker(checker)),
        mode=mode,
    )
    return reply_checks.check(reply or "", last_turn=last_turn)


@dataclass(frozen=True)
class ReplyChecks:
    """Checks the replies that a judge gives in one call."""

    call: Call
    claim: Claim | None
    """None where the verdict is on the call's whole answer."""
    chunks: Sequence[GivenText]
    second_opinion: SecondOpinion
    mode: Mode

    def check(self, reply: str, *, last_turn: bool, takes_figures: bool = True) -> Check:
        """`takes_figures` lets the reply point to other words for a figure that no page has."""
        try:
            record = CallRecord(self.call, self.chunks)
            check = self._check(record, without_draft(reply), takes_figures)
            if last_turn and check.action in (Action.RETRY, Action.RETRIEVE):
                check = replace(check, action=Action.HALT)
            if self.mode != "off":
                self._record(check, reply)
        except ToolRefused:
            return Check(Action.HALT, Cause.AUDIT_FAILED)
        return check

    def _check(self, record: CallRecord, reply: str, takes_figures: bool) -> Check:
        stated = read_verdict(reply)
        if stated is None:
            return _without_verdict(record, reply)
        cause = _fault(record, stated)
        if cause == Cause.NO_FETCH:
            return Check(Action.RETRIEVE if record.can_read_more else Action.HALT, cause)
        if cause == Cause.HIDDEN_TEXT:  # The judge did nothing wrong, and the answer may not have.
            return Check(Action.FINALIZE, cause, "unverifiable", verdict="unverifiable")
        if cause:
            return Check(Action.RETRY, cause)
        if stated.name in _NEED_EVIDENCE and _may_quote_another_page(record, stated):
            return Check(Action.FINALIZE, status="unverifiable", verdict="unverifiable")
        if stated.name == "supported" and self.claim:
            restated = stated.figures if takes_figures else {}
            figures = _unaccounted_figures(record, self.claim.text, stated.pieces, restated)
            if figures:
                return Check(Action.RETRY, Cause.FIGURE_NOT_FOUND, missing_figures=figures)
        cause = self._objection(record, stated)
        if cause:
            # There is no retry, which would only give a page's orders another chance.
            return Check(Action.HALT, cause, explanation=stated.explanation)
        return _final(record, stated)

    def _objection(self, record: CallRecord, stated: StatedVerdict) -> Cause | None:
        """Return what the second opinion has against a verdict whose evidence code has found."""
        if stated.name not in ("supported", "contradicted"):
            return None
        evidence = [piece.text for piece in stated.pieces]
        claims = self._claims(record)
        borne_on = self.second_opinion.claims_borne_on(list(claims), evidence)
        if not borne_on:
            return Cause.EVIDENCE_IRRELEVANT
        if stated.name == "supported":
            quoted = {
                given.text: given for each in stated.pieces for given in holders(record, each)
            }
            sources = list(quoted.values())
            # Evidence for one true claim must not carry the others that rest on the same page.
            at_stake = dict.fromkeys([*borne_on, *_resting_on(sources, claims, record)])
            if any(self.second_opinion.finds_contradiction(claim, sources) for claim in at_stake):
                return Cause.PAGE_CONTRADICTS
        return None

    def _claims(self, record: CallRecord) -> dict[str, list[str]]:
        """Return the claims that the verdict is on, each with the URLs that it cites."""
        if self.claim:
            return {self.claim.standalone: []}
        found: dict[str, list[str]] = {}
        for claim in claims_of(Answer("", record.answer)):
            if claim.is_statement:
                urls = found.setdefault(claim.standalone, [])
                urls += [ref.url for ref in claim.sources if ref.url]
        return found or {without_citations(record.answer): []}

    def _record(self, check: Check, reply: str) -> None:
        facts = {"action": check.action, "cause": check.cause, "mode": self.mode}
        record = Record(
            "check", new_id("chk"), self.call.id, facts=facts, evidence={"reply": reply}
        )
        self.call.append(record)


def holders(record: CallRecord, piece: Piece) -> list[GivenText]:
    """Return the texts that the piece names, and that hold it."""
    return [given for given in record.named(piece.url) if given.holds(piece.text)]


def _may_quote_another_page(record: CallRecord, stated: StatedVerdict) -> bool:
    """Return whether some piece of evidence stands only in what may not be the cited page."""
    held_by = (holders(record, piece) for piece in stated.pieces)
    return any(all(given.may_be_another for given in texts) for texts in held_by)


def _resting_on(
    sources: Sequence[GivenText], claims: Mapping[str, Sequence[str]], record: CallRecord
) -> list[str]:
    """Return the claims that cite one of the sources, or name no page and so may rest on any."""
    urls = {url for cited in claims.values() for url in cited}
    quoted = {url for url in urls if any(given in sources for given in record.named(url))}
    return [claim for claim, cited in claims.items() if not cited or quoted.intersection(cited)]


def _final(record: CallRecord, stated: StatedVerdict) -> Check:
    verdict = stated.name
    status: Granted = "unsupported"
    if verdict == "supported":
        status = "supported"
    elif verdict == "undecided":
        status = "undecided"
    # What a page lacks may be in one that could not be read. A contradiction stands regardless.
    elif verdict == "unverifiable" or not (verdict == "contradicted" or record.read_all):
        status = "unverifiable"
        verdict = "unverifiable"
    found = [_where_found(record, piece) for piece in stated.pieces]
    return Check(
        action=Action.FINALIZE,
        status=status,
        url=stated.pieces[0].url,
        evidence=stated.pieces[0].text,
        explanation=stated.explanation,
        verdict=verdict,
        pieces=tuple(filter(None, found)),
    )


def _where_found(record: CallRecord, piece: Piece) -> Piece | None:
    """Return the piece under the name of a text that holds it: the judge's own name, if it can."""
    if not _is_substantial(piece.text):
        return None
    if holders(record, piece):
        return piece
    for given in record.texts:
        if given.holds(piece.text):
            return Piece(given.label, piece.text)
    return None


def _unaccounted_figures(
    record: CallRecord, claim: str, evidence: Sequence[Piece], restated: Mapping[str, object]
) -> tuple[str, ...]:
    """Return the claim's figures that no text has, and that the judge does not account for."""
    first, *others = (missing_figures(claim, given.text) for given in record.texts)
    missing = [figure for figure in first if all(figure in lacking for lacking in others)]
    return tuple(each for each in missing if not _is_restated(each, restated.get(each), evidence))


def _is_restated(figure: str, wording: object, evidence: Sequence[Piece]) -> bool:
    """Code cannot tell that "a quarter" is 25%, so the judge may point to words of its evidence."""
    if not (isinstance(wording, str) and _may_restate(figure, wording)):
        return False
    return any(searchable(piece.text).find(wording) for piece in evidence)


def _may_restate(figure: str, wording: str) -> bool:
    """Another number in the same unit is another figure, and a word such as "in" is none."""
    if re.search(r"\d ?%", wording):
        return not figure.endswith("%")
    return bool(re.search(r"[^\W\d_]{3}|\d ?[^\W\d_]|\d/\d|[\u3400-\u9fff]", wording))


def _without_verdict(record: CallRecord, reply: str) -> Check:
    if not reply.strip():
        return Check(Action.RETRY, Cause.EMPTY_VERDICT)
    if record.read_all and _NO_ACCESS.search(reply):
        return Check(Action.RETRY, Cause.FALSE_NO_ACCESS)
    if _ASKS.search(reply):
        return Check(Action.ASK_HUMAN, Cause.QUESTION, explanation=reply.strip())
    return Check(Action.RETRY, Cause.MALFORMED_VERDICT)


def _fault(record: CallRecord, stated: StatedVerdict) -> Cause | None:
    if stated.name in _NEED_EVIDENCE:
        cause = _fault_in_evidence(record, stated)
        if cause is None and stated.name == "partly_supported" and record.can_read_more:
            return Cause.NO_FETCH  # The rest may be in another page.
        return cause
    if record.can_read_more or record.tried_nothing:
        return Cause.NO_FETCH
    if record.read_all and (stated.name == "unverifiable" or _blames_access(stated)):
        return Cause.FALSE_NO_ACCESS
    quotes = [piece for piece in stated.pieces if _is_substantial(piece.text)]
    if record.texts and not all(_where_found(record, piece) for piece in quotes):
        return Cause.EVIDENCE_NOT_FOUND
    return None


def _blames_access(stated: StatedVerdict) -> bool:
    """A page may itself say that someone "could not access" something, and be quoted for it."""
    has_quote = _is_substantial(stated.pieces[0].text)
    return bool(_NO_ACCESS.search(stated.explanation)) and not has_quote


def _fault_in_evidence(record: CallRecord, stated: StatedVerdict) -> Cause | None:
    if not record.texts and (record.can_read_more or record.tried_nothing):
        return Cause.NO_FETCH
    written = stated.as_written
    if any(given.holds(written) or given.hides(written) for given in record.texts):
        return Cause.MALFORMED_VERDICT  # A page wrote it, and the judge only repeats it.
    for piece in stated.pieces:
        if not record.named(piece.url):
            return Cause.URL_NOT_FETCHED
        if not _is_substantial(piece.text):
            return Cause.EVIDENCE_TOO_SHORT
        if not holders(record, piece):
            is_hidden = any(given.hides(piece.text) for given in record.named(piece.url))
            return Cause.HIDDEN_TEXT if is_hidden else Cause.EVIDENCE_NOT_FOUND
    return None


def _is_substantial(evidence: str) -> bool:
    return max(length(words(without_notes(piece))) for piece in pieces(evidence)) >= MIN_EVIDENCE
