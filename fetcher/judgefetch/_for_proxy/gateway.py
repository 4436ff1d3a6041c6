"""The pipeline and the ledger, as a proxy uses them. Each method returns how its attempt ended.

The methods block, so the proxy runs them on threads.
"""

import socket
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from http import HTTPMethod
from typing import Any, NamedTuple

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._call.call import Call
from judgefetch._call.model_turn import model_record
from judgefetch._call.token_records import without_tokens
from judgefetch._call.tool import request_for
from judgefetch._egress.client import ClientFindings
from judgefetch._egress.context import CallContext
from judgefetch._egress.model_server import ModelServer
from judgefetch._egress.pipeline import DialledAttempt, EgressRequest, Pipeline
from judgefetch._egress.policy import Policy
from judgefetch._for_proxy import robots
from judgefetch._for_proxy.callers import Callers
from judgefetch._for_proxy.outcomes import AttemptOutcome, Begun, OpenAttempt
from judgefetch._ledger.attempt import Attempt
from judgefetch._ledger.facts import ProxyFacts
from judgefetch._ledger.writer import Ledger
from judgefetch._sources.live import LivePages, read_document
from judgefetch_allowlist.reasons import FetchError
from judgefetch_allowlist.rules.urls import Url

PLAIN_TEXT = "text/plain; charset=utf-8"


@dataclass(frozen=True, slots=True)
class Asked:
    """What a proxy's client asks for, with what the proxy found of it."""

    url: str | None
    method: str
    policy: Policy
    call: CallContext | None = None
    client: ClientFindings = field(default_factory=ClientFindings)
    facts: ProxyFacts = field(default_factory=ProxyFacts)
    evidence: Mapping[str, str] = field(default_factory=dict)


class Served(NamedTuple):
    """The outcome of a request for a page, with the page if there was no error."""

    outcome: AttemptOutcome
    body: bytes = b""
    content_type: str = PLAIN_TEXT
    status: int = 200
    is_robots: bool = False
    """It was the free robots.txt of a cited host."""


class Gateway:
    def __init__(self, config: Config, policy: Policy) -> None:
        self._config = config
        self._ledger = Ledger(config.ledger)
        self._pipeline = Pipeline(config, policy, self._ledger)
        self.callers = Callers(config, self._ledger)

    def page(self, asked: Asked, find: str) -> Served:
        """Fetch a page. With no call it is given as it came, and under one as fenced text."""
        call = asked.call
        if call is None or asked.client.request_fault:
            return self._as_it_came(asked)
        if asked.client.is_tool:
            return self._fenced(asked, call, find)
        if robots_url := robots.free_robots_url(asked.url or "", asked.policy, call):
            return self._robots(asked, call, robots_url)
        if self._config.proxy.fence:
            return self._fenced(asked, call, find)
        return self._as_it_came(asked)

    def open_tunnel(self, asked: Asked) -> OpenAttempt[socket.socket] | AttemptOutcome:
        begun = _begin(asked)
        dialled = self._pipeline.tunnel(self._request(asked, begun))
        return _opened(begun, dialled, socket.socket.close)

    def open_model(self, asked: Asked) -> OpenAttempt[ModelServer] | AttemptOutcome:
        begun = _begin(asked)
        dialled = self._pipeline.model(self._request(asked, begun))
        return _opened(begun, dialled, ModelServer.close)

    def record_turn(self, attempt: OpenAttempt[Any], request: object, reply: object) -> int | None:
        """Keep a model's turn, and give the tokens that the provider counted, if it says."""
        record = model_record("", request, reply)
        facts = {**record.facts, "attempt": attempt.id}
        self._ledger.append(replace(record, call=attempt.call_id, facts=facts))
        counts = [facts["usage"][name] for name in ("input_tokens", "output_tokens")]
        if None in counts:
            return None
        return sum(max(0, count) for count in counts)

    def record(self, asked: Asked) -> OpenAttempt[None] | AttemptOutcome:
        """Record an attempt that the pipeline does not judge. It opens no connection."""
        begun = _begin(asked)
        attempt = Attempt(self._ledger, begun.url)
        return _opened(begun, DialledAttempt(attempt, attempt.begin(begun.facts)), lambda _: None)

    def refuse(self, asked: Asked, error: Exception) -> AttemptOutcome:
        """Record something that was turned away before it became a request."""
        attempt = self.record(asked)
        return attempt.end(error, {}) if isinstance(attempt, OpenAttempt) else attempt

    def close(self) -> None:
        self._pipeline.close()
        self._ledger.close()

    def _as_it_came(self, asked: Asked) -> Served:
        begun = _begin(asked)
        request = self._request(asked, begun)
        ended = self._pipeline.fetch(request, lambda admitted: admitted.download())
        outcome = begun.outcome(ended)
        page = ended.value
        if isinstance(page, FetchError):
            return Served(outcome)
        return Served(outcome, page.body, page.content_type, outcome.facts["status"] or 200)

    def _fenced(self, asked: Asked, context: CallContext, find: str) -> Served:
        """Fetch as the call's own tool does."""
        begun = _begin(asked)
        pages = LivePages(context, asked.policy, self._pipeline, read_document, begun.facts)
        call = Call(self._config, self._ledger, pages)
        wanted = request_for(begun.url, without_tokens(find))
        ended = call.attempt(lambda: wanted, self._deadline())
        if isinstance(ended.value, FetchError):
            return Served(begun.outcome(ended))
        return Served(begun.outcome(ended), ended.value.fenced.encode())

    def _robots(self, asked: Asked, call: CallContext, url: Url) -> Served:
        call = robots.for_robots(call, url)
        asked = replace(asked, url=str(url), call=call, facts=ProxyFacts(robots=url.port))
        begun = _begin(asked)
        request = self._request(asked, begun)
        read = partial(robots.read_once, call=call, ledger=self._ledger, deadline=request.deadline)
        ended = self._pipeline.fetch(request, read)
        if isinstance(ended.value, FetchError):
            return Served(begun.outcome(ended), is_robots=True)
        return Served(begun.outcome(ended), ended.value, is_robots=True)

    def _request(self, asked: Asked, begun: Begun) -> EgressRequest:
        return EgressRequest(
            begun.url,
            asked.policy,
            self._deadline(),
            asked.call,
            asked.client,
            # With no call, the tool has further steps for each hop, so it follows them itself.
            follow_redirects=asked.call is not None or not asked.client.is_tool,
            facts=begun.facts,
            evidence=asked.evidence,
        )

    def _deadline(self) -> Deadline:
        return Deadline(self._config.limits.timeout_s)


def _begin(asked: Asked) -> Begun:
    facts = ProxyFacts(
        via="proxy",
        # Facts are kept for ever, so they hold no word of a client's choosing.
        method=asked.method if asked.method in HTTPMethod.__members__ else None,
        allowlist_hash=asked.policy.allowlist.digest,
    )
    url = asked.url and without_tokens(asked.url)  # Neither the ledger nor an origin gets one.
    return Begun(url, asked.call.id if asked.call else None, facts | asked.facts)


def _opened[T](
    begun: Begun, dialled: DialledAttempt[T], close: Callable[[T], None]
) -> OpenAttempt[T] | AttemptOutcome:
    connection = dialled.result.value
    if isinstance(connection, Exception):
        return begun.outcome(dialled.attempt.finish(dialled.result))
    return OpenAttempt(connection, begun, dialled, close)
