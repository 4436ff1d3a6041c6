"""Past attempts, put through the pipeline's steps under another policy. Nothing is sent."""

import json
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from ipaddress import ip_address
from typing import Any, NamedTuple, cast

from judgefetch._analysis.would_refuse import would_refuse
from judgefetch._base.config import Config
from judgefetch._call.runtime import WHOLE_PAGES
from judgefetch._egress.client import ClientFindings, admit_request
from judgefetch._egress.context import CallContext
from judgefetch._egress.policy import load_policy
from judgefetch._egress.steps import Purpose, Target, admit, admit_redirect
from judgefetch._ledger import calls, reading
from judgefetch._ledger.budget import Budget
from judgefetch._ledger.database import Database
from judgefetch._ledger.facts import ProxyFacts
from judgefetch._ledger.free_attempts import is_free
from judgefetch._ledger.reading import Stored
from judgefetch._ledger.records import is_erased
from judgefetch_allowlist.reasons import Reason, ToolRefused, outcome_of
from judgefetch_allowlist.rules.urls import Url

NOT_KNOWN = (
    "the ledger cannot tell: whether a newly allowed URL holds protected text (a call does not "
    "store it), what its server would answer, what a refused lookup held, or anything erased"
)
_FETCHED = "fetched"
_ALLOWED = "allowed"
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


class ChangedDecision(NamedTuple):
    id: str
    case_id: str | None
    host: str | None
    was: str
    now: str
    note: str | None


class _Past(NamedTuple):
    call: dict[str, Any]
    """The call's facts. A proxy's attempt with no token has none."""
    attempt: Stored
    notes: list[Stored]
    outcome: Stored

    @property
    def was(self) -> str:
        if self.attempt.facts.get("observed"):
            return self.attempt.facts["would_refuse"] or _ALLOWED
        return self.outcome.reason or _FETCHED


@dataclass(frozen=True)
class _PastCall(CallContext):
    """The protected text was not stored, so the leak check repeats what it said at the time."""

    leaked: bool = False

    def leaks(self, sent: Url) -> bool:
        return self.leaked


class _Decision(NamedTuple):
    now: str | None
    """None where the record cannot tell."""
    note: str | None = None


_CANNOT_TELL = _Decision(None)
_UNTRIED = _Decision(_ALLOWED, "protected text and the server's reply are unknown")


