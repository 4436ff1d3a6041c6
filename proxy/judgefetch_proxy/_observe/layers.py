"""mitmproxy's HTTP layer, with a stricter reader on the client's side.

Left alone, it buffers a head of any size, drops an unreadable request with no hook, and buffers a
whole upload before it sends a refusal.
"""

from collections.abc import Callable
from dataclasses import dataclass

from mitmproxy.connection import Client
from mitmproxy.net.http import http1
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator
from mitmproxy.proxy.layers import http
from mitmproxy.proxy.layers.http._events import HttpEvent, ResponseProtocolError
from mitmproxy.proxy.layers.http._http1 import Http1Server

from judgefetch_allowlist.reasons import ToolRefused
from judgefetch_allowlist.rules.urls import parse_url
from judgefetch_proxy._messages import (
    MAX_HEAD_BYTES,
    ClientRequest,
    ProxyReply,
    RequestReader,
    not_http,
)
from judgefetch_proxy._observe.session import ObservedSession

type OwnPage = Callable[[ClientRequest], ProxyReply | None]


@dataclass
class UnreadableRequestHook(commands.StartHook):  # type: ignore[no-untyped-call]
    """The client sent something that mitmproxy must not be shown."""

    client: Client
    error: ToolRefused


def http_layer(context: Context, session: ObservedSession, own_page: OwnPage) -> http.HttpLayer:
    mode = http.HTTPMode.transparent if session.origin else http.HTTPMode.regular
    layer = http.HttpLayer(context, mode)
    layer.connections[context.client] = _StrictHttp1(context.fork(), mode, session, own_page)
    return layer


class _StrictHttp1(Http1Server):
    def __init__(
        self, context: Context, mode: http.HTTPMode, session: ObservedSession, own_page: OwnPage
    ) -> None:
        super().__init__(context)
        self._mode = mode
        self._session = session
        self._own_page = own_page
        self._reader = RequestReader()
        self._held = bytearray()

    def read_headers(self, event: events.ConnectionEvent) -> CommandGenerator[None]:
        """Holds the bytes back from mitmproxy until they are a whole head that both of us read."""
        session = self._session
        session.head = None
        try:
            if isinstance(event, events.DataReceived):
                data = self._take_buffer()
                self._held += data
                self._reader.buffer += data
                head = self._reader.take()
                if head is None:
                    del self._held[: len(self._held) - len(self._reader.buffer)]  # Blank lines.
                    return
                session.head = head
                page = None if session.origin else self._own_page(head)
                if page:
                    return (yield from self._send_last(page))
                self._require_readable(head)
                self.buf += self._held.lstrip(b"\r\n")
                self._reader = RequestReader()
                self._held = bytearray()
            elif self._held:
                raise not_http()
        except ToolRefused as error:
            yield UnreadableRequestHook(self.context.client, error)
            yield from self._send_last(session.last_reply)
            return (yield from self._discard(event))
        yield from super().read_headers(event)

    def send(self, event: HttpEvent) -> CommandGenerator[None]:
        reply = self._session.last_reply
        if not isinstance(event, ResponseProtocolError):
            yield from super().send(event)
        elif self.state != self._discard:
            yield from self._send_last(None if self.response else reply)

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        yield from super()._handle_event(event)
        if len(self.buf) > 2 * MAX_HEAD_BYTES:  # An endless chunk line, or requests sent ahead.
            self._session.cut()

    def _require_readable(self, head: ClientRequest) -> None:
        if head.method != "CONNECT":
            parse_url(self._session.url_of(head))
        sent = bytes(self._held[: len(self._held) - len(self._reader.buffer)])
        try:
            request = http1.read_request_head(sent.strip(b"\r\n").splitlines())
            http1.expected_http_body_size(request)
        except ValueError:
            raise not_http() from None
        if http.validate_request(self._mode, request, validate_inbound_headers=True):
            raise not_http()

    def _send_last(self, reply: ProxyReply | None) -> CommandGenerator[None]:
        """Send a last reply, and go on reading, so that a client that is uploading gets it."""
        self.state = self._discard
        self._take_buffer()
        if reply is None:
            yield commands.CloseConnection(self.conn)
            return
        head_only = self._session.head is not None and self._session.head.method == "HEAD"
        yield commands.SendData(self.conn, reply.encode(last=True, head_only=head_only))
        if self._session.origin is None:  # Inside a CONNECT, mitmproxy has no half-close.
            yield commands.CloseTcpConnection(self.conn, half_close=True)

    def _discard(self, event: events.Event) -> CommandGenerator[None]:
        self._take_buffer()
        if isinstance(event, events.ConnectionClosed):
            yield commands.CloseConnection(self.conn)

    def _take_buffer(self) -> bytes:
        return bytes(self.buf.maybe_extract_at_most(len(self.buf)) or b"")
