"""The mitmproxy addon. Its public methods are mitmproxy's hooks, in the order in which they run.

mitmproxy carries on after an exception in a hook. So `_guarded` kills a flow before its hook runs,
and lifts that only when the hook has returned.
"""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import partial, wraps

from mitmproxy.connection import Client
from mitmproxy.flow import Error
from mitmproxy.http import Headers, HTTPFlow
from mitmproxy.proxy.layer import NextLayer
from mitmproxy.proxy.layers import ClientTLSLayer
from mitmproxy.tls import TlsData

from judgefetch._for_proxy import Observer, ProxyStatus, in_thread, warn
from judgefetch_allowlist.reasons import FetchError, FetchFailed, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import parse_url
from judgefetch_proxy._authority import Authority
from judgefetch_proxy._messages import ClientRequest, ProxyReply
from judgefetch_proxy._observe.layers import http_layer
from judgefetch_proxy._observe.recording import Recorder
from judgefetch_proxy._observe.session import Link, ObservedSession
from judgefetch_proxy._responder import Responder
from judgefetch_proxy._rules import parse_authority, require_plain_read, tls_name

type _Hook[T] = Callable[[EgressLogger, T, ObservedSession], Awaitable[None]]


def _guarded[T: (HTTPFlow, NextLayer, TlsData)](
    hook: _Hook[T],
) -> Callable[["EgressLogger", T], Awaitable[None]]:
    @wraps(hook)
    async def guarded(logger: "EgressLogger", data: T) -> None:
        if isinstance(data, HTTPFlow):
            data.error = Error(Error.KILLED_MESSAGE)
        client = data.client_conn if isinstance(data, HTTPFlow) else data.context.client
        session = logger.sessions[client]
        try:
            await hook(logger, data, session)
        except Exception as error:
            if not isinstance(data, HTTPFlow):
                session.cut()
            await logger.stop(session, error if isinstance(error, FetchError) else _bug(error))
        else:
            if isinstance(data, HTTPFlow):
                data.error = None

    return guarded