class WhatIf:
    def __init__(self, db: Database, config: Config) -> None:
        self._db = db
        self._limits = config.limits
        self._policy = load_policy(config)
        self._digest = config.digest()
        self._require_call = config.proxy.require_call
        self._context = lru_cache(256)(self._read_context)
        self.counts = Counter[str]()

    def changes(self) -> Iterator[ChangedDecision]:
        for attempt in calls.live_attempts(self._db):
            past = self._past(attempt)
            decision = self._decision(past) if past else _CANNOT_TELL
            if past is None or decision.now is None:
                self.counts["cannot tell"] += 1
            elif decision.now == past.was:
                self.counts["same"] += 1
            else:
                self.counts["changed"] += 1
                yield ChangedDecision(
                    id=attempt.id,
                    case_id=past.call.get("case_id"),
                    host=attempt.host,
                    was=past.was,
                    now=decision.now,
                    note=decision.note,
                )

    def _past(self, attempt: Stored | None) -> _Past | None:
        """Read an attempt's records. Return None if it is unfinished or erased."""
        if attempt is None:
            return None
        outcome = reading.find(self._db, attempt.id, "outcome")
        if outcome is None or is_erased(self._db, attempt.id, attempt.call):
            return None
        call = reading.find(self._db, attempt.call, "call")
        return _Past(call.facts if call else {}, attempt, reading.notes(self._db, attempt), outcome)

    def _decision(self, past: _Past) -> _Decision:
        try:
            return self._decide(past)
        except ToolRefused as refusal:
            return _Decision(refusal.reason)

    def _decide(self, past: _Past) -> _Decision:
        """Put an attempt through the budget and the pipeline's checks. A refusal is raised."""
        facts = past.attempt.facts
        if facts.get("observed"):
            return self._observed(past)
        if self._over_budget(past):
            raise ToolRefused(Reason.BUDGET_EXHAUSTED)
        client = self._client(past)
        is_malformed = "arguments" in past.attempt.evidence
        url = None if is_malformed else self._text(past.attempt, "url")
        if client.token_fault or client.request_fault or is_malformed:
            admit_request(url, client, self._policy, None, Purpose.PAGE)
        # `sandbox`, `--listen` and the ledger's other tokens also decide whether one is needed.
        if url is None or facts.get("tunnel") or past.was == Reason.TOKEN_REQUIRED:
            return _CANNOT_TELL
        if facts.get("model"):
            return self._model_request(past, url)
        return self._page_request(past, url)

    def _client(self, past: _Past) -> ClientFindings:
        """Give what the proxy found of its client. Only the need of a token depends on a config."""
        had_no_token = past.attempt.facts.get("via") == "proxy" and past.attempt.call is None
        token_fault = None
        if past.was == Reason.TOKEN_INVALID:
            token_fault = ToolRefused(Reason.TOKEN_INVALID)
        elif self._require_call and had_no_token:
            token_fault = ToolRefused(Reason.TOKEN_REQUIRED)
        request_fault = ToolRefused(past.was) if past.was in _BY_PROTOCOL else None
        return ClientFindings(token_fault=token_fault, request_fault=request_fault)

    def _page_request(self, past: _Past, url: str) -> _Decision:
        facts = past.attempt.facts
        admitted = self._text(past.outcome, "url")
        edited = any(note.kind == "edit" for note in past.notes)
        leaked = past.was == Reason.CONTEXT_LEAK and not edited
        call = self._context(past.attempt.call, leaked and admitted is None)
        if call and facts.get("robots"):  # A citation on its host stands for it.
            call = replace(call, citations=(url,))
        if admitted is not None:  # It passed its call's own steps, which no config changes.
            if edited:
                url = admitted
            if call:
                call = replace(call, citations=(url,))
            target = admit(url, self._policy, call)
            if "sidecar_call" in facts:  # It followed the redirects, and its ledger has them.
                return _CANNOT_TELL
            return self._download(past, target)
        admit(url, self._policy, call)
        if edited or past.was in (Reason.NOT_APPROVED, Reason.INTERNAL_ERROR):
            return _Decision(past.was)  # A person or a bug decided it.
        return _UNTRIED

    def _observed(self, past: _Past) -> _Decision:
        """Say what enforcing would now do to a request that `proxy --observe` saw."""
        url = self._text(past.attempt, "url")
        facts = past.attempt.facts
        was_refused = outcome_of(past.outcome.reason) == "refused"
        if url is None or was_refused or "request_fault" not in facts:
            return _CANNOT_TELL
        now = would_refuse(url, cast("ProxyFacts", facts), self._policy) or _ALLOWED
        return _Decision(now, "only observed: nothing was refused")

    def _model_request(self, past: _Past, url: str) -> _Decision:
        origin = admit(url, self._policy, purpose=Purpose.MODEL).url._replace(path="/", query="")
        if past.was in (Reason.MODEL_REQUEST_REFUSED, *_CUT_SHORT):  # Its body was not kept.
            return _CANNOT_TELL
        asked = json.loads(self._text(past.attempt, "request") or "{}").get("model")
        routes = [route for route in self._policy.models if route.origin == origin]
        if all(route.models is not None and asked not in route.models for route in routes):
            raise ToolRefused(Reason.MODEL_REQUEST_REFUSED)
        return _Decision(past.was)

    def _over_budget(self, past: _Past) -> bool:
        number = past.attempt.facts.get("n", 0)
        was_over = past.was == Reason.BUDGET_EXHAUSTED
        had_ended = was_over and number <= past.call.get("max_fetches", 0)
        # The config does not set a budget that the harness gave, or one that renews.
        if had_ended or is_free(past.attempt.facts) or past.call.get("own_budget", True):
            return was_over
        return bool(number > self._limits.max_fetches)

    def _download(self, past: _Past, target: Target) -> _Decision:
        """Judge an attempt's download. A shared one is in the record of whichever made it."""
        made: _Past | None = past
        if "headers" not in past.outcome.evidence:
            first = past.outcome.facts.get("shared_from")
            made = self._past(reading.find(self._db, first, "attempt"))
        same_settings = past.call.get("policy_hash") == self._digest
        if made is None:
            same_allowlist = past.call.get("allowlist_hash") == self._policy.allowlist.digest
            if same_settings and same_allowlist:
                return _Decision(past.was)
            return _CANNOT_TELL
        last = self._text(made.outcome, "final_url")
        hops = [note for note in made.notes if note.kind == "redirect"]
        if not hops and last != str(target.sent):
            return _Decision(_ALLOWED, "another URL would be sent: its query or www. differs")
        for number, hop in enumerate(hops, 1):
            leaked = past.was == Reason.CONTEXT_LEAK and hop is hops[-1]
            call = self._context(past.attempt.call, leaked)
            location = self._text(hop, "url") or ""
            limit = self._limits.max_redirects
            target = admit_redirect(location, number, limit, self._policy, call, 0)
        if hops and past.was in (Reason.REDIRECT_REFUSED, Reason.CONTEXT_LEAK, hops[-1].reason):
            # The proxy also refuses the redirects that it leaves the tool to follow.
            return _UNTRIED if past.call else _CANNOT_TELL
        address = made.outcome.facts.get("address")
        if address and last == str(target.sent):
            self._policy.admit_addresses(target.url.host, [ip_address(address)])
        if same_settings:
            return _Decision(past.was)
        return self._within_limits(past, made.outcome)

    def _within_limits(self, past: _Past, download: Stored) -> _Decision:
        if (download.facts.get("bytes") or 0) > self._limits.max_download_bytes:
            raise ToolRefused(Reason.BODY_TOO_LARGE)
        text = reading.evidence(self._db, past.outcome, "text")
        if text is None or past.was not in (_FETCHED, Reason.BODY_TOO_LARGE):
            if past.was in _CUT_SHORT:
                return _CANNOT_TELL
            return _Decision(past.was)
        is_limited = past.call.get("max_text_bytes", 0) < WHOLE_PAGES
        too_long = len(text) > self._limits.max_text_bytes
        if is_limited and too_long and "find" not in past.attempt.evidence:
            raise ToolRefused(Reason.BODY_TOO_LARGE)
        if download.facts.get("ms", 0) > self._limits.timeout_s * 1000:
            return _Decision(Reason.TIMEOUT, "if it took as long again")
        return _Decision(_FETCHED)

    def _text(self, record: Stored, role: str) -> str | None:
        return reading.text(self._db, record, role)

    def _read_context(self, call_id: str | None, leaked: bool) -> CallContext | None:
        call = reading.find(self._db, call_id, "call")
        if call is None:
            return None
        citations = tuple(json.loads(self._text(call, "citations") or "[]"))
        any_url = bool(call.facts.get("any_url"))
        return _PastCall(Budget(call.id, 0), citations=citations, any_url=any_url, leaked=leaked)
