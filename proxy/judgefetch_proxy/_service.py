"""What the proxy does for a request: it finds its caller and its kind, and hands it to the gateway.

The methods block, so they run on threads.
"""

import json
import socket
from dataclasses import dataclass, replace
from typing import NamedTuple
from urllib.parse import unquote_to_bytes

from judgefetch._for_proxy import (
    Asked,
    AttemptOutcome,
    Caller,
    ClientFindings,
    Config,
    Gateway,
    ModelRoute,
    OpenAttempt,
    OutcomeFacts,
    ProxyFacts,
    Purpose,
    Served,
    admit_connect,
    is_plain_route,
    proxy_status,
    purpose_of_connect,
)
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._messages import ClientRequest, ProxyReply
from judgefetch_proxy._models.inference import route_for
from judgefetch_proxy._models.keys import Key
from judgefetch_proxy._models.turn import RoutedTurn
from judgefetch_proxy._monitor import Monitor
from judgefetch_proxy._reloading import LivePolicy
from judgefetch_proxy._rules import page_fault, parse_authority, url_of

_GONE = (404, 410)


@dataclass(eq=False)
class Tunnel:
    """An open connection to a tunnel host."""

    attempt: OpenAttempt[socket.socket]
    request: ClientRequest
    """The CONNECT that opened it."""
    sent: int = 0
    received: int = 0


class Connected(NamedTuple):
    """A CONNECT that has been accepted."""

    origin: Url
    tunnel: Tunnel | None = None
    is_plain: bool = False
    """It leads to a model route with no TLS."""


class Service:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.monitor = Monitor()
        self.policy = LivePolicy(config, self.monitor)
        self.gateway = Gateway(config, self.policy.current)
        self._keys: dict[ModelRoute, Key] = {}

    def read_keys(self) -> None:
        """Call it before any model's turn. The logger has no turns, so it never holds a key."""
        self._keys = {route: Key(route) for route in self.config.proxy.models}

    def caller(self, request: ClientRequest, purpose: Purpose, url: str = "") -> Caller:
        return self.gateway.callers.identify(request.credentials, purpose, self.policy.current, url)

    def fetch(self, request: ClientRequest, origin: Url | None) -> ProxyReply:
        """Answer a request for a page. `origin` is that of its CONNECT, if it came through one."""
        if origin is None and (request.method, request.target) == ("GET", proxy_status.CALL_PAGE):
            return self._describe_call(request)
        url = url_of(request, origin)
        caller = self.caller(request, Purpose.PAGE, url)
        client = ClientFindings(
            token_fault=caller.fault,
            request_fault=page_fault(request, origin),
            is_tool=request.is_from_tool,
        )
        asked = Asked(url, request.method, self.policy.current, caller.call, client)
        served = self.gateway.page(asked, _find_of(request))
        self.monitor.report(served.outcome, request)
        if served.outcome.error is None:
            status = served.outcome.proxy_status
            return ProxyReply(served.status, served.body, served.content_type, status)
        reply = ProxyReply.of_refusal(served.outcome)
        return replace(reply, status=_status_under_call(served) or reply.status)

    def model_turn(self, request: ClientRequest, origin: Url | None) -> RoutedTurn | None:
        """Begin a turn, if the request is for a model route. This alone cannot block."""
        route = route_for(self.config.proxy.models, request, url_of(request, origin))
        if route is None:
            return None
        key = self._keys[route]
        policy = self.policy.current
        return RoutedTurn(self.gateway, self.monitor, policy, route, key, request, origin)

    def connect(self, request: ClientRequest) -> Connected | ProxyReply:
        """Answer a CONNECT. Nothing is looked up, unless it is for a tunnel."""
        try:
            return self._connect(request)
        except Exception as error:
            return self.refuse(error, f"https://{request.target}", "CONNECT", request)

    def tunnel_fault(self, tunnel: Tunnel) -> FetchError | None:
        """Say why an open tunnel's client could no longer open it, if that is so."""
        return self.caller(tunnel.request, Purpose.TUNNEL).fault

    def close_tunnel(self, tunnel: Tunnel, error: FetchError | None) -> None:
        facts = OutcomeFacts(bytes=tunnel.received, sent_bytes=tunnel.sent)
        self.monitor.report(tunnel.attempt.end(error, facts), tunnel.request)

    def refuse(
        self,
        error: Exception,
        url: str | None = None,
        method: str = "",
        request: ClientRequest | None = None,
    ) -> ProxyReply:
        """Record something that was turned away before it became a request."""
        outcome = self.gateway.refuse(Asked(url, method, self.policy.current), error)
        self.monitor.report(outcome, request)
        return ProxyReply.of_refusal(outcome)

    def close(self) -> None:
        self.gateway.close()

    def _describe_call(self, request: ClientRequest) -> ProxyReply:
        try:
            call = self.gateway.callers.describe(request.token, self.policy.current)
        except FetchError as error:
            return self.refuse(error, request.target, request.method, request)
        return ProxyReply(200, json.dumps(call.model_dump()).encode(), "application/json")

    def _connect(self, request: ClientRequest) -> Connected | ProxyReply:
        policy = self.policy.current
        origin = parse_authority(request.target)
        client = ClientFindings(is_tool=request.is_from_tool)
        if purpose_of_connect(origin, client, policy) is Purpose.TUNNEL:
            return self._open_tunnel(request, origin)
        caller = self.caller(request, Purpose.CONNECT)
        admit_connect(origin, replace(client, token_fault=caller.fault), policy, caller.call)
        return Connected(origin, is_plain=is_plain_route(origin, client, policy))

    def _open_tunnel(self, request: ClientRequest, origin: Url) -> Connected | ProxyReply:
        caller = self.caller(request, Purpose.TUNNEL)
        client = ClientFindings(token_fault=caller.fault, connect=origin)
        facts = ProxyFacts(tunnel=True)
        asked = Asked(str(origin), "CONNECT", self.policy.current, caller.call, client, facts)
        opened = self.gateway.open_tunnel(asked)
        if isinstance(opened, AttemptOutcome):
            self.monitor.report(opened, request)
            return ProxyReply.of_refusal(opened)
        return Connected(origin, Tunnel(opened, request))


def _find_of(request: ClientRequest) -> str:
    header = request.headers.get(proxy_status.FIND_HEADER, "").encode(errors="surrogateescape")
    return unquote_to_bytes(header).decode(errors="replace")


def _status_under_call(served: Served) -> int | None:
    """Give the status of a refusal that a call's client must not take for a failure of ours."""
    error = served.outcome.error
    if error is None or served.outcome.call_id is None:
        return None
    # A 404 for a URL that lost its query is no evidence that the cited page is gone.
    if error.reason == Reason.HTTP_ERROR and error.status in _GONE and not error.flags:
        return error.status
    # Clients take a 403 for robots.txt as a ban on the whole site, and a 404 as no rules.
    is_refused = isinstance(error, ToolRefused) and error.reason != Reason.BUDGET_EXHAUSTED
    if served.is_robots and is_refused:
        return 404
    return None
