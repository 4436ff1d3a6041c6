"""The listening socket and the life of the process: limits, reloading and draining."""

import asyncio
import gc
import os
import resource
import signal
import socket
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from judgefetch._for_proxy import OpenTunnel, allow_threads, in_thread, warn
from judgefetch_allowlist.reasons import FetchError, InputError, Reason, error_for
from judgefetch_proxy._authority import Authority
from judgefetch_proxy._connection import ClientConnection
from judgefetch_proxy._overflow import Overflow
from judgefetch_proxy._responder import Responder

type Connect = Callable[..., ClientConnection]

_TICK_S = 0.25
_DRAIN_TICK_S = 0.02
_TUNNEL_CHECK_S = 1.0
_OWN_THREADS = 2
"""One reloads the allowlist, and one checks tunnels."""
_BACKLOG = 1024
_CLOSED_PER_COLLECTION = 32
_SILENT_S = 1.0


def serve(responder: Responder, authority: Authority) -> None:
    """Runs the enforcing proxy."""
    responder.read_keys()
    serve_with(responder, authority, ClientConnection)


def serve_with(
    responder: Responder, authority: Authority, connect: Connect, notice: str = ""
) -> None:
    """Serve until SIGTERM or SIGINT, and then until what was under way is recorded."""
    _allow_descriptors(4 * responder.settings.max_connections + 256)
    # A thread for each request under way, so that a slow host holds up no other.
    allow_threads(responder.settings.max_connections + _OWN_THREADS)
    with _listen(responder.settings.endpoint) as listener:
        gc.freeze()  # So that our collections need not walk everything that was imported.
        asyncio.run(_Server(responder, authority, connect).run(listener, notice))


class _Server:
    def __init__(self, responder: Responder, authority: Authority, connect: Connect) -> None:
        self._connect = connect
        self._responder = responder
        self._settings = responder.settings
        self._authority = authority
        self._connections: set[ClientConnection] = set()
        self._by_client: dict[str, dict[ClientConnection, None]] = {}
        """By address, oldest first."""
        self._max_per_client = self._settings.connections_per_client
        self._overflow = Overflow(responder.monitor)
        self._signals = 0
        self._closed = 0
        responder.monitor.connections.set_function(lambda: len(self._connections))

    async def run(self, listener: socket.socket, notice: str) -> None:
        loop = asyncio.get_running_loop()
        loop.set_task_factory(asyncio.eager_task_factory)
        for number in (signal.SIGTERM, signal.SIGINT):
            loop.add_signal_handler(number, self._signalled)
        server = await asyncio.start_server(self._accept, sock=listener, backlog=_BACKLOG)
        address, port = listener.getsockname()[:2]
        warn(f"proxy listening on http://{_as_text(address, port)}")
        if notice:
            warn(notice)
        tunnel_checks = asyncio.create_task(self._check_tunnels())
        while not self._signals:
            await asyncio.sleep(_TICK_S)
            await in_thread(self._responder.gateway.policy.refresh)
            for connection in list(self._connections):
                if connection.is_overdue:
                    connection.cut()
            self._free_closed()
        server.close()
        await self._drain()
        tunnel_checks.cancel()

    async def _accept(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        client = (writer.get_extra_info("peername") or [""])[0]
        if not self._make_room(client):
            await self._overflow.answer(reader, writer)
            return
        # asyncio sets this only on sockets that it made. Without it, a reply can wait 40 ms.
        writer.get_extra_info("socket").setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        connection = self._connect(reader, writer, self._responder, self._authority)
        self._connections.add(connection)
        self._by_client.setdefault(client, {})[connection] = None
        try:
            await connection.serve()
        finally:
            self._connections.discard(connection)
            del self._by_client[client][connection]
            if not self._by_client[client]:
                del self._by_client[client]
            self._closed += 1

    async def _check_tunnels(self) -> None:
        """Cut each tunnel that could no longer be opened, so that none outlasts its call."""
        while True:
            await asyncio.sleep(_TUNNEL_CHECK_S)
            faults: dict[str | None, FetchError | None] = {}
            for connection in list(self._connections):
                tunnel = connection.tunnel
                if tunnel is None:
                    continue
                token = tunnel.token
                if token not in faults:
                    faults[token] = await self._fault_of(tunnel)
                if fault := faults[token]:
                    connection.cut_tunnel(error_for(fault.reason, fault.hint))

    async def _fault_of(self, tunnel: OpenTunnel) -> FetchError | None:
        try:
            return await in_thread(partial(self._responder.gateway.tunnel_fault, tunnel))
        except RuntimeError:  # A check that cannot run is no pass.
            return error_for(Reason.INTERNAL_ERROR, "there was no thread to check the token on")

    def _make_room(self, client: str) -> bool:
        """Say whether a client has room, closing a silent socket of its own if that makes some."""
        own = self._by_client.get(client, {})  # Programs on one machine share an address.
        is_full = len(self._connections) >= self._settings.max_connections
        if not is_full and len(own) < self._max_per_client:
            return True
        for connection in own:
            if connection.silent_s > _SILENT_S:
                connection.cut()
                return True
        return False

    def _free_closed(self) -> None:
        """Collect mitmproxy's layers, whose cycles hold TLS buffers that Python cannot see."""
        if self._closed >= _CLOSED_PER_COLLECTION:
            self._closed = 0
            gc.collect()

    async def _drain(self) -> None:
        """Close each connection once it is idle. A second signal ends the wait."""
        give_up = time.monotonic() + self._settings.drain_s
        while self._connections:
            is_late = time.monotonic() > give_up or self._signals > 1
            for connection in list(self._connections):
                connection.is_draining = True
                if is_late or not connection.is_busy:
                    connection.cut()
            await asyncio.sleep(_DRAIN_TICK_S)

    def _signalled(self) -> None:
        self._signals += 1


def _listen(endpoint: tuple[str, int]) -> socket.socket:
    address, port = endpoint
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        return socket.create_server((address, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        why = os.strerror(error.errno or 0)
        where = _as_text(address, port)
        raise InputError(f"cannot listen on {where}: {why}; give another --listen") from None


def _as_text(address: str, port: int) -> str:
    return f"[{address}]:{port}" if ":" in address else f"{address}:{port}"


def _allow_descriptors(wanted: int) -> None:
    """Raise the soft limit, since the usual 1,024 would be met before `max_connections`."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    if 0 <= soft < wanted:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
