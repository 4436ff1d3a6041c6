"""Past attempts, put through another policy as far as the record allows."""

import json
import sqlite3
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple

from judgefetch._config import Config
from judgefetch._ledger import reading
from judgefetch._ledger.reading import Stored
from judgefetch_allowlist.policy import Target
from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_allowlist.urls import Url

NOT_KNOWN = (
    "the ledger cannot tell: whether a newly allowed URL holds protected text (which is never "
    "stored), what its server would answer, what a refused lookup held, or anything erased"
)
_FETCHED, _ALLOWED = "fetched", "allowed"
"""`allowed` has passed every step that the record can answer, and would go on."""
_BY_POLICY = {
    Reason.BUDGET_EXHAUSTED,
    Reason.INVALID_URL,
    Reason.SCHEME_NOT_ALLOWED,
    Reason.USERINFO_IN_URL,
    Reason.HOST_NOT_ALLOWED,
    Reason.PORT_NOT_ALLOWED,
    Reason.URL_NOT_ALLOWED,
    Reason.URL_NOT_CITED,
}


class Change(NamedTuple):
    id: str
    case_id: str | None
    host: str | None
    was: str
    now: str
    note: str | None


class _Verdict(NamedTuple):
    now: str | None
    """None where the record cannot tell."""
    note: str | None = None


_CANNOT_TELL = _Verdict(None)
_UNTRIED = _Verdict(_ALLOWED, "protected text and the server's reply are unknown")


class WhatIf:
    def __init__(self, db: sqlite3.Connection, config: Config) -> None:
        self._db, self._config, self._policy = db, config, config.load_policy()
        self._digest = config.digest()
        self._cited = lru_cache(256)(self._citations)
        self.counts = Counter[str]()

    def changes(self) -> Iterator[Change]:
        live = "kind = 'attempt' AND json_extract(facts, '$.replayed') IS NULL"
        for attempt in reading.select(self._db, live):
            call = reading.find(self._db, attempt.call, "call")
            outcome = reading.find(self._db, attempt.id, "outcome")
            was = (outcome.reason or _FETCHED) if outcome else reading.UNFINISHED
            try:
                now, note = self._decide(call, attempt, outcome, was) if outcome else _CANNOT_TELL
            except ToolRefused as refusal:
                now, note = refusal.reason, None
            self.counts["cannot tell" if now is None else "same" if now == was else "changed"] += 1
            if now not in (None, was):
                case = call.facts.get("case_id") if call else None
                yield Change(attempt.id, case, reading.shown_host(attempt.host), was, now, note)

    def _decide(self, call: Stored | None, attempt: Stored, outcome: Stored, was: str) -> _Verdict:
        """The steps of a fetch, in their order. A refusal is raised."""
        if call and self._over_budget(call, attempt):
            raise ToolRefused(Reason.BUDGET_EXHAUSTED)
        if "arguments" in attempt.evidence:
            raise ToolRefused(Reason.INVALID_ARGUMENTS)
        url = reading.text(self._db, outcome, "url") or reading.text(self._db, attempt, "url")
        if url is None or (call is None and attempt.facts.get("tunnel")):
            return _CANNOT_TELL
        target = self._policy.admit(url)
        if was in _BY_POLICY and not self._notes(attempt):
            needs_citing = call and not call.facts.get("any_url")
            if needs_citing and target.url not in self._cited(attempt.call):
                raise ToolRefused(Reason.URL_NOT_CITED)
            return _UNTRIED
        if was == Reason.CONTEXT_LEAK and target.exact and not self._notes(attempt):
            return _UNTRIED
        if was in (Reason.PRIVATE_ADDRESS, Reason.ADDRESS_NOT_ALLOWED):
            if "final_url" not in outcome.evidence:  # A literal address, which now passes.
                return _UNTRIED
            unchanged = call and call.facts.get("policy_hash") == self._digest
            return _Verdict(was) if unchanged else _CANNOT_TELL
        return self._on_the_wire(target, attempt, outcome, was)

    def _on_the_wire(self, target: Target, attempt: Stored, outcome: Stored, was: str) -> _Verdict:
        last = reading.text(self._db, outcome, "final_url")
        if last is None:  # Nothing was sent.
            return _Verdict(was)
        hops = [note for note in self._notes(attempt) if note.kind == "redirect"]
        if not hops and last != str(target.sent):
            return _Verdict(_ALLOWED, "another URL would be sent: its query or its www. differs")
        for number, hop in enumerate(hops, 1):
            if number > self._config.limits.max_redirects:
                raise ToolRefused(Reason.REDIRECT_REFUSED)
            target = self._policy.admit(reading.text(self._db, hop, "url") or "")
        if hops and (was in _BY_POLICY or was == Reason.REDIRECT_REFUSED):
            return _UNTRIED
        if (address := outcome.facts.get("address")) and last == str(target.sent):
            self._policy.admit_addresses(target.url.host, [ip_address(address)])
        return self._within_limits(attempt, outcome, was)

    def _within_limits(self, attempt: Stored, outcome: Stored, was: str) -> _Verdict:
        limits, text = self._config.limits, reading.evidence(self._db, outcome, "text")
        if (outcome.facts.get("bytes") or 0) > limits.max_download_bytes:
            raise ToolRefused(Reason.BODY_TOO_LARGE)
        if text is not None and was in (_FETCHED, Reason.BODY_TOO_LARGE):
            if len(text) > limits.max_text_bytes and "find" not in attempt.evidence:
                raise ToolRefused(Reason.BODY_TOO_LARGE)
            if outcome.facts.get("ms", 0) > limits.timeout_s * 1000:
                return _Verdict(Reason.TIMEOUT, "if it took as long again")
            return _Verdict(_FETCHED)
        if was in (Reason.BODY_TOO_LARGE, Reason.TIMEOUT, Reason.NON_TEXT):
            call = reading.find(self._db, attempt.call, "call")
            if not (call and call.facts.get("policy_hash") == self._digest):
                return _CANNOT_TELL  # The rest of the reply was never read.
        return _Verdict(was)

    def _over_budget(self, call: Stored, attempt: Stored) -> bool:
        number, was_over = attempt.facts.get("n", 0), bool(attempt.facts.get("over_budget"))
        had_ended = was_over and number <= call.facts.get("max_fetches", 0)
        # The config does not set a budget that the harness gave, or one that renews.
        if had_ended or call.facts.get("own_budget", True):
            return was_over
        return bool(number > self._config.limits.max_fetches)

    def _notes(self, attempt: Stored) -> list[Stored]:
        return reading.notes(self._db, attempt)

    def _citations(self, call: str | None) -> set[Url | str]:
        cited = reading.text(self._db, reading.find(self._db, call, "call"), "citations")
        return set(map(self._policy.identity, json.loads(cited or "[]")))
