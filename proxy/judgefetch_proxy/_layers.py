"""The states of a client's connection, as mitmproxy layers.

    Requests ── CONNECT ──> Handshake ──> mitmproxy's TLS ──> Requests
                   ├─ to a model route with no TLS ──> Requests
                   └─ to a tunnel host ──> TunnelHandshake ──> mitmproxy's TCP relay

mitmproxy's HTTP layer is left out. It forwards whatever no addon stops, also after an exception.
These layers have no way to forward a request: `Responder` answers it, or nothing does.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Protocol, cast

from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator, Layer
from mitmproxy.proxy.layers import ClientTLSLayer, TCPLayer

from judgefetch._for_proxy import OpenTunnel, ProxyStatus
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._messages import (
    CONTINUE,
    ClientRequest,
    ProxyReply,
    RequestReader,
    connected,
    not_http,
)
from judgefetch_proxy._models.turn import RoutedTurn
from judgefetch_proxy._responder import Responder
from judgefetch_proxy._rules import not_tls, tls_name, wrong_tls_name

_TLS_ACCESS_DENIED = bytes([21, 3, 3, 0, 2, 2, 49])


class ClientSession(Protocol):
    """What the layers of one connection share."""

    responder: Responder
    is_draining: bool
    tls_as: Url | None
    """The host whose certificate the client is shown."""
    tunnel: OpenTunnel | None
    token: str | None
    """The token that came with the CONNECT. It holds for every request that follows."""
    turn: RoutedTurn | None
    """Set while a model is being asked."""

    @property
    def is_gone(self) -> bool: ...


@dataclass
class BlockingWorkHook(commands.StartHook):  # type: ignore[no-untyped-call]
    """The layer waits, and nothing more is read from the client, while a thread does the work."""

    work: Callable[[], Any]
    result: Any = None


def _on_thread[T](work: Callable[[], T]) -> CommandGenerator[T]:
    hook = BlockingWorkHook(work)
    yield hook
    return cast(T, hook.result)


class _ClientLayer(Layer):
    """Reads from the client until it hands the connection over, or ends it."""

    def __init__(self, context: Context, session: ClientSession) -> None:
        super().__init__(context)
        self._session = session
        self._responder = session.responder
        self._next: Layer | None = None
        self._has_ended = False

    @property
    def _is_open(self) -> bool:
        return not (self._has_ended or self._next or self._session.is_gone)

    def _received(self, data: bytes) -> CommandGenerator[None]:
        raise NotImplementedError

    def _client_closed(self) -> CommandGenerator[None]:
        raise NotImplementedError

    def _handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if self._next:
            yield from self._next.handle_event(event)
        elif isinstance(event, events.DataReceived) and not self._has_ended:
            yield from self._received(event.data)
        elif isinstance(event, events.ConnectionClosed):
            if not self._has_ended:
                yield from self._client_closed()
            yield commands.CloseConnection(self.context.client)

    def _hand_over(self, layer: Layer, unread: bytes) -> CommandGenerator[None]:
        self._next = layer
        yield from layer.handle_event(events.Start())
        if unread:
            yield from layer.handle_event(events.DataReceived(self.context.client, unread))

    def _send_and_close(self, data: bytes) -> CommandGenerator[None]:
        self._has_ended = True
        if data:
            yield commands.SendData(self.context.client, data)
        # A full close would reset a client that is still uploading, before it read the reason.
        yield commands.CloseTcpConnection(self.context.client, half_close=True)


class _Upload(NamedTuple):
    """A request to a model, and the length of the body that it waits for."""

    turn: RoutedTurn
    length: int


class Requests(_ClientLayer):
    """HTTP/1 requests, to the proxy itself or inside a CONNECT to `origin`."""

    def __init__(
        self,
        context: Context,
        session: ClientSession,
        origin: Url | None = None,
        refusal: ProxyReply | None = None,
    ) -> None:
        super().__init__(context, session)
        self._origin = origin
        self._refusal = refusal
        self._reader = RequestReader()
        self._upload: _Upload | None = None

    def _received(self, data: bytes) -> CommandGenerator[None]:
        if self._refusal:
            return (yield from self._send_and_close(self._refusal.encode(last=True)))
        self._reader.buffer += data
        try:
            while self._is_open and not self._upload:
                request = self._reader.take()
                if request is None:
                    break
                if self._session.token is not None:
                    request = replace(request, token=self._session.token)
                if request.method == "CONNECT" and self._origin is None:
                    yield from self._connect(request)
                elif turn := self._responder.model_turn(request, self._origin):
                    yield from self._await_body(turn, request)
                else:
                    yield from self._answer(request)
            if self._upload and len(self._reader.buffer) >= self._upload.length:
                yield from self._ask_model(*self._upload)
        except Exception as error:  # A bug is recorded as `internal_error`.
            yield from self._refuse(error)

    def _client_closed(self) -> CommandGenerator[None]:
        if self._reader.buffer or self._upload:
            yield from self._refuse(not_http())

    def _answer(self, request: ClientRequest) -> CommandGenerator[None]:
        monitor_page = None if self._origin else self._responder.monitor.page(request)
        if monitor_page:
            reply = monitor_page
        else:
            reply = yield from _on_thread(lambda: self._responder.fetch(request, self._origin))
        last = bool(monitor_page) or request.is_last or self._session.is_draining
        data = reply.encode(last=last, head_only=request.method == "HEAD")
        if last:
            yield from self._send_and_close(data)
        else:
            yield commands.SendData(self.context.client, data)

    def _await_body(self, turn: RoutedTurn, request: ClientRequest) -> CommandGenerator[None]:
        length = yield from _on_thread(turn.body_to_read)
        self._upload = _Upload(turn, length)
        if length and request.headers.get("expect", "").lower() == "100-continue":
            yield commands.SendData(self.context.client, CONTINUE)

    def _ask_model(self, turn: RoutedTurn, length: int) -> CommandGenerator[None]:
        """Relay a model's reply, to its end even if the client goes, so that it is recorded."""
        pieces = turn.reply(bytes(self._reader.buffer[:length]))
        self._reader.buffer.clear()
        self._upload = None
        self._session.turn = turn
        while piece := (yield from _on_thread(lambda: next(pieces, None))):
            yield commands.SendData(self.context.client, piece)
        self._session.turn = None
        yield from self._send_and_close(b"")

    def _connect(self, request: ClientRequest) -> CommandGenerator[None]:
        opened = yield from _on_thread(lambda: self._responder.connect(request))
        if isinstance(opened, ProxyReply):
            return (yield from self._send_and_close(opened.encode(last=True)))
        self._session.tunnel = opened.tunnel
        self._session.token = request.token
        status = ProxyStatus(inspected=opened.tunnel is None)
        yield commands.SendData(self.context.client, connected(status))
        stage: Layer
        if opened.tunnel:
            stage = TunnelHandshake(self.context, self._session, opened.origin)
        elif opened.is_plain:
            stage = Requests(self.context, self._session, opened.origin)
        else:
            stage = Handshake(self.context, self._session, opened.origin)
        yield from self._hand_over(stage, bytes(self._reader.buffer))

    def _refuse(self, error: Exception) -> CommandGenerator[None]:
        url = self._origin and str(self._origin)
        reply = yield from _on_thread(lambda: self._responder.refuse(error, url))
        yield from self._send_and_close(reply.encode(last=True))


