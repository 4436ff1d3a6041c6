"""The proxy's side of a request: it reads the HTTP, asks the `Gateway`, and words the reply.

It decides nothing about egress. The methods block, so they run on threads.
"""

from dataclasses import replace
from urllib.parse import unquote_to_bytes

from judgefetch._for_proxy import (
    Asked,
    AttemptOutcome,
    Connected,
    Gateway,
    ModelRoute,
    OpenTunnel,
    Served,
    proxy_status,
)
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._messages import PLAIN_TEXT, ClientRequest, ProxyReply
from judgefetch_proxy._models.inference import route_for
from judgefetch_proxy._models.keys import Key
from judgefetch_proxy._models.turn import RoutedTurn
from judgefetch_proxy._monitor import Monitor
from judgefetch_proxy._rules import page_fault, parse_authority, url_of

_GONE = (404, 410)


class Responder:
    def __init__(self, gateway: Gateway) -> None:
        self.gateway = gateway
        self.settings = gateway.config.proxy
        self.monitor = Monitor(lambda: gateway.policy.is_stale)
        self._keys: dict[ModelRoute, Key] = {}

    def read_keys(self) -> None:
        """Read the routes' keys, before any turn. The logger has no turns, so it holds no key."""
        self._keys = {route: Key(route) for route in self.settings.models}

    def fetch(self, request: ClientRequest, origin: Url | None) -> ProxyReply:
        """Answer a request for a page. `origin` is that of its CONNECT, if it came through one."""
        if origin is None and (request.method, request.target) == ("GET", proxy_status.CALL_PAGE):
            return self._describe_call(request)
        asked = request.asking_for(url_of(request, origin), page_fault(request, origin))
        served = self.gateway.page(asked, _find_of(request))
        self.monitor.report(served.outcome)
        if served.outcome.error is None:
            content_type = PLAIN_TEXT if served.content_type is None else served.content_type
            return ProxyReply(served.status, served.body, content_type, served.outcome.proxy_status)
        reply = ProxyReply.of_refusal(served.outcome)
        return replace(reply, status=_status_under_call(served) or reply.status)

    def model_turn(self, request: ClientRequest, origin: Url | None) -> RoutedTurn | None:
        """Begin a turn, if the request is for a model route. This alone cannot block."""
        route = route_for(self.settings.models, request, url_of(request, origin))
        if route is None:
            return None
        return RoutedTurn(self.gateway, self.monitor, route, self._keys[route], request, origin)

    def connect(self, request: ClientRequest) -> Connected | ProxyReply:
        """Answer a CONNECT. Nothing is looked up, unless it is for a tunnel."""
        asked = request.asking_for(f"https://{request.target}")
        try:
            connected = self.gateway.connect(asked, parse_authority(request.target))
        except Exception as error:
            return self._report_refusal(self.gateway.refuse(asked, error))
        if isinstance(connected, AttemptOutcome):
            return self._report_refusal(connected)
        return connected

    def close_tunnel(self, tunnel: OpenTunnel, error: FetchError | None) -> None:
        self.monitor.report(tunnel.end(error))

    def refuse(self, error: Exception, url: str | None, method: str = "") -> ProxyReply:
        """Record something that was turned away before it became a request."""
        return self._report_refusal(self.gateway.refuse(Asked(url, method), error))

    def _describe_call(self, request: ClientRequest) -> ProxyReply:
        try:
            call = self.gateway.describe_call(request.token)
        except FetchError as error:
            asked = request.asking_for(request.target)
            return self._report_refusal(self.gateway.refuse(asked, error))
        return ProxyReply(200, call, "application/json")

    def _report_refusal(self, outcome: AttemptOutcome) -> ProxyReply:
        self.monitor.report(outcome)
        return ProxyReply.of_refusal(outcome)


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
