"""Runs the addon in mitmproxy, which loads no other addon or config file, and cannot dial."""

import asyncio
import time
from functools import cache, partial

from mitmproxy.addonmanager import Loader
from mitmproxy.addons.proxyserver import Proxyserver
from mitmproxy.connection import ConnectionState
from mitmproxy.master import Master
from mitmproxy.options import Options
from mitmproxy.proxy import commands, events
from mitmproxy.proxy.context import Context
from mitmproxy.proxy.layer import NextLayer
from mitmproxy.proxy.server import ConnectionIO

from judgefetch_proxy._authority import Authority
from judgefetch_proxy._connection import ClientConnection
from judgefetch_proxy._observe.addon import EgressLogger, cut_short
from judgefetch_proxy._observe.session import ObservedSession
from judgefetch_proxy._responder import Responder
from judgefetch_proxy._server import serve_with

_NOTICE = (
    "WARNING: NOT ENFORCING. With --observe, any HTTP request to a public address is forwarded, "
    "whatever the allowlist says. Use it only to learn what a runner that you trust needs"
)
_MAX_REPLY_HEAD_BYTES = 1 << 20


def observe(responder: Responder, authority: Authority) -> None:
    """Run the egress logger, as `serve` runs the enforcing proxy."""
    logger = EgressLogger(responder, authority)
    serve_with(responder, authority, partial(_ObservedConnection, logger), _NOTICE)


@cache
def _master(logger: EgressLogger) -> Master:
    """Make mitmproxy's master. It needs the running loop, so this waits for the first client."""
    master = Master(Options(rawtcp=False, websocket=False))
    Proxyserver().load(Loader(master))  # type: ignore[no-untyped-call]  # Only for its options.
    master.options.update(connection_strategy="lazy")  # type: ignore[no-untyped-call]
    master.addons.add(logger)  # type: ignore[no-untyped-call]
    return master


class _ObservedConnection(ClientConnection):
    def __init__(
        self,
        logger: EgressLogger,
        reader: asyncio.StreamReader,
        writer: asyncio.StreamWriter,
        responder: Responder,
        authority: Authority,
    ) -> None:
        super().__init__(reader, writer, responder, authority)
        self._logger = logger
        self._master = _master(logger)
        self._session = ObservedSession(self.cut)
        self._moved_at = time.monotonic()
        self._hooks_running = 0
        self._reply_head_bytes = 0
        self.layer = NextLayer(Context(self.client, self._master.options))

    async def serve(self) -> None:
        session = self._session
        self._logger.sessions[self.client] = session
        try:
            await super().serve()
        finally:
            del self._logger.sessions[self.client]
            if session.link:
                session.link.close()
            if session.observation:  # mitmproxy has no hook for a request that is cut.
                await self._logger.stop(session, cut_short())

    @property
    def is_busy(self) -> bool:
        return self._session.observation is not None or super().is_busy

    @property
    def is_overdue(self) -> bool:
        """Whether it has been idle too long. A model may be silent for as long as a tunnel."""
        settings = self.responder.settings
        limit_s = settings.tunnel_idle_s if self._session.observation else settings.idle_s
        return not self._hooks_running and time.monotonic() > self._moved_at + limit_s

    async def handle_hook(self, hook: commands.StartHook) -> None:
        self._hooks_running += 1
        try:
            await self._master.addons.handle_lifecycle(hook)
        finally:
            self._hooks_running -= 1
            self._moved_at = time.monotonic()
            self._reply_head_bytes = 0

    async def open_connection(self, command: commands.OpenConnection) -> None:
        """Give mitmproxy the link that the addon opened for this request, and nothing else."""
        await asyncio.sleep(0)  # Tasks start eagerly, before mitmproxy has filed this one.
        link = self._session.link
        server = command.connection
        if not (link and link.server is None and server.address and server.address[0] == link.name):
            self.transports.pop(server, None)
            await self.server_event(events.OpenConnectionCompleted(command, "not dialled"))
            return
        link.server = server
        server.state = ConnectionState.OPEN
        self.transports[server] = ConnectionIO(asyncio.current_task(), link.reader, link.writer)
        await self.server_event(events.OpenConnectionCompleted(command, None))
        await self.handle_connection(server)

    async def server_event(self, event: events.Event) -> None:
        observation = self._session.observation
        if observation and isinstance(event, events.DataReceived):
            self._moved_at = time.monotonic()
            if event.connection is not self.client and not observation.is_answered:
                self._reply_head_bytes += len(event.data)
                if self._reply_head_bytes > _MAX_REPLY_HEAD_BYTES:  # mitmproxy has no limit.
                    self.cut()
        await super().server_event(event)
