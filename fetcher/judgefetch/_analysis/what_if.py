"""Past attempts, put through another policy as far as the record allows."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import ip_address
from typing import Any, NamedTuple

from judgefetch._base.config import Config
from judgefetch._ledger import reading
from judgefetch._ledger.reading import Stored
from judgefetch._ledger.records import is_erased
from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_allowlist.rules.policy import Target
from judgefetch_allowlist.rules.urls import Url

NOT_KNOWN = (
    "the ledger cannot tell: whether a newly allowed URL holds protected text (a call does not "
    "store it), what its server would answer, what a refused lookup held, or anything erased"
)
_FETCHED, _ALLOWED = "fetched", "allowed"
"""`allowed` has passed every step that the record can answer, and would go on."""
_BY_PROTOCOL = (Reason.METHOD_NOT_ALLOWED, Reason.PROTOCOL_NOT_ALLOWED, Reason.HOST_MISMATCH)
_CUT_SHORT = (
    Reason.PRIVATE_ADDRESS,
    Reason.ADDRESS_NOT_ALLOWED,
    Reason.NON_TEXT,
    Reason.BODY_TOO_LARGE,
    Reason.TIMEOUT,
)
"""A setting decided these, on addresses or bytes that were not kept."""


class Change(NamedTuple):
    id: str
    case_id: str | None
    host: str | None
    was: str
    now: str
    note: str | None


class _Past(NamedTuple):
    call: dict[str, Any]
    """The call's facts. The proxy's attempts have none."""
    attempt: Stored
    notes: list[Stored]
    outcome: Stored
    was: str


class _Verdict(NamedTuple):
    now: str | None
    """None where the record cannot tell."""
    note: str | None = None


_CANNOT_TELL = _Verdict(None)
_UNTRIED = _Verdict(_ALLOWED, "protected text and the server's reply are unknown")


class WhatIf:
    def __init__(self, db: sqlite3.Connection, config: Config) -> None:
        self._db, self._limits, self._policy = db, config.limits, config.load_policy()
        self._digest = config.digest()
        self._cited = lru_cache(256)(self._citations)
        self.counts = Counter[str]()

    def changes(self) -> Iterator[Change]:
        live = "kind = 'attempt' AND json_extract(facts, '$.replayed') IS NULL"
        for attempt in reading.select(self._db, live):
            outcome = reading.find(self._db, attempt.id, "outcome")
            if outcome is None or is_erased(self._db, attempt.id, attempt.call):
                self.counts["cannot tell"] += 1
                continue
            call = reading.find(self._db, attempt.call, "call")
            facts, was = call.facts if call else {}, outcome.reason or _FETCHED
            past = _Past(facts, attempt, reading.notes(self._db, attempt), outcome, was)
            try:
                now, note = self._decide(past)
            except ToolRefused as refusal:
                now, note = refusal.reason, None
            self.counts["cannot tell" if now is None else "same" if now == was else "changed"] += 1
            if now not in (None, was):
                yield Change(attempt.id, facts.get("case_id"), attempt.host, was, now, note)

    def _decide(self, past: _Past) -> _Verdict:
        """The steps of a fetch, in their order. A refusal is raised."""
        if self._over_budget(past):
            raise ToolRefused(Reason.BUDGET_EXHAUSTED)
        if past.was in _BY_PROTOCOL:
            return _Verdict(past.was)
        if "arguments" in past.attempt.evidence:
            raise ToolRefused(Reason.INVALID_ARGUMENTS)
        url = self._text(past.outcome, "url") or self._text(past.attempt, "url")
        if url is None or past.attempt.facts.get("tunnel"):
            return _CANNOT_TELL
        target = self._policy.admit(url)
        if "url" in past.outcome.evidence:
            return self._on_the_wire(past, target)
        if past.notes or past.was in (Reason.NOT_APPROVED, Reason.INTERNAL_ERROR):
            return _Verdict(past.was)  # A person's edit or a bug decided it.
        if past.call and not past.call.get("any_url"):
            if target.url not in self._cited(past.attempt.call):
                raise ToolRefused(Reason.URL_NOT_CITED)
            if past.was == Reason.CONTEXT_LEAK and not target.exact:
                raise ToolRefused(Reason.CONTEXT_LEAK)
        return _UNTRIED

    def _over_budget(self, past: _Past) -> bool:
        number, was_over = past.attempt.facts.get("n", 0), past.was == Reason.BUDGET_EXHAUSTED
        had_ended = was_over and number <= past.call.get("max_fetches", 0)
        # The config does not set a budget that the harness gave, or one that renews.
        if had_ended or past.call.get("own_budget", True):
            return was_over
        return bool(number > self._limits.max_fetches)

    def _on_the_wire(self, past: _Past, target: Target) -> _Verdict:
        if "headers" in past.outcome.evidence:  # Else it sent nothing, or shared a download.
            last = self._text(past.outcome, "final_url")
            hops = [note for note in past.notes if note.kind == "redirect"]
            if not hops and last != str(target.sent):
                return _Verdict(_ALLOWED, "another URL would be sent: its query or www. differs")
            for number, hop in enumerate(hops, 1):
                if number > self._limits.max_redirects:
                    raise ToolRefused(Reason.REDIRECT_REFUSED)
                target = self._policy.admit(self._text(hop, "url") or "")
            if hops and (past.was == Reason.REDIRECT_REFUSED or past.was == hops[-1].reason):
                # The proxy also refuses the redirects that it leaves the tool to follow.
                return _UNTRIED if past.call else _CANNOT_TELL
            if (address := past.outcome.facts.get("address")) and last == str(target.sent):
                self._policy.admit_addresses(target.url.host, [ip_address(address)])
        same_settings = past.call.get("policy_hash") == self._digest
        return _Verdict(past.was) if same_settings else self._within_limits(past)

    def _within_limits(self, past: _Past) -> _Verdict:
        if (past.outcome.facts.get("bytes") or 0) > self._limits.max_download_bytes:
            raise ToolRefused(Reason.BODY_TOO_LARGE)
        text = reading.evidence(self._db, past.outcome, "text")
        if text is None or past.was not in (_FETCHED, Reason.BODY_TOO_LARGE):
            return _CANNOT_TELL if past.was in _CUT_SHORT else _Verdict(past.was)
        if len(text) > self._limits.max_text_bytes and "find" not in past.attempt.evidence:
            raise ToolRefused(Reason.BODY_TOO_LARGE)
        if past.outcome.facts.get("ms", 0) > self._limits.timeout_s * 1000:
            return _Verdict(Reason.TIMEOUT, "if it took as long again")
        return _Verdict(_FETCHED)

    def _text(self, record: Stored, role: str) -> str | None:
        return reading.text(self._db, record, role)

    def _citations(self, call: str | None) -> set[Url | str]:
        cited = reading.text(self._db, reading.find(self._db, call, "call"), "citations")
        return set(map(self._policy.identity, json.loads(cited or "[]")))