class EgressLogger:
    def __init__(self, responder: Responder, authority: Authority) -> None:
        self.sessions: dict[Client, ObservedSession] = {}
        self._own_page = responder.monitor.page
        self._authority = authority
        self._observer = Observer(responder.gateway)
        self._dialler = self._observer.dialler
        self._recorder = Recorder(self._observer, responder)

    @_guarded
    async def http_connect(self, flow: HTTPFlow, session: ObservedSession) -> None:
        """Note where a CONNECT leads. Nothing is looked up until a request comes through it."""
        assert session.head is not None
        session.origin = parse_authority(session.head.target)
        session.token = session.head.token

    @_guarded
    async def next_layer(self, following: NextLayer, session: ObservedSession) -> None:
        """Choose HTTP, in TLS or not. mitmproxy's own choice would relay other protocols."""
        context = following.context
        if session.origin:
            received = following.data_client()  # type: ignore[no-untyped-call]
            try:
                name = tls_name(received, session.origin)
                if name is None:
                    return  # mitmproxy asks again when more has arrived.
                session.handshake_fault = None if name == session.origin else Reason.HOST_MISMATCH
            except ToolRefused as refusal:
                session.handshake_fault = refusal.reason
            session.is_tls = session.handshake_fault != Reason.PROTOCOL_NOT_ALLOWED
        if session.is_tls:
            tls = ClientTLSLayer(context)
            following.layer = tls
            tls.child_layer = http_layer(context, session, self._own_page)
        else:
            following.layer = http_layer(context, session, self._own_page)

    @_guarded
    async def tls_start_client(self, data: TlsData, session: ObservedSession) -> None:
        """Show a certificate for the host that we will verify, whatever name the client sent."""
        assert session.origin is not None
        data.ssl_conn = self._authority.accept(session.origin)

    @_guarded
    async def tls_failed_client(self, data: TlsData, session: ObservedSession) -> None:
        hint = "the client gave up the handshake; it must trust the proxy's CA (see --print-env)"
        raise FetchFailed(Reason.TLS_FAILED, hint)

    async def unreadable_request(self, client: Client, error: ToolRefused) -> None:
        await self.stop(self.sessions[client], error)

    @_guarded
    async def requestheaders(self, flow: HTTPFlow, session: ObservedSession) -> None:
        head = session.head
        request = flow.request
        assert head is not None
        url = session.url_of(head)
        if session.token is not None:
            head = replace(head, token=session.token)
        begin = partial(self._recorder.begin, url, head, session.origin, session.handshake_fault)
        observation = await in_thread(begin)
        session.observation = observation
        self._observer.require_no_token([head.target, *request.headers.get_all("referer")])
        _keep_to_http(head, request.headers)

        origin = session.origin or parse_url(url)._replace(port=request.port, path="/", query="")
        tls = session.is_tls if session.origin else request.scheme == "https"
        if session.link and session.link.serves(origin, tls):
            session.link.is_reused = True
            observation.reached(session.link.address)
        else:
            if session.link:
                session.link.close()
            dialled = await in_thread(partial(self._dialler.dial, origin))
            observation.reached(dialled.address)
            reader, writer = await self._dialler.streams(dialled, origin, tls=tls)
            session.link = Link(origin, tls, dialled.address, reader, writer)

        # These say which connection to use, and none is sent. The link has done the TLS.
        request.data.host = session.link.name
        request.scheme = "http"
        request.authority = ""
        request.stream = _without_empty(observation.count_sent)

    @_guarded
    async def responseheaders(self, flow: HTTPFlow, session: ObservedSession) -> None:
        reply = flow.response
        observation = session.observation
        assert reply is not None and observation is not None
        observation.answered(reply.status_code, reply.headers.get("content-type"))
        if reply.status_code == 101:
            raise ToolRefused(Reason.PROTOCOL_NOT_ALLOWED, "the server switched protocols")
        if reply.status_code < 200:  # mitmproxy would take it for the whole reply.
            raise FetchFailed(Reason.HTTP_ERROR, "the logger cannot relay an interim reply")
        reply.stream = _without_empty(observation.count_received)

    @_guarded
    async def response(self, flow: HTTPFlow, session: ObservedSession) -> None:
        if session.observation and await self._end(session, None):
            session.cut()

    async def error(self, flow: HTTPFlow) -> None:
        session = self.sessions[flow.client_conn]
        if session.observation:
            await self.stop(session, cut_short())
            # The server closed an idle connection as we used it. Clients retry if we do the same.
            if session.link and session.link.is_reused:
                session.last_reply = None

    async def stop(self, session: ObservedSession, error: FetchError) -> None:
        """Records why the session's request goes no further, and words the client's reply."""
        if session.observation:
            error = await self._end(session, error) or error
        elif error.reason != Reason.AUDIT_FAILED:  # That one is in the log already.
            method = session.head.method if session.head else ""
            refuse = partial(self._recorder.refuse, error, session.bare_url(), method)
            error = await in_thread(refuse)
        session.last_reply = ProxyReply.of_error(error, ProxyStatus(error.reason, error.attempt_id))
        if session.link:
            session.link.close()

    async def _end(self, session: ObservedSession, error: FetchError | None) -> FetchError | None:
        observation = session.observation
        session.observation = None
        assert observation is not None
        return await in_thread(partial(self._recorder.end, observation, error))


def cut_short() -> FetchFailed:
    # mitmproxy's own message may quote a header.
    return FetchFailed(Reason.HTTP_ERROR, "the client or the server left, or broke HTTP's rules")


def _keep_to_http(head: ClientRequest, headers: Headers) -> None:
    """Removes what was meant for the proxy, and any offer to leave HTTP/1."""
    require_plain_read(replace(head, method="GET"))  # Any method will do, but no upgrade.
    if "upgrade" in headers:
        headers.pop("connection", None)
    for name in ("proxy-authorization", "proxy-connection", "upgrade", "http2-settings"):
        headers.pop(name, None)


def _without_empty(count: Callable[[bytes], bytes]) -> Callable[[bytes], list[bytes]]:
    """Count each chunk, and drop an empty one, which would be written as the end of the body."""
    return lambda chunk: [count(chunk)] if chunk else []


def _bug(error: Exception) -> ToolRefused:
    # Its text may quote a header, so only its type is kept.
    kind = type(error).__name__
    warn(f"a request was refused after an unexpected {kind}")
    return ToolRefused(Reason.INTERNAL_ERROR, f"please report this bug in judgefetch: {kind}")
