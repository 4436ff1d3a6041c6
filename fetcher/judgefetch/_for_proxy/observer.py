"""The library's side of `proxy --observe`: it records each request and dials, and enforces no list.

No header of a request is kept, and of a reply only its Content-Type. The methods block.
"""

import json
from collections.abc import Iterable
from dataclasses import replace

from judgefetch._analysis.would_refuse import would_refuse, would_tunnel
from judgefetch._call.token_records import without_tokens
from judgefetch._egress.observing import ObservingDialler
from judgefetch._for_proxy.gateway import Gateway
from judgefetch._for_proxy.outcomes import AttemptOutcome
from judgefetch._for_proxy.requests import Asked, ProxyRequest
from judgefetch._ledger.attempt import Attempt
from judgefetch._ledger.facts import OutcomeEvidence, OutcomeFacts, ProxyFacts
from judgefetch._ledger.step_result import StepResult
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url

_FLAG = "not_enforced"


class Observation:
    """A request that is in the ledger, and what has been seen of it so far."""

    def __init__(self, request: ProxyRequest, attempt: Attempt) -> None:
        self._request = request
        self._attempt = attempt
        reason = request.facts["would_refuse"]
        self._facts = OutcomeFacts(flags=(_FLAG,), bytes=0, sent_bytes=0, would_refuse=reason)
        self._evidence = OutcomeEvidence()
        # Logs show this URL. As for a real refusal, they get only the host of any other.
        if request.url and not (reason or request.facts.get("would_tunnel")):
            self._evidence["final_url"] = request.url

    @property
    def is_answered(self) -> bool:
        return "status" in self._facts

    def reached(self, address: str) -> None:
        self._facts["address"] = address

    def answered(self, status: int, content_type: str | None) -> None:
        self._facts["status"] = status
        if content_type:
            self._evidence["headers"] = json.dumps([["content-type", content_type]])

    def count_sent(self, chunk: bytes) -> bytes:
        self._facts["sent_bytes"] += len(chunk)
        return chunk

    def count_received(self, chunk: bytes) -> bytes:
        self._facts["bytes"] += len(chunk)
        return chunk

    def end(self, error: FetchError | None) -> AttemptOutcome:
        """Record the outcome, or else give `audit_failed`."""
        seen: StepResult[None] = StepResult(error, self._facts, self._evidence)
        return AttemptOutcome(self._request, self._attempt.finish(seen))


class Observer:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.dialler = ObservingDialler(gateway.config, gateway.policy.current)

    def begin(
        self,
        asked: Asked,
        url: str,
        origin: Url | None,
        handshake_fault: Reason | None,
        *,
        is_for_model: bool,
        model_fault: FetchError | None,
    ) -> Observation | AttemptOutcome:
        """Record a request, with what enforcing would say of it.

        `asked` is as the enforcing proxy would read it, and `url` is where it really goes.
        """
        url = without_tokens(url)
        policy = self._gateway.policy.current
        facts = ProxyFacts(
            observed=True,
            token_fault=_reason(self._gateway.token_fault(asked, is_for_model=is_for_model)),
            request_fault=_reason(asked.request_fault),
        )
        if is_for_model:
            facts["model_fault"] = _reason(model_fault)
        facts["connect_port"] = origin.port if origin else None
        facts["handshake_fault"] = handshake_fault
        facts["would_refuse"] = would_refuse(url, facts, policy)
        facts["would_tunnel"] = would_tunnel(url, facts, policy)
        return self._begin(ProxyRequest(replace(asked, url=url), policy, facts=facts))

    def begin_refused(self, asked: Asked, reason: Reason) -> Observation | AttemptOutcome:
        """Record something that was turned away before it became a request."""
        facts = ProxyFacts(observed=True, would_refuse=reason)
        return self._begin(ProxyRequest(asked, self._gateway.policy.current, facts=facts))

    def require_no_token(self, urls: Iterable[str]) -> None:
        """Refuse to forward a URL that holds a token, since whoever saw it could spend the call."""
        for url in urls:
            if without_tokens(url) != url:
                raise ToolRefused(Reason.CONTEXT_LEAK, "the URL holds a call's token")

    def _begin(self, request: ProxyRequest) -> Observation | AttemptOutcome:
        attempt = self._gateway.unjudged_attempt(request)
        begun = attempt.begin(request.facts)
        if isinstance(begun.value, Exception):
            return AttemptOutcome(request, attempt.finish(begun))
        return Observation(request, attempt)


def _reason(fault: FetchError | None) -> str | None:
    return fault.reason if fault else None
