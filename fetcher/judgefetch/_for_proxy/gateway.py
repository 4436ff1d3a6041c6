"""The library's side of the proxy. It knows no HTTP: it is told what a client asked, and acts.

For each request it finds the call, runs the pipeline, and returns how the attempt ended. The
methods block, so the proxy runs them on threads.
"""

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._call.call import Call
from judgefetch._call.credentials import without_credentials
from judgefetch._call.token_records import without_tokens
from judgefetch._call.tool import request_for
from judgefetch._egress.client import (
    ClientFindings,
    admit_connect,
    is_plain_route,
    purpose_of_connect,
)
from judgefetch._egress.context import CallContext
from judgefetch._egress.pipeline import EgressRequest, Pipeline
from judgefetch._egress.steps import Purpose
from judgefetch._for_proxy import robots
from judgefetch._for_proxy.callers import CallFinder
from judgefetch._for_proxy.live_policy import LivePolicy
from judgefetch._for_proxy.open_attempts import OpenModel, OpenTunnel
from judgefetch._for_proxy.outcomes import AttemptOutcome
from judgefetch._for_proxy.requests import Asked, ProxyRequest
from judgefetch._ledger.attempt import Attempt
from judgefetch._ledger.facts import ProxyFacts
from judgefetch._ledger.step_result import StepResult
from judgefetch._ledger.writer import Ledger
from judgefetch._sources.live import LivePages, read_document
from judgefetch_allowlist.reasons import FetchError
from judgefetch_allowlist.rules.urls import Url


class Served(NamedTuple):
    """The outcome of a request for a page, with the page if there was no error."""

    outcome: AttemptOutcome
    body: bytes = b""
    content_type: str | None = None
    """None for our own plain text."""
    status: int = 200
    is_robots: bool = False
    """It was the free robots.txt of a cited host."""


class Connected(NamedTuple):
    """A CONNECT that has been accepted."""

    origin: Url
    tunnel: OpenTunnel | None = None
    is_plain: bool = False
    """It leads to a model route with no TLS."""


