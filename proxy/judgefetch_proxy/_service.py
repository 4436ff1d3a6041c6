"""What the proxy does for a request: it hands it to the egress pipeline, and words the reply.

The methods block, so they run on threads.
"""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPMethod

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._egress import pipeline
from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch._egress.steps import Purpose, admit
from judgefetch._ledger.attempt import Attempt, recorded_attempt
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import FetchError
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._messages import Reply, Request
from judgefetch_proxy._monitor import Monitor
from judgefetch_proxy._reloading import LivePolicy
from judgefetch_proxy._rules import parse_authority, require_one_host, require_plain_read, url_of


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


class Service:
    def __init__(self, config: Config) -> None:
        self.config = config
        self.monitor = Monitor()
        self.policy = LivePolicy(config, self.monitor)
        self._ledger = Ledger(config.ledger)
        self._pipeline = pipeline.Pipeline(config, self.policy.current, self._ledger)

    def fetch(self, request: Request, origin: Url | None) -> Reply:
        url = url_of(request, origin)

        def check_protocol() -> None:
            require_plain_read(request)
            require_one_host(request, url, origin)

        asked = self._request(url, request.method)
        asked.check_protocol = check_protocol
        # The tool has further steps for each hop, so it follows redirects itself.
        asked.follow_redirects = not request.is_from_tool
        try:
            with self._reported(asked), self._pipeline.fetch(asked) as admitted:
                page = admitted.download()
        except FetchError as error:
            return _refusal(error, asked, with_location=request.is_from_tool)
        last, attempt = asked.exchange, admitted.attempt.id
        status = ProxyStatus(
            None, attempt, last.address, last.status, flags=page.flags, retried=last.retried
        )
        return Reply(last.status or 200, page.body, page.content_type, status)

    def admit_connect(self, request: Request) -> tuple[Url, bool]:
        """Where a CONNECT leads, and whether as a tunnel. It looks nothing up, and cannot block."""
        origin, policy = parse_authority(request.target), self.policy.current
        is_tunnel = origin.host in policy.tunnel_hosts.hosts and not request.is_from_tool
        admit(str(origin), policy, purpose=Purpose.TUNNEL if is_tunnel else Purpose.CONNECT)
        return origin, is_tunnel

    def open_tunnel(self, origin: Url) -> Tunnel | Reply:
        asked = self._request(str(origin), "CONNECT", tunnel=True)
        try:
            with ExitStack() as stack:
                stack.enter_context(self._reported(asked))
                sock, attempt = stack.enter_context(self._pipeline.tunnel(asked))
                return Tunnel(sock, attempt, stack.pop_all())
        except FetchError as error:
            return _refusal(error, asked)

    def refuse(self, error: FetchError, url: str | None = None, method: str = "") -> Reply:
        """Record something that was turned away before it became a request."""
        asked = self._request(url, method)
        try:
            with (
                self._reported(asked),
                recorded_attempt(self._ledger, url, facts=asked.facts) as asked.attempt,
            ):
                raise error
        except FetchError as recorded:
            return _refusal(recorded, asked)

    def close(self) -> None:
        self._pipeline.close()
        self._ledger.close()

    def _request(self, url: str | None, method: str, **more: bool) -> pipeline.Request:
        policy = self.policy.current
        facts = {
            "via": "proxy",
            # Facts are kept for ever, so they hold no word of a client's choosing.
            "method": method if method in HTTPMethod.__members__ else None,
            "allowlist_hash": policy.allowlist.digest,
            **more,
        }
        return pipeline.Request(url, policy, Deadline(self.config.limits.timeout_s), facts=facts)

    @contextmanager
    def _reported(self, asked: pipeline.Request) -> Iterator[None]:
        """Writes the log line and the metrics once the request has ended."""
        try:
            yield
        except FetchError as error:
            self.monitor.report(asked.facts, asked.attempt, error.reason)
            raise
        self.monitor.report(asked.facts, asked.attempt, None)


def _refusal(error: FetchError, asked: pipeline.Request, *, with_location: bool = False) -> Reply:
    exchange = asked.exchange
    status = ProxyStatus(
        error.reason,
        error.attempt_id,
        exchange.address,
        exchange.status,
        status_is_cause=error.status is not None,
        flags=error.flags,
        retried=exchange.retried,
    )
    return Reply.of_error(error, status, exchange.location if with_location else None)
