"""What an enforcing proxy would say to a request that `proxy --observe` saw. It decides nothing.

The logger asks as each request arrives, and `ledger what-if` asks again under another policy.
"""

from collections.abc import Mapping
from typing import Any

from judgefetch._egress.policy import Policy
from judgefetch._egress.steps import Purpose, admission, admit
from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url, host_of, parse_url


def would_refuse(url: str, facts: Mapping[str, Any], policy: Policy) -> Reason | None:
    """The first reason, in the order in which the proxy meets them.

    These of the attempt's facts hold what the proxy's checks said of the client. They stay as
    they are under another policy:

        connect_port      the port of the CONNECT that the request came through, if any
        token_fault       what the checks said of its token, or of its having none
        handshake_fault   of what followed that CONNECT
        request_fault     of the request's method and headers, as a request for a page
        model_fault       of the same, if it was for a model route. Its body is not read
    """
    if fault := facts.get("token_fault"):
        return Reason(fault)
    try:
        port = facts.get("connect_port")
        if _is_on_route(url, policy):
            # A route's host may have pages too, and only they can be read with GET.
            if "model_fault" in facts or facts.get("request_fault") == Reason.METHOD_NOT_ALLOWED:
                fault = facts.get("model_fault")
                return Reason(fault) if fault else None
        elif port:
            origin = Url(parse_url(url).host, port, "/", "")
            is_tunnel = would_tunnel(url, facts, policy)
            admit(str(origin), policy, purpose=Purpose.TUNNEL if is_tunnel else Purpose.CONNECT)
            if fault := facts.get("handshake_fault"):
                return Reason(fault)
            if is_tunnel:
                return None
        if fault := facts.get("request_fault"):
            return Reason(fault)
        admit(url, policy)
    except ToolRefused as refusal:
        return refusal.reason
    return None


def would_tunnel(url: str, facts: Mapping[str, Any], policy: Policy) -> bool:
    is_listed = host_of(url) in policy.tunnel_hosts.hosts
    return bool(facts.get("connect_port")) and is_listed and not _is_on_route(url, policy)


def _is_on_route(url: str, policy: Policy) -> bool:
    return not isinstance(admission(url, policy, purpose=Purpose.MODEL), Reason)
