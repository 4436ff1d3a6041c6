"""Whose request it is: from a client's token to its grading call."""

from functools import lru_cache
from ipaddress import ip_address

from judgefetch._base.config import split_endpoint
from judgefetch._call.joined import HeldCall
from judgefetch._call.token_records import context_of
from judgefetch._egress.context import CallContext
from judgefetch._ledger.budget import has_ended
from judgefetch._ledger.free_attempts import FreeBudget
from judgefetch._sources.live import provenance_of
from judgefetch_allowlist.reasons import InputError, Reason, ToolRefused
from judgefetch_proxy._gateway import Gateway

_MAX_REMEMBERED = 128


class Callers:
    """A token is read from the ledger for each request, even on a connection that stays open."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        settings = gateway.config.proxy
        self._is_required = settings.require_call
        self._is_local = ip_address(split_endpoint(settings.listen)[0]).is_loopback
        # An equal context from earlier has already indexed its protected text.
        self._remembered = lru_cache(_MAX_REMEMBERED)(lambda context: context)

    def for_page(self, token: str | None) -> CallContext | None:
        """A call that has ended is still given: its budget refuses, and under its own case."""
        if token is None and self._is_required:
            raise _no_token("proxy.require_call is on")
        return None if token is None else self._call(token)

    def for_tunnel(self, token: str | None) -> CallContext | None:
        """The call, which must be open, with nothing left of it but the place to record under."""
        if (call := self.for_page(token)) is None:
            return None
        with self._gateway.ledger.reading() as db:
            if has_ended(db, call.id):
                raise ToolRefused(Reason.TOKEN_INVALID, "the token's call has ended")
        return CallContext(FreeBudget(call.id, 0), any_url=True)

    def for_model(self, token: str | None) -> CallContext | None:
        if token is None and not self._is_local:  # Anyone on the network could spend the key.
            raise _no_token("the proxy listens beyond loopback")
        return self.for_tunnel(token)

    def describe(self, token: str | None) -> HeldCall:
        if token is None:
            raise _no_token("only a token names a call")
        call = self._call(token)
        with self._gateway.ledger.reading() as db:
            is_spent = call.budget.is_spent(db, call.budget.attempts(db))
        return HeldCall(
            id=call.id,
            nonce=call.nonce,
            citations=call.citations,
            max_fetches=call.budget.max_fetches,
            exhausted=is_spent,
        )

    def _call(self, token: str) -> CallContext:
        gateway = self._gateway
        provenance = provenance_of(gateway.config, gateway.policy.current)
        try:
            call: CallContext = self._remembered(context_of(token, gateway.ledger, provenance))
        except InputError as error:
            raise ToolRefused(Reason.TOKEN_INVALID, str(error)) from None
        return call


def _no_token(why: str) -> ToolRefused:
    fix = "use http://call:TOKEN@HOST:PORT as the proxy, with a token from `judgefetch call open`"
    return ToolRefused(Reason.TOKEN_REQUIRED, f"{why}; {fix}")
