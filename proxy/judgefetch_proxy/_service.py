"""What the proxy does for a request: it finds its call and its kind, and hands it to the pipeline.

The methods block, so they run on threads.
"""

import json
import socket
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from judgefetch._base.config import Config
from judgefetch._base.model_routes import ModelRoute, is_plain
from judgefetch._egress.proxy_status import CALL_PAGE
from judgefetch._egress.steps import Purpose, admit
from judgefetch._ledger.attempt import Attempt, internal_error, recorded_attempt
from judgefetch_allowlist.reasons import FetchError, Reason
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._callers import Callers
from judgefetch_proxy._gateway import Gateway, refusal
from judgefetch_proxy._messages import Reply, Request
from judgefetch_proxy._models.inference import head_to_send, route_for
from judgefetch_proxy._models.keys import Key
from judgefetch_proxy._models.turn import ModelTurn
from judgefetch_proxy._pages import fetch_page
from judgefetch_proxy._rules import fault_of, parse_authority, require_one_host, url_of


@dataclass
class Tunnel:
    """An open connection to a tunnel host. Its attempt lasts until `close`."""

    sock: socket.socket
    attempt: Attempt
    _ending: ExitStack = field(repr=False)
    sent: int = 0
    received: int = 0

    def close(self, error: FetchError | None = None) -> None:
        self.attempt.facts |= {"bytes": self.received, "sent_bytes": self.sent}
        with suppress(FetchError), self._ending:
            if error:
                raise error


class Connected(NamedTuple):
    """A CONNECT that has been accepted."""

    origin: Url
    tunnel: Tunnel | None = None
    is_plain: bool = False
    """It leads to a model route with no TLS. Node sends a CONNECT even for those."""


class Service:
    def __init__(self, config: Config) -> None:
        self.config = config
        self._keys: dict[ModelRoute, Key] = {}
        self._gateway = Gateway(config)
        self._callers = Callers(self._gateway)
        self.monitor, self.policy = self._gateway.monitor, self._gateway.policy
        self.ledger = self._gateway.ledger

    def read_keys(self) -> None:
        """Call it before any model's turn. The logger has no turns, so it never holds a key."""
        self._keys = {route: Key(route) for route in self.config.proxy.models}

    def fetch(self, request: Request, origin: Url | None) -> Reply:
        try:
            if origin is None and (request.method, request.target) == ("GET", CALL_PAGE):
                described = self._callers.describe(request.token).model_dump()
                return Reply(200, json.dumps(described).encode(), "application/json")
            call = self._callers.for_page(request.token)
        except FetchError as error:
            return self.refuse(error, url_of(request, origin), request.method, request)
        return fetch_page(self._gateway, request, origin, call)

    def model_turn(self, request: Request, origin: Url | None) -> ModelTurn | None:
        """None unless the request is for a model route. It cannot block."""
        route = route_for(self.config.proxy.models, request, url_of(request, origin))
        if route is None:
            return None
        return ModelTurn(self._gateway, self._callers, route, self._keys[route], request, origin)

    def faults_of(self, request: Request, origin: Url | None) -> dict[str, Reason | None]:
        """For the logger: what we would say of a request's token and, on a route, of its head."""
        url = url_of(request, origin)
        route = route_for(self.config.proxy.models, request, url)
        if route is None:
            return {"token_fault": fault_of(lambda: self._callers.for_page(request.token))}
        return {
            "token_fault": fault_of(lambda: self._callers.for_model(request.token)),
            "model_fault": fault_of(lambda: require_one_host(request, url, origin))
            or fault_of(lambda: head_to_send(route, request, url)),
        }

    def connect(self, request: Request) -> Connected | Reply:
        """It looks nothing up, unless the CONNECT is for a tunnel."""
        try:
            return self._connect(request)
        except Exception as error:
            refused = error if isinstance(error, FetchError) else internal_error(error)
            return self.refuse(refused, f"https://{request.target}", "CONNECT", request)

    def refuse(
        self,
        error: FetchError,
        url: str | None = None,
        method: str = "",
        request: Request | None = None,
    ) -> Reply:
        """Record something that was turned away before it became a request."""
        asked = self._gateway.request(url, method)
        try:
            with (
                self._gateway.reported(asked, request),
                recorded_attempt(
                    self._gateway.ledger, asked.url, facts=asked.facts
                ) as asked.attempt,
            ):
                raise error
        except FetchError as recorded:
            return refusal(recorded, asked)

    def close(self) -> None:
        self._gateway.close()

    def _connect(self, request: Request) -> Connected | Reply:
        call = self._callers.for_page(request.token)
        origin, policy = parse_authority(request.target), self.policy.current
        if not request.is_from_tool:
            # A route comes first, or a tunnel to its host would get round it.
            if route := next((each for each in policy.models if each.origin == origin), None):
                return Connected(origin, is_plain=is_plain(route.url))
            if origin.host in policy.tunnel_hosts.hosts:
                return self._open_tunnel(request, origin)
        # Under a call, every refusal must spend the budget and be recorded with its whole URL.
        if call is None:
            admit(str(origin), policy, purpose=Purpose.CONNECT)
        return Connected(origin)

    def _open_tunnel(self, request: Request, origin: Url) -> Connected | Reply:
        asked = self._gateway.request(str(origin), "CONNECT", tunnel=True)
        asked.call = self._callers.for_tunnel(request.token)
        try:
            with ExitStack() as stack:
                stack.enter_context(self._gateway.reported(asked, request))
                sock, attempt = stack.enter_context(self._gateway.pipeline.tunnel(asked))
                return Connected(origin, Tunnel(sock, attempt, stack.pop_all()))
        except FetchError as error:
            return refusal(error, asked)