class Gateway:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.policy = LivePolicy(config)
        self._ledger = Ledger(config.ledger)
        self._pipeline = Pipeline(config, self.policy.current, self._ledger)
        self._calls = CallFinder(config, self._ledger)

    def page(self, asked: Asked, find: str) -> Served:
        """Fetch a page. With no call it is given as it came, and under one as fenced text."""
        request = self._identify(asked, Purpose.PAGE)
        call = request.call
        if call is None or asked.request_fault:
            return self._as_it_came(request)
        if asked.is_tool:
            return self._fenced(request, call, find)
        if robots_url := robots.free_robots_url(asked.url or "", request.policy, call):
            return self._robots(request, call, robots_url)
        if self.config.proxy.fence:
            return self._fenced(request, call, find)
        return self._as_it_came(request)

    def connect(self, asked: Asked, origin: Url) -> Connected | AttemptOutcome:
        """Judge a CONNECT. Only a tunnel is dialled and recorded: any other refusal is raised."""
        policy = self.policy.current
        client = ClientFindings(is_tool=asked.is_tool)
        if purpose_of_connect(origin, client, policy) is Purpose.TUNNEL:
            return self._open_tunnel(asked, origin)
        caller = self._calls.identify(asked, Purpose.CONNECT, policy)
        admit_connect(origin, replace(client, token_fault=caller.fault), policy, caller.call)
        return Connected(origin, is_plain=is_plain_route(origin, client, policy))

    def open_model(
        self,
        asked: Asked,
        without_key: Callable[[str], str],
        body: dict[str, Any] | None = None,
        reserved_tokens: int = 0,
    ) -> OpenModel | AttemptOutcome:
        """Record a request to a model, and dial its route. A request with a fault has no `body`."""
        facts = ProxyFacts(model=True)
        evidence = {}
        if body is not None:
            facts["reserved_tokens"] = reserved_tokens
            (recorded,) = without_credentials(body)
            evidence["request"] = without_tokens(without_key(recorded))
        request = self._identify(asked, Purpose.MODEL, facts, evidence)
        dialled = self._pipeline.model(self._for_pipeline(request))
        server = dialled.result.value
        if isinstance(server, Exception):
            return AttemptOutcome(request, dialled.attempt.finish(dialled.result))
        return OpenModel(request, dialled, server, self._ledger, without_key)

    def token_fault(self, asked: Asked, *, is_for_model: bool) -> FetchError | None:
        """Say why the client's token, or its lack of one, would be refused. It records nothing."""
        purpose = Purpose.MODEL if is_for_model else Purpose.PAGE
        return self._calls.identify(asked, purpose, self.policy.current).fault

    def tunnel_fault(self, tunnel: OpenTunnel) -> FetchError | None:
        """Say why an open tunnel's client could no longer open it, if that is so."""
        asked = Asked(None, "CONNECT", tunnel.token)
        return self._calls.identify(asked, Purpose.TUNNEL, self.policy.current).fault

    def describe_call(self, token: str | None) -> bytes:
        """Tell a token's holder of its call, in JSON. Raises `ToolRefused`."""
        call = self._calls.describe(token, self.policy.current)
        return json.dumps(call.model_dump()).encode()

    def refuse(self, asked: Asked, error: Exception) -> AttemptOutcome:
        """Record something that was turned away before it became a request."""
        request = ProxyRequest(asked, self.policy.current)
        attempt = self.unjudged_attempt(request)
        refusal: StepResult[None] = StepResult(error)
        ended = attempt.finish(attempt.begin(request.facts).then(lambda _: refusal))
        return AttemptOutcome(request, ended)

    def unjudged_attempt(self, request: ProxyRequest) -> Attempt:
        """Make an attempt that the pipeline does not see, and so cannot send."""
        return Attempt(self._ledger, request.url)

    def close(self) -> None:
        self._pipeline.close()
        self._ledger.close()

    def _identify(
        self,
        asked: Asked,
        purpose: Purpose,
        facts: ProxyFacts | None = None,
        evidence: dict[str, str] | None = None,
        connect: Url | None = None,
    ) -> ProxyRequest:
        policy = self.policy.current
        caller = self._calls.identify(asked, purpose, policy)
        client = ClientFindings(
            token_fault=caller.fault,
            connect=connect,
            request_fault=asked.request_fault,
            is_tool=asked.is_tool,
        )
        return ProxyRequest(asked, policy, caller.call, client, facts, evidence)

    def _open_tunnel(self, asked: Asked, origin: Url) -> Connected | AttemptOutcome:
        asked = replace(asked, url=str(origin))
        request = self._identify(asked, Purpose.TUNNEL, ProxyFacts(tunnel=True), connect=origin)
        dialled = self._pipeline.tunnel(self._for_pipeline(request))
        sock = dialled.result.value
        if isinstance(sock, Exception):
            return AttemptOutcome(request, dialled.attempt.finish(dialled.result))
        return Connected(origin, OpenTunnel(request, dialled, sock))

    def _as_it_came(self, request: ProxyRequest) -> Served:
        ended = self._pipeline.fetch(self._for_pipeline(request), lambda page: page.download())
        outcome = AttemptOutcome(request, ended)
        page = ended.value
        if isinstance(page, FetchError):
            return Served(outcome)
        return Served(outcome, page.body, page.content_type, ended.facts["status"] or 200)

    def _fenced(self, request: ProxyRequest, context: CallContext, find: str) -> Served:
        """Fetch as the call's own tool does."""
        pages = LivePages(context, request.policy, self._pipeline, read_document, request.facts)
        call = Call(self.config, self._ledger, pages)
        wanted = request_for(request.url, without_tokens(find))
        ended = call.attempt(lambda: wanted, self._deadline())
        outcome = AttemptOutcome(request, ended)
        if isinstance(ended.value, FetchError):
            return Served(outcome)
        return Served(outcome, ended.value.fenced.encode())

    def _robots(self, request: ProxyRequest, call: CallContext, url: Url) -> Served:
        call = robots.for_robots(call, url)
        asked = replace(request.asked, url=str(url))
        facts = ProxyFacts(robots=url.port)
        request = ProxyRequest(asked, request.policy, call, request.client, facts)
        egress = self._for_pipeline(request)
        read = partial(robots.read_once, call=call, ledger=self._ledger, deadline=egress.deadline)
        ended = self._pipeline.fetch(egress, read)
        outcome = AttemptOutcome(request, ended)
        if isinstance(ended.value, FetchError):
            return Served(outcome, is_robots=True)
        return Served(outcome, ended.value, is_robots=True)

    def _for_pipeline(self, request: ProxyRequest) -> EgressRequest:
        return EgressRequest(
            request.url,
            request.policy,
            self._deadline(),
            request.call,
            request.client,
            # With no call, the tool has further steps for each hop, so it follows them itself.
            follow_redirects=request.call is not None or not request.client.is_tool,
            facts=request.facts,
            evidence=request.evidence,
        )

    def _deadline(self) -> Deadline:
        return Deadline(self.config.limits.timeout_s)