class Handshake(_ClientLayer):
    """Follows a CONNECT. It accepts only a TLS handshake that names the same host."""

    def __init__(self, context: Context, session: ClientSession, origin: Url) -> None:
        super().__init__(context, session)
        self._origin = origin
        self._hello = b""

    def _received(self, data: bytes) -> CommandGenerator[None]:
        self._hello += data
        try:
            name = tls_name(self._hello, self._origin)
        except ToolRefused as error:
            return (yield from self._refuse(error, self._origin))
        if name == self._origin:
            yield from self._accept()
        elif name:
            yield from self._refuse(wrong_tls_name(self._origin), name)

    def _client_closed(self) -> CommandGenerator[None]:
        if self._hello:
            yield from self._record(not_tls())

    def _accept(self) -> CommandGenerator[None]:
        yield from self._start_tls(self._origin, None)

    def _refuse(self, error: FetchError, name: Url) -> CommandGenerator[None]:
        """Replies in plain HTTP, or inside TLS if the client is speaking it."""
        reply = yield from self._record(error)
        if error.reason == Reason.PROTOCOL_NOT_ALLOWED:
            yield from self._send_and_close(reply.encode(last=True))
        else:
            yield from self._start_tls(name, reply)

    def _record(self, error: FetchError) -> CommandGenerator[ProxyReply]:
        return _on_thread(lambda: self._responder.refuse(error, str(self._origin), "CONNECT"))

    def _start_tls(self, name: Url, refusal: ProxyReply | None) -> CommandGenerator[None]:
        self._session.tls_as = name
        tls = ClientTLSLayer(self.context)
        tls.child_layer = Requests(self.context, self._session, self._origin, refusal)
        yield from self._hand_over(tls, self._hello)


class TunnelHandshake(Handshake):
    """Follows a tunnel's CONNECT. The host gets no byte until the handshake is seen to name it."""

    def _accept(self) -> CommandGenerator[None]:
        assert self._session.tunnel is not None
        yield from self._hand_over(_Relay(self.context, self._session.tunnel), self._hello)

    def _client_closed(self) -> CommandGenerator[None]:
        if self._hello:
            yield from self._refuse(not_tls(), self._origin)

    def _refuse(self, error: FetchError, name: Url) -> CommandGenerator[None]:
        tunnel = self._session.tunnel
        self._session.tunnel = None
        assert tunnel is not None
        yield from _on_thread(lambda: self._responder.close_tunnel(tunnel, error))
        yield from self._send_and_close(_TLS_ACCESS_DENIED)


class _Relay(TCPLayer):
    def __init__(self, context: Context, tunnel: OpenTunnel) -> None:
        super().__init__(context, ignore=True)
        self._tunnel = tunnel

    def handle_event(self, event: events.Event) -> CommandGenerator[None]:
        if isinstance(event, events.DataReceived):
            if event.connection is self.context.client:
                self._tunnel.sent += len(event.data)
            else:
                self._tunnel.received += len(event.data)
        return super().handle_event(event)
