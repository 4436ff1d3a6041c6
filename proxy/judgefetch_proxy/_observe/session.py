"""What the logger knows of one client's connection. HTTP/1 has one request under way at a time."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from uuid import uuid4

from mitmproxy.connection import Server

from judgefetch._for_proxy import Observation
from judgefetch_allowlist.reasons import Reason
from judgefetch_allowlist.rules.urls import Url, host_of, parse_url
from judgefetch_proxy._messages import ClientRequest, ProxyReply


@dataclass
class Link:
    """A connection that our dialler opened. It is kept for further requests to the same place."""

    origin: Url
    tls: bool
    address: str
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    name: str = field(default_factory=lambda: f"{uuid4().hex}.invalid")
    """All that mitmproxy is told of it. A request that was not given this name cannot use it."""
    server: Server | None = None
    """Set once mitmproxy has taken it."""
    is_reused: bool = False

    def serves(self, origin: Url, tls: bool) -> bool:
        is_open = self.server is not None and self.server.connected
        return is_open and (self.origin, self.tls) == (origin, tls)

    def close(self) -> None:
        self.writer.transport.abort()


@dataclass
class ObservedSession:
    cut: Callable[[], None]
    origin: Url | None = None
    """Where the client's CONNECT leads."""
    token: str | None = None
    """The token that came with the CONNECT."""
    is_tls: bool = False
    handshake_fault: Reason | None = None
    head: ClientRequest | None = None
    """The latest request, as the enforcing proxy would read it."""
    observation: Observation | None = None
    link: Link | None = None
    last_reply: ProxyReply | None = None
    """Sent in the place of mitmproxy's own error page."""

    def url_of(self, head: ClientRequest) -> str:
        """Say where a request really goes: after a CONNECT, to that host, whatever it names."""
        if self.origin is None:
            return head.target
        path = head.target if head.target[0] == "/" else parse_url(head.target).request_target
        if self.is_tls:
            return f"https://{self.origin.authority}{path}"
        return f"http://{self.origin.host}:{self.origin.port}{path}"

    def bare_url(self) -> str | None:
        """Give only the host of an unreadable request, whose URL may hold a password."""
        if self.origin or self.head is None:
            return self.origin and str(self.origin)
        target = self.head.target
        host = host_of(f"https://{target}" if self.head.method == "CONNECT" else target)
        return host and f"https://{host}/"
