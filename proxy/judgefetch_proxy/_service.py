"""What the proxy does for a request, on the tool's own core. Its methods block, on threads."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPMethod

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._egress.exchange import Exchange
from judgefetch._egress.network import Network
from judgefetch._egress.pipeline import download
from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch._ledger.attempt import Attempt, recorded_attempt
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import HTTPS_PORT, Url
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
        self._network = Network(config, self.policy.current.admit_addresses)
        self._ledger = Ledger(config.ledger)

    def fetch(self, request: Request, origin: Url | None) -> Reply:
        """The whole path from a client's request to a socket."""
        url, policy, limits = url_of(request, origin), self.policy.current, self.config.limits
        exchanges = [Exchange()]
        try:
            with self._attempt(url, request.method) as attempt:
                require_plain_read(request)
                require_one_host(request, url, origin)
                target = policy.admit(url)
                attempt.evidence["url"] = str(target.url)
                page = download(
                    target,
                    policy=policy,
                    network=self._network,
                    attempt=attempt,
                    deadline=Deadline(limits.timeout_s),
                    # The tool has further steps for each hop, so it follows redirects itself.
                    max_redirects=0 if request.is_from_tool else limits.max_redirects,
                    observe=exchanges.append,
                )
        except FetchError as error:
            return _refusal(error, exchanges[-1], with_location=request.is_from_tool)
        last = exchanges[-1]
        status = ProxyStatus(
            None, attempt.id, last.address, last.status, flags=page.flags, retried=last.retried
        )
        return Reply(last.status or 200, page.body, page.content_type, status)

    def admit_connect(self, request: Request) -> tuple[Url, bool]:
        """Where a CONNECT leads, and whether as a tunnel. It looks nothing up, and cannot block."""
        origin = parse_authority(request.target)
        if origin.host not in self.config.proxy.tunnel_hosts or request.is_from_tool:
            self.policy.current.admit_host(origin)
            return origin, False
        if origin.port != HTTPS_PORT:
            raise ToolRefused(Reason.PORT_NOT_ALLOWED, f"a tunnel goes to port {HTTPS_PORT} only")
        return origin, True

    def open_tunnel(self, origin: Url) -> Tunnel | Reply:
        exchange = Exchange()
        try:
            with ExitStack() as stack:
                attempt = stack.enter_context(self._attempt(str(origin), "CONNECT", tunnel=True))
                deadline = Deadline(self.config.limits.timeout_s)
                sock = stack.enter_context(self._network.open_tunnel(origin, exchange, deadline))
                attempt.facts |= {"address": exchange.address, "flags": exchange.flags}
                return Tunnel(sock, attempt, stack.pop_all())
        except FetchError as error:
            return _refusal(error, exchange)

    def refuse(self, error: FetchError, url: str | None = None, method: str = "") -> Reply:
        """Record something that was turned away before it became a request."""
        try:
            with self._attempt(url, method):
                raise error
        except FetchError as recorded:
            return _refusal(recorded, Exchange())

    def close(self) -> None:
        self._network.close()
        self._ledger.close()

    @contextmanager
    def _attempt(self, url: str | None, method: str, **more: bool) -> Iterator[Attempt]:
        """In the ledger before the block runs, and in the log once it has ended."""
        facts = {
            "via": "proxy",
            # Facts are kept for ever, so they hold no word of a client's choosing.
            "method": method if method in HTTPMethod.__members__ else None,
            "allowlist_hash": self.policy.current.allowlist.digest,
            **more,
        }
        attempt = None
        try:
            with recorded_attempt(self._ledger, url, facts=facts) as attempt:
                yield attempt
        except FetchError as error:
            self.monitor.report(facts, attempt, error.reason)
            raise
        self.monitor.report(facts, attempt, None)


def _refusal(error: FetchError, exchange: Exchange, *, with_location: bool = False) -> Reply:
    status = ProxyStatus(
        error.reason,
        error.attempt_id,
        exchange.address,
        exchange.status,
        status_is_cause=error.status is not None,
        retried=exchange.retried,
    )
    return Reply.of_error(error, status, exchange.location if with_location else None)
