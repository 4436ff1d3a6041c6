"""What an enforcing proxy would say to a request that `proxy --observe` saw. It decides nothing.

The logger asks as each request arrives, and `ledger what-if` asks again under another policy.
"""

from collections.abc import Mapping
from typing import Any

from judgefetch._egress.policy import Policy
from judgefetch._egress.steps import Purpose, admission, admit
from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url, parse_url


def would_refuse(url: str, facts: Mapping[str, Any], policy: Policy) -> Reason | None:
    """The first reason, in the order in which the proxy meets them.

    These of the attempt's facts hold what the client did, which no policy changes:

        connect_port      the port of the CONNECT that the request came through, if any
        handshake_fault   what the proxy's checks say of what followed that CONNECT
        request_fault     what they say of the request's method and headers
    """
    try:
        if is_model_route(url, policy):  # Its body is not kept, so nothing more can be said.
            return None
        if port := facts.get("connect_port"):
            origin = Url(parse_url(url).host, port, "/", "")
            is_tunnel = would_tunnel(origin.host, facts, policy)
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


def is_model_route(url: str, policy: Policy) -> bool:
    return not isinstance(admission(url, policy, purpose=Purpose.MODEL), Reason)


def would_tunnel(host: str | None, facts: Mapping[str, Any], policy: Policy) -> bool:
    return bool(facts.get("connect_port")) and host in policy.tunnel_hosts.hosts
