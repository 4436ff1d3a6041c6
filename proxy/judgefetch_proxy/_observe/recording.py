"""The logger's attempts, in the ledger and in the log. The methods block, so they run on threads.

No header of a request is kept, and of a reply only its Content-Type.
"""

import json

from judgefetch._for_proxy import (
    Asked,
    AttemptOutcome,
    OpenAttempt,
    OutcomeEvidence,
    OutcomeFacts,
    ProxyFacts,
    Purpose,
    without_tokens,
    would_refuse,
    would_tunnel,
)
from judgefetch_allowlist.reasons import FetchError
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._messages import ClientRequest
from judgefetch_proxy._models.inference import head_to_send, route_for
from judgefetch_proxy._rules import fault_of, page_fault, require_one_host, url_of
from judgefetch_proxy._service import Service

_FLAG = "not_enforced"


class Observation:
    """A request that is in the ledger, and what has been seen of it so far."""

    def __init__(
        self, attempt: OpenAttempt[None], asked: Asked, head: ClientRequest | None
    ) -> None:
        self.attempt = attempt
        self.head = head
        reason = asked.facts["would_refuse"]
        self.facts = OutcomeFacts(flags=(_FLAG,), bytes=0, sent_bytes=0, would_refuse=reason)
        self.evidence = OutcomeEvidence()
        # Logs show this URL. As for a real refusal, they get only the host of any other.
        if asked.url and not (reason or asked.facts.get("would_tunnel")):
            self.evidence["final_url"] = asked.url

    @property
    def is_answered(self) -> bool:
        return "status" in self.facts

    def reached(self, address: str) -> None:
        self.facts["address"] = address

    def answered(self, status: int, content_type: str | None) -> None:
        self.facts["status"] = status
        if content_type:
            self.evidence["headers"] = json.dumps([["content-type", content_type]])

    def count_sent(self, chunk: bytes) -> bytes:
        self.facts["sent_bytes"] += len(chunk)
        return chunk

    def count_received(self, chunk: bytes) -> bytes:
        self.facts["bytes"] += len(chunk)
        return chunk


class Recorder:
    def __init__(self, service: Service) -> None:
        self._service = service

    def begin(
        self, url: str, head: ClientRequest, origin: Url | None, handshake_fault: str | None
    ) -> Observation:
        """Record a request, with what enforcing would say of it. Raises `audit_failed`."""
        url = without_tokens(url)
        policy = self._service.policy.current
        facts = self._faults_of(head, origin)
        facts["connect_port"] = origin.port if origin else None
        facts["handshake_fault"] = handshake_fault
        facts["would_refuse"] = would_refuse(url, facts, policy)
        facts["would_tunnel"] = would_tunnel(url, facts, policy)
        return self._begin(Asked(url, head.method, policy, facts=facts), head)

    def end(self, observation: Observation, error: FetchError | None) -> FetchError | None:
        """Record the outcome, and give the error for the client: this one, or `audit_failed`."""
        outcome = observation.attempt.end(error, observation.facts, observation.evidence)
        self._service.monitor.report(outcome, observation.head)
        return outcome.error

    def refuse(self, error: FetchError, url: str | None, method: str) -> FetchError:
        """Record something that was turned away before it became a request."""
        facts = ProxyFacts(observed=True, would_refuse=error.reason)
        try:
            observation = self._begin(Asked(url, method, self._service.policy.current, facts=facts))
        except FetchError:
            return error
        return self.end(observation, error) or error

    def _begin(self, asked: Asked, head: ClientRequest | None = None) -> Observation:
        attempt = self._service.gateway.record(asked)
        if isinstance(attempt, AttemptOutcome):
            self._service.monitor.report(attempt, head)
            assert attempt.error is not None
            raise attempt.error
        return Observation(attempt, asked, head)

    def _faults_of(self, head: ClientRequest, origin: Url | None) -> ProxyFacts:
        """Make the enforcing proxy's checks of a request's token and head."""
        url = url_of(head, origin)
        route = route_for(self._service.config.proxy.models, head, url)
        caller = self._service.caller(head, Purpose.MODEL if route else Purpose.PAGE, url)
        facts = ProxyFacts(
            observed=True,
            token_fault=_reason(caller.fault),
            request_fault=_reason(page_fault(head, origin)),
        )
        if route:
            host_fault = fault_of(lambda: require_one_host(head, url, origin))
            head_fault = fault_of(lambda: head_to_send(route, head, url))
            facts["model_fault"] = _reason(host_fault or head_fault)
        return facts


def _reason(fault: FetchError | None) -> str | None:
    return fault.reason if fault else None
