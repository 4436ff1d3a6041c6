"""Tokens: a harness opens a call, and an MCP server in another process takes it up."""

import hmac
from dataclasses import replace
from functools import cache, lru_cache

from judgefetch._base.config import Config
from judgefetch._call.call import Call
from judgefetch._call.joined import JoinedSource
from judgefetch._call.runtime import Runtime
from judgefetch._call.token_records import context_of
from judgefetch._egress.pipeline import Pipeline
from judgefetch._egress.policy import load_policy
from judgefetch._egress.proxy_status import call_token
from judgefetch._ledger.writer import Ledger
from judgefetch._sources.base import NewCall
from judgefetch._sources.live import LiveSource

CALL_TOKEN_VARIABLE = "JUDGEFETCH_CALL_TOKEN"
_MAX_RESUMED = 128


def harness_runtime(config: Config, ledger: Ledger) -> Runtime:
    """Make a runtime for calls that another process fetches for, so `open_web` needs no sidecar."""
    policy = load_policy(config)
    return Runtime(config, ledger, LiveSource(config, policy, Pipeline(config, policy, ledger)))


class ResumedCalls:
    """The server's side. A token that cannot be honoured in full raises `InputError`."""

    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        # Indexing the protected text is the one costly part. An evicted call loses nothing else.
        self._pages = lru_cache(_MAX_RESUMED)(lambda call: runtime.source.open(call, NewCall("")))
        self._sidecars_call = cache(self._join)

    def resume(self, token: str) -> Call:
        runtime = self._runtime
        sidecars = call_token(runtime.config.network.sidecar)
        if sidecars and token.isascii() and hmac.compare_digest(token.encode(), sidecars.encode()):
            return self._sidecars_call()
        context = context_of(token, runtime.ledger, runtime.source.provenance)
        limit = runtime.config.limits.max_text_bytes
        if limit < context.max_text_bytes:  # Each attempt says so, for a replay.
            facts = {"max_text_bytes": limit}
            context = replace(context, max_text_bytes=limit, attempt_facts=facts)
        return Call(runtime.config, runtime.ledger, self._pages(context))

    def _join(self) -> Call:
        """Open a call within the sidecar's, whose token is in a ledger that a sandbox hides."""
        source = self._runtime.source
        assert isinstance(source, JoinedSource)
        held = source.held
        new = NewCall("", held.citations, max_fetches=held.max_fetches)
        call = self._runtime.open_call(new)
        call.try_opening()
        return call
