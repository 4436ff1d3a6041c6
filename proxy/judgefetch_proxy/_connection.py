"""One client's connection: mitmproxy's handler, with limits and with no way to dial."""

import asyncio
import logging
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any

from mitmproxy.connection import ConnectionState
from mitmproxy.options import Options
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.layers.tls import TlsFailedClientHook, TlsStartClientHook
from mitmproxy.proxy.mode_specs import ProxyMode
from mitmproxy.proxy.server import ConnectionIO, LiveConnectionHandler

from judgefetch._for_proxy import OpenTunnel, in_thread, warn
from judgefetch_allowlist.reasons import FetchError, FetchFailed, Reason
from judgefetch_allowlist.rules.urls import Url
from judgefetch_proxy._authority import Authority
from judgefetch_proxy._layers import BlockingWorkHook, Requests
from judgefetch_proxy._models.turn import RoutedTurn
from judgefetch_proxy._responder import Responder

# mitmproxy restarts its idle timer on every byte, even of an endless request, so we use our own.
_OPTIONS = Options(tcp_timeout=10**9)
_MODE = ProxyMode.parse("regular")


class ClientConnection(LiveConnectionHandler):
    def __init__(
        self,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        responder: Responder,
        authority: Authority,
    ) -> None:
        super().__init__(reader, writer, _OPTIONS, _MODE)
        self.responder = responder
        self.is_draining = False
        self.tls_as: Url | None = None
        self.tunnel: OpenTunnel | None = None
        self.token: str | None = None
        self.turn: RoutedTurn | None = None
        self.layer = Requests(self.layer.context, self)
        self._authority = authority
        self._reader = reader
        self._writer = writer
        self._tunnel_fault: FetchError | None = None
        self._has_spoken = False
        self._relay: asyncio.StreamWriter | None = None
        self._active_at = time.monotonic()
        self._hooks: set[asyncio.Task[Any] | None] = set()
        self._working = False
        self._settled = asyncio.Event()
        self._settled.set()

    async def serve(self) -> None:
        try:
            await self.handle_client()
            await self._settled.wait()
            self._writer.close()
            with suppress(OSError):
                await self._writer.wait_closed()
        finally:
            self.cut()
            if self.tunnel:
                await in_thread(
                    partial(self.responder.close_tunnel, self.tunnel, self._tunnel_fault)
                )

    @property
    def is_gone(self) -> bool:
        return self._writer.is_closing()

    @property
    def is_busy(self) -> bool:
        """Whether closing it now would interrupt a request, a tunnel or a reply."""
        return bool(self._hooks or self.tunnel or self._writer.transport.get_write_buffer_size())

    @property
    def silent_s(self) -> float:
        """How long it has been open without sending a byte. 0 once it has sent one."""
        return 0 if self._has_spoken or self.is_gone else time.monotonic() - self._active_at

    @property
    def is_overdue(self) -> bool:
        if self.turn and (self.is_gone or self._reader.at_eof()):
            return True  # Nobody waits for the model any more.
        settings = self.responder.settings
        limit_s = settings.tunnel_idle_s if self._relay else settings.idle_s
        return not self._working and time.monotonic() > self._active_at + limit_s

    def cut(self) -> None:
        self._writer.transport.abort()
        if self.turn:
            self.turn.interrupt()
        if self._relay:
            self._relay.transport.abort()
        for io in self.transports.values():
            if io.handler:  # After a half-close, nothing else wakes it.
                io.handler.cancel()

    def cut_tunnel(self, fault: FetchError) -> None:
        """End the tunnel, with this as its outcome."""
        self._tunnel_fault = fault
        self.cut()

    async def hook_task(self, hook: commands.StartHook) -> None:
        task = asyncio.current_task()
        self._hooks.add(task)
        self._settled.clear()
        try:
            await super().hook_task(hook)
        except Exception as bug:
            self._crashed(type(bug))
        finally:
            self._hooks.discard(task)
            if not self._hooks:
                self._settled.set()

    async def handle_hook(self, hook: commands.StartHook) -> None:
        if isinstance(hook, BlockingWorkHook):
            # A client that asks without reading must not pile up replies in our memory.
            await super().drain_writers()  # type: ignore[no-untyped-call]
            if self.turn and self.is_gone:
                self.turn.interrupt()
            hook.result = await self._work(hook.work)
        elif isinstance(hook, TlsStartClientHook):
            assert self.tls_as is not None
            hook.data.ssl_conn = self._authority.accept(self.tls_as)
        elif isinstance(hook, TlsFailedClientHook):
            hint = "the client gave up the handshake; it must trust the proxy's --ca-out file"
            error = FetchFailed(Reason.TLS_FAILED, hint)
            await self._work(partial(self.responder.refuse, error, str(self.tls_as), "CONNECT"))

    async def drain_writers(self) -> None:
        """Wait between reads until the hooks have ended, so that input does not pile up."""
        await super().drain_writers()  # type: ignore[no-untyped-call]
        await self._settled.wait()

    async def open_connection(self, command: commands.OpenConnection) -> None:
        """Give mitmproxy the tunnel's socket. It never looks up or dials."""
        assert self.tunnel is not None and self._relay is None
        server = command.connection
        sock = self.tunnel.duplicate_socket()  # Already connected, so asyncio only wraps it.
        reader, self._relay = await asyncio.open_connection(sock=sock)  # noqa: TID251
        server.state = ConnectionState.OPEN
        self.transports[server] = ConnectionIO(asyncio.current_task(), reader, self._relay)
        await self.server_event(events.OpenConnectionCompleted(command, None))
        await self.handle_connection(server)

    async def server_event(self, event: events.Event) -> None:
        if isinstance(event, events.DataReceived):
            self._has_spoken = True
            if self._relay:
                self._active_at = time.monotonic()
        await super().server_event(event)

    def log(self, message: str, level: int = logging.INFO, exc_info: Any = None) -> None:
        """Drops mitmproxy's messages, which quote clients. An error closes the connection."""
        if level >= logging.ERROR:
            self._crashed(exc_info[0] if isinstance(exc_info, tuple) else sys.exc_info()[0])

    async def _work[T](self, work: Callable[[], T]) -> T:
        self._working = True
        try:
            return await in_thread(work)
        finally:
            self._working = False
            self._active_at = time.monotonic()

    def _crashed(self, kind: type[BaseException] | None) -> None:
        warn(f"a connection was cut after an unexpected {kind.__name__ if kind else 'error'}")
        self.cut()
