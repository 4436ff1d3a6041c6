"""The states of a client's connection, as mitmproxy layers.

    Requests ── CONNECT ──> Handshake ──> mitmproxy's TLS ──> Requests
                   └─ to a tunnel host ──> TunnelHandshake ──> mitmproxy's TCP relay

mitmproxy's HTTP layer is left out. It forwards whatever no addon stops, also after an exception.
These layers have no way to forward a request: `Service` answers it, or nothing does.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Protocol, cast

from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import CommandGenerator, Layer
from mitmproxy.proxy.layers import ClientTLSLayer, TCPLayer

from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch._ledger.attempt import internal_error
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._messages import Reply, Request, RequestReader, connected, not_http
from judgefetch_proxy._rules import not_tls, tls_name, wrong_tls_name
from judgefetch_proxy._service import Service, Tunnel

type Steps = CommandGenerator[None]

_TLS_ACCESS_DENIED = bytes([21, 3, 3, 0, 2, 2, 49])


class Session(Protocol):
    """What the layers of one connection share."""

    service: Service
    is_draining: bool
    tls_as: Url | None
    """The host whose certificate the client is shown."""
    tunnel: Tunnel | None

    @property
    def is_gone(self) -> bool: ...


@dataclass
class BlockingWorkHook(commands.StartHook):  # type: ignore[no-untyped-call]
    """The layer waits, and nothing more is read from the client, while a thread does the work."""

    work: Callable[[], Any]
    result: Any = None


def _on_thread[T](work: Callable[[], T]) -> CommandGenerator[T]:
    yield (hook := BlockingWorkHook(work))
    return cast(T, hook.result)


class _ClientLayer(Layer):
    """Reads from the client until it hands the connection over, or ends it."""

    def __init__(self, context: Context, session: Session) -> None:
        super().__init__(context)
        self._session = session
        self._service = session.service
        self._next: Layer | None = None
        self._has_ended = False

    @property
    def _is_open(self) -> bool:
        return not (self._has_ended or self._next or self._session.is_gone)

    def _received(self, data: bytes) -> Steps:
        raise NotImplementedError

    def _client_closed(self) -> Steps:
        raise NotImplementedError

    def _handle_event(self, event: events.Event) -> Steps:
        if self._next:
            yield from self._next.handle_event(event)
        elif isinstance(event, events.DataReceived) and not self._has_ended:
            yield from self._received(event.data)
        elif isinstance(event, events.ConnectionClosed):
            if not self._has_ended:
                yield from self._client_closed()
            yield commands.CloseConnection(self.context.client)

    def _hand_over(self, layer: Layer, unread: bytes) -> Steps:
        self._next = layer
        yield from layer.handle_event(events.Start())
        if unread:
            yield from layer.handle_event(events.DataReceived(self.context.client, unread))

    def _send_and_close(self, data: bytes) -> Steps:
        self._has_ended = True
        yield commands.SendData(self.context.client, data)
        # A full close would reset a client that is still uploading, before it read the reason.
        yield commands.CloseTcpConnection(self.context.client, half_close=True)


class Requests(_ClientLayer):
    """HTTP/1 requests, to the proxy itself or inside a CONNECT to `origin`."""

    def __init__(
        self,
        context: Context,
        session: Session,
        origin: Url | None = None,
        refusal: Reply | None = None,
    ) -> None:
        super().__init__(context, session)
        self._origin = origin
        self._refusal = refusal
        self._reader = RequestReader()

    def _received(self, data: bytes) -> Steps:
        if self._refusal:
            return (yield from self._send_and_close(self._refusal.encode(last=True)))
        self._reader.buffer += data
        try:
            while self._is_open and (request := self._reader.take()):
                if request.method == "CONNECT" and self._origin is None:
                    yield from self._connect(request)
                else:
                    yield from self._answer(request)
        except ToolRefused as error:
            yield from self._refuse(error)
        except Exception as bug:
            yield from self._refuse(internal_error(bug))

    def _client_closed(self) -> Steps:
        if self._reader.buffer:
            yield from self._refuse(not_http())

    def _answer(self, request: Request) -> Steps:
        monitor_page = None if self._origin else self._service.monitor.page(request)
        reply = monitor_page or (
            yield from _on_thread(lambda: self._service.fetch(request, self._origin))
        )
        last = bool(monitor_page) or request.is_last or self._session.is_draining
        data = reply.encode(last=last, head_only=request.method == "HEAD")
        if last:
            yield from self._send_and_close(data)
        else:
            yield commands.SendData(self.context.client, data)

    def _connect(self, request: Request) -> Steps:
        try:
            origin, is_tunnel = self._service.admit_connect(request)
        except ToolRefused as error:
            return (yield from self._refuse(error, f"https://{request.target}", "CONNECT"))
        if is_tunnel:
            opened = yield from _on_thread(lambda: self._service.open_tunnel(origin))
            if isinstance(opened, Reply):
                return (yield from self._send_and_close(opened.encode(last=True)))
            self._session.tunnel = opened
        yield commands.SendData(
            self.context.client, connected(ProxyStatus(inspected=not is_tunnel))
        )
        stage = (TunnelHandshake if is_tunnel else Handshake)(self.context, self._session, origin)
        yield from self._hand_over(stage, bytes(self._reader.buffer))

    def _refuse(self, error: FetchError, url: str | None = None, method: str = "") -> Steps:
        url = url or (self._origin and str(self._origin))
        reply = yield from _on_thread(lambda: self._service.refuse(error, url, method))
        yield from self._send_and_close(reply.encode(last=True))


class Handshake(_ClientLayer):
    """Follows a CONNECT. It accepts only a TLS handshake that names the same host."""

    def __init__(self, context: Context, session: Session, origin: Url) -> None:
        super().__init__(context, session)
        self._origin = origin
        self._hello = b""

    def _received(self, data: bytes) -> Steps:
        self._hello += data
        try:
            name = tls_name(self._hello, self._origin)
        except ToolRefused as error:
            return (yield from self._refuse(error, self._origin))
        if name == self._origin:
            yield from self._accept()
        elif name:
            yield from self._refuse(wrong_tls_name(self._origin), name)

    def _client_closed(self) -> Steps:
        if self._hello:
            yield from self._record(not_tls())

    def _accept(self) -> Steps:
        yield from self._start_tls(self._origin, None)

    def _refuse(self, error: FetchError, name: Url) -> Steps:
        """Replies in plain HTTP, or inside TLS if the client is speaking it."""
        reply = yield from self._record(error)
        if error.reason == Reason.PROTOCOL_NOT_ALLOWED:
            yield from self._send_and_close(reply.encode(last=True))
        else:
            yield from self._start_tls(name, reply)

    def _record(self, error: FetchError) -> CommandGenerator[Reply]:
        return _on_thread(lambda: self._service.refuse(error, str(self._origin), "CONNECT"))

    def _start_tls(self, name: Url, refusal: Reply | None) -> Steps:
        self._session.tls_as = name
        tls = ClientTLSLayer(self.context)
        tls.child_layer = Requests(self.context, self._session, self._origin, refusal)
        yield from self._hand_over(tls, self._hello)


class TunnelHandshake(Handshake):
    """The host is connected, but gets no byte until the handshake is seen to name it."""

    def _accept(self) -> Steps:
        assert self._session.tunnel is not None
        yield from self._hand_over(_Relay(self.context, self._session.tunnel), self._hello)

    def _client_closed(self) -> Steps:
        if self._hello:
            yield from self._refuse(not_tls(), self._origin)

    def _refuse(self, error: FetchError, name: Url) -> Steps:
        tunnel, self._session.tunnel = self._session.tunnel, None
        assert tunnel is not None
        yield from _on_thread(lambda: tunnel.close(error))
        yield from self._send_and_close(_TLS_ACCESS_DENIED)


class _Relay(TCPLayer):
    def __init__(self, context: Context, tunnel: Tunnel) -> None:
        super().__init__(context, ignore=True)
        self._tunnel = tunnel

    def handle_event(self, event: events.Event) -> Steps:
        if isinstance(event, events.DataReceived):
            if event.connection is self.context.client:
                self._tunnel.sent += len(event.data)
            else:
                self._tunnel.received += len(event.data)
        return super().handle_event(event)
