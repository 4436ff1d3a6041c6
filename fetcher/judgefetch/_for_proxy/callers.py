"""Whose request it is: from what a proxy's client presents to its grading call."""

import re
import time
from collections.abc import Iterator
from functools import lru_cache
from ipaddress import ip_address
from typing import NamedTuple

from judgefetch._base.config import Config
from judgefetch._call.joined import HeldCall
from judgefetch._call.token_records import DEFAULT_LIFETIME_S, context_of
from judgefetch._egress.context import CallContext
from judgefetch._egress.policy import Policy
from judgefetch._egress.steps import Purpose
from judgefetch._for_proxy.requests import Asked
from judgefetch._ledger import reading
from judgefetch._ledger.attempt import as_fetch_error
from judgefetch._ledger.budget import has_ended
from judgefetch._ledger.database import Database
from judgefetch._ledger.free_attempts import FreeBudget
from judgefetch._ledger.issued_tokens import any_token_issued
from judgefetch._ledger.model_budget import ModelBudget
from judgefetch._ledger.writer import Ledger
from judgefetch._sources.live import provenance_of
from judgefetch_allowlist.reasons import FetchError, InputError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import parse_url, www_twin

_MAX_REMEMBERED = 128
_ATTEMPT_ID = re.compile("att_[0-9a-f]{1,64}")


class Caller(NamedTuple):
    """A client's call, or why it may ask for nothing. With neither, it is served with no call."""

    call: CallContext | None = None
    fault: FetchError | None = None


class CallFinder:
    """Finds the call that a client's token stands for. It fetches nothing and records nothing.

    The ledger is asked for each request, even on a connection that stays open.
    """

    def __init__(self, config: Config, ledger: Ledger) -> None:
        self._config = config
        self._ledger = ledger
        self._is_local = ip_address(config.proxy.endpoint[0]).is_loopback
        self._has_seen_tokens = False
        # An equal context from earlier has already indexed its protected text.
        self._remembered = lru_cache(_MAX_REMEMBERED)(lambda context: context)

    def identify(self, asked: Asked, purpose: Purpose, policy: Policy) -> Caller:
        """Find the call, with the budget that this purpose spends."""
        try:
            if asked.token is None:
                self._require_no_need_of_token(asked.tool_attempt, purpose, asked.url or "")
                return Caller()
            return Caller(self._for_purpose(self._call_of(asked.token, policy), purpose))
        except Exception as error:
            return Caller(fault=as_fetch_error(error))

    def describe(self, token: str | None, policy: Policy) -> HeldCall:
        """Tell a token's holder of its call. Raises `ToolRefused`."""
        if token is None:
            raise _no_token("only a token names a call")
        call = self._call_of(token, policy)
        with self._ledger.reading() as db:
            is_spent = call.budget.is_spent(db, call.budget.attempts(db))
        return HeldCall(
            id=call.id,
            nonce=call.nonce,
            citations=call.citations,
            max_fetches=call.budget.max_fetches,
            exhausted=is_spent,
        )

    def _require_no_need_of_token(
        self, tool_attempt: str | None, purpose: Purpose, url: str
    ) -> None:
        require_call = self._config.proxy.require_call
        if require_call:
            raise _no_token("proxy.require_call is on")
        if purpose is Purpose.MODEL and not self._is_local:  # Anyone could spend the key.
            raise _no_token("the proxy listens beyond loopback")
        is_required = require_call is None and self._tokens_are_in_use()
        if is_required and not self._is_ours(tool_attempt, purpose, url):
            raise _no_token("this ledger has issued tokens, and proxy.require_call is not false")

    def _tokens_are_in_use(self) -> bool:
        if not self._has_seen_tokens:
            with self._ledger.reading() as db:
                if any_token_issued(db):
                    self._has_seen_tokens = True
        return self._has_seen_tokens

    def _is_ours(self, tool_attempt: str | None, purpose: Purpose, url: str) -> bool:
        """Whether the tool has this very fetch under way in our own ledger, under an open call.

        It has then spent that call's budget, and whoever can write to the ledger could issue a
        token anyway. A killed tool's attempt stays open, and `log` shows its id, so that id is a
        pass only for the attempt's own URLs.
        """
        if tool_attempt is None or not _ATTEMPT_ID.fullmatch(tool_attempt):
            return False
        with self._ledger.reading() as db:
            attempt = reading.find(db, tool_attempt, "attempt")
            if attempt is None or attempt.call is None or attempt.facts.get("over_budget"):
                return False
            if "via" in attempt.facts or "sandboxed" in attempt.facts:  # A judge knows its id.
                return False
            if reading.find(db, attempt.id, "outcome") or has_ended(db, attempt.call):
                return False
            if time.time() > attempt.at + DEFAULT_LIFETIME_S:
                return False
            if purpose is Purpose.CONNECT:  # It sends nothing, and each request in it is judged.
                return True
            return any(_is_sent_as(asked, url) for asked in _urls_of(db, attempt))

    def _call_of(self, token: str, policy: Policy) -> CallContext:
        try:
            context = context_of(token, self._ledger, provenance_of(self._config, policy))
        except InputError as error:
            raise ToolRefused(Reason.TOKEN_INVALID, str(error)) from None
        call: CallContext = self._remembered(context)
        return call

    def _for_purpose(self, call: CallContext, purpose: Purpose) -> CallContext:
        if purpose not in (Purpose.MODEL, Purpose.TUNNEL):
            return call  # If it has ended, its budget refuses, and under its own case.
        self._require_open(call)
        if purpose is Purpose.TUNNEL:
            return CallContext(FreeBudget(call.id, 0), any_url=True)
        limits = self._config.limits
        budget = ModelBudget(call.id, limits.max_model_requests, max_tokens=limits.max_model_tokens)
        return CallContext(budget, any_url=True)

    def _require_open(self, call: CallContext) -> None:
        with self._ledger.reading() as db:
            if has_ended(db, call.id):
                raise ToolRefused(Reason.TOKEN_INVALID, "the token's call has ended")


def _urls_of(db: Database, attempt: reading.Stored) -> Iterator[str]:
    """Yield the URL that an attempt began with, and those of its edits and redirects."""
    yield reading.text(db, attempt, "url") or ""
    where = "call = ? AND kind IN ('edit', 'redirect') AND reason IS NULL"
    for note in list(reading.select(db, where, attempt.call)):
        if note.facts.get("attempt") == attempt.id:
            yield reading.text(db, note, "url") or ""


def _is_sent_as(asked: str, sent: str) -> bool:
    """Whether the tool's steps, which may drop a query and change `www.`, would send this."""
    try:
        wanted = parse_url(asked)
        got = parse_url(sent)
    except ToolRefused:
        return False
    if got.host == www_twin(wanted.host):
        got = got._replace(host=wanted.host)
    return got in (wanted, wanted.without_query())


def _no_token(why: str) -> ToolRefused:
    fix = "use http://call:TOKEN@HOST:PORT as the proxy, with a token from `judgefetch call open`"
    return ToolRefused(Reason.TOKEN_REQUIRED, f"{why}; {fix}")
