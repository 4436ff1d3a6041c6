"""What an enforcing proxy would say to a request that `proxy --observe` saw. It decides nothing.

The logger asks as each request arrives, and `ledger what-if` asks again under another policy.
"""

from judgefetch._egress.client import ClientFindings, admit_request, purpose_of_connect
from judgefetch._egress.policy import Policy
from judgefetch._egress.steps import Purpose, admission
from judgefetch._ledger.facts import ProxyFacts
from judgefetch_allowlist.reasons import FetchError, Reason, error_for
from judgefetch_allowlist.rules.urls import Url, host_of


def would_refuse(url: str, facts: ProxyFacts, policy: Policy) -> Reason | None:
    """Give the first reason. What the facts say of the client holds under any policy."""
    is_for_model = _is_for_model(url, facts, policy)
    request_fault = facts.get("model_fault") if is_for_model else facts.get("request_fault")
    client = ClientFindings(
        token_fault=_error(facts.get("token_fault")),
        connect=_connect(url, facts),
        handshake_fault=_error(facts.get("handshake_fault")),
        request_fault=_error(request_fault),
    )
    try:
        admit_request(url, client, policy, None, Purpose.MODEL if is_for_model else Purpose.PAGE)
    except FetchError as refusal:
        return refusal.reason
    return None


def would_tunnel(url: str, facts: ProxyFacts, policy: Policy) -> bool:
    origin = _connect(url, facts)
    return (
        origin is not None
        and purpose_of_connect(origin, ClientFindings(), policy) is Purpose.TUNNEL
    )


def _is_for_model(url: str, facts: ProxyFacts, policy: Policy) -> bool:
    if isinstance(admission(url, policy, purpose=Purpose.MODEL), Reason):
        return False
    # A route's host may have pages too, and only they can be read with GET.
    return "model_fault" in facts or facts.get("request_fault") == Reason.METHOD_NOT_ALLOWED


def _connect(url: str, facts: ProxyFacts) -> Url | None:
    host = host_of(url)
    port = facts.get("connect_port")
    return Url(host, port, "/", "") if host and port else None


def _error(reason: str | None) -> FetchError | None:
    return error_for(reason) if reason else None
