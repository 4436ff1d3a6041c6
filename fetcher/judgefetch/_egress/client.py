"""The order of the proxy's checks, around the steps that judge a URL.

    1. the client's token           4. the request's method and headers
    2. its CONNECT, if it sent one  5. the steps, for the request's URL
    3. the TLS handshake after it

The enforcing proxy, the egress logger and `ledger what-if` all go through these functions. The
first two take their `ClientFindings` from a connection, and the last from the ledger.
"""

from dataclasses import dataclass

from judgefetch._base.model_routes import is_plain
from judgefetch._egress.context import CallContext
from judgefetch._egress.policy import Policy
from judgefetch._egress.steps import Purpose, Target, admit
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url


@dataclass(frozen=True, slots=True)
class ClientFindings:
    """What the proxy found of whoever asks. The tool's own requests have none of it."""

    token_fault: FetchError | None = None
    connect: Url | None = None
    """Where its CONNECT leads, unless that has been judged already."""
    handshake_fault: FetchError | None = None
    request_fault: FetchError | None = None
    is_tool: bool = False
    """It says that it is judgefetch's tool, which is given only pages."""


def admit_request(
    url: str | None,
    client: ClientFindings,
    policy: Policy,
    call: CallContext | None,
    purpose: Purpose,
) -> Target:
    """Raise the first refusal, in the order above. `url` is None if there was no usable one."""
    if client.connect is None:
        _refuse_for(client.token_fault)
    else:
        admit_connect(client.connect, client, policy, call)
        if not is_plain_route(client.connect, client, policy):
            _refuse_for(client.handshake_fault)
        if purpose_of_connect(client.connect, client, policy) is Purpose.TUNNEL:
            return admit(str(client.connect), policy, purpose=Purpose.TUNNEL)
    _refuse_for(client.request_fault)
    if url is None:
        raise invalid_arguments()
    return admit(url, policy, call, purpose)


def admit_connect(
    origin: Url, client: ClientFindings, policy: Policy, call: CallContext | None
) -> None:
    """Make the first two checks, which are all that can be made of a CONNECT."""
    _refuse_for(client.token_fault)
    purpose = purpose_of_connect(origin, client, policy)
    # Under a call, every refusal of a page must spend the budget, and be recorded with its URL.
    if purpose is Purpose.TUNNEL or (purpose is Purpose.CONNECT and call is None):
        admit(str(origin), policy, purpose=purpose)


def purpose_of_connect(origin: Url, client: ClientFindings, policy: Policy) -> Purpose:
    """Say whether a CONNECT leads to a model route, to a tunnel, or to pages."""
    if client.is_tool:
        return Purpose.CONNECT
    # A route comes first, or a tunnel to its host would get round it.
    if any(route.origin == origin for route in policy.models):
        return Purpose.MODEL
    if origin.host in policy.tunnel_hosts.hosts:
        return Purpose.TUNNEL
    return Purpose.CONNECT


def is_plain_route(origin: Url, client: ClientFindings, policy: Policy) -> bool:
    """Whether a CONNECT leads to a model route with no TLS. Node sends one even for those."""
    routes = [route for route in policy.models if route.origin == origin]
    return bool(routes) and is_plain(routes[0].url) and not client.is_tool


def invalid_arguments() -> ToolRefused:
    hint = "give a string `url` and, if any, a `find` of at most 2,000 characters"
    return ToolRefused(Reason.INVALID_ARGUMENTS, hint)


def _refuse_for(fault: FetchError | None) -> None:
    if fault is not None:
        raise fault
