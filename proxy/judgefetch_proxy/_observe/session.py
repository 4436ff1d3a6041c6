"""What the logger knows of one client's connection. HTTP/1 has one request under way at a time."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

from mitmproxy.connection import Server

from judgefetch._egress.observing import Opened
from judgefetch_allowlist.reasons import Reason
from judgefetch_allowlist.rules.urls import Url, host_of, parse_url
from judgefetch_proxy._messages import Reply, Request
from judgefetch_proxy._observe.recording import Observation
from judgefetch_proxy._rules import fault_of, require_one_host, require_plain_read, url_of


@dataclass
class Link:
    """A connection that our dialler opened. It is kept for further requests to the same place."""

    origin: Url
    tls: bool
    opened: Opened
    name: str = field(default_factory=lambda: f"{uuid4().hex}.invalid")
    """All that mitmproxy is told of it. A request that was not given this name cannot use it."""
    server: Server | None = None
    """Set once mitmproxy has taken it."""
    is_reused: bool = False

    def serves(self, origin: Url, tls: bool) -> bool:
        is_open = self.server is not None and self.server.connected
        return is_open and (self.origin, self.tls) == (origin, tls)

    def close(self) -> None:
        self.opened.writer.transport.abort()


@dataclass
class Session:
    cut: Callable[[], None]
    origin: Url | None = None
    """Where the client's CONNECT leads."""
    token: str | None = None
    """The token that came with the CONNECT."""
    is_tls: bool = False
    handshake_fault: Reason | None = None
    head: Request | None = None
    """The latest request, as the enforcing proxy would read it."""
    observation: Observation | None = None
    link: Link | None = None
    last_reply: Reply | None = None
    """Sent in the place of mitmproxy's own error page."""

    def url_of(self, head: Request) -> str:
        """Where a request really goes: after a CONNECT, to that host, whatever else it names."""
        if self.origin is None:
            return head.target
        path = head.target if head.target[0] == "/" else parse_url(head.target).request_target
        if self.is_tls:
            return f"https://{self.origin.authority}{path}"
        return f"http://{self.origin.host}:{self.origin.port}{path}"

    def bare_url(self) -> str | None:
        """For the record of a request that could not be read, whose URL may hold a password."""
        if self.origin or self.head is None:
            return self.origin and str(self.origin)
        target = self.head.target
        host = host_of(f"https://{target}" if self.head.method == "CONNECT" else target)
        return host and f"https://{host}/"

    def facts_of(self, head: Request) -> dict[str, Any]:
        """What the enforcing proxy's own checks say of the client, for `would_refuse`."""
        fault = fault_of(lambda: require_plain_read(head)) or fault_of(
            lambda: require_one_host(head, url_of(head, self.origin), self.origin)
        )
        return {
            "connect_port": self.origin and self.origin.port,
            "handshake_fault": self.handshake_fault,
            "request_fault": fault,
        }
