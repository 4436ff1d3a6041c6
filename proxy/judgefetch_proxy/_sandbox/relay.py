"""Carries connections from the ports inside the sandbox to the proxy, and nowhere else."""

import asyncio
import base64
import socket
from collections.abc import Sequence
from contextlib import suppress

from judgefetch._for_proxy import ModelRoute, proxy_status
from judgefetch_proxy._sandbox.environment import PROXY_PORT

# Each takes two descriptors, and the usual limit is 1,024. Further clients wait to be accepted.
_MAX_CONNECTIONS = 400
_CHUNK = 1 << 16
_FIRST_UNPRIVILEGED_PORT = 1024

type Entrances = dict[str, bytes]
"""Each ADDRESS:PORT to listen on inside, and what the proxy is sent first for its clients."""


def entrances(routes: Sequence[ModelRoute], token: str | None) -> Entrances:
    """List the proxy's port and each local model's: many clients use no proxy for loopback."""
    secret = base64.b64encode(f"{proxy_status.CALL_USER}:{token}".encode()).decode()
    login = f"Proxy-Authorization: Basic {secret}\r\n" if token else ""
    ports = {f"127.0.0.1:{PROXY_PORT}": b""}
    for route in routes:
        origin = route.origin
        address = route.address
        is_local = address is not None and address.is_loopback and address.version == 4
        if is_local and origin.port >= _FIRST_UNPRIVILEGED_PORT:
            connect = f"CONNECT {origin.authority} HTTP/1.1\r\n{login}\r\n"
            ports.setdefault(f"{address}:{origin.port}", connect.encode())
    return ports


async def relay(listeners: Sequence[socket.socket], ports: Entrances, proxy_port: int) -> None:
    """Accept and relay connections, until cancelled."""
    loop = asyncio.get_running_loop()
    slots = asyncio.Semaphore(_MAX_CONNECTIONS)

    async def accept(listener: socket.socket, connect: bytes) -> None:
        listener.setblocking(False)
        while await slots.acquire():
            client, _ = await loop.sock_accept(listener)
            task = group.create_task(_relay_one(client, proxy_port, connect))
            task.add_done_callback(lambda _: slots.release())

    async with asyncio.TaskGroup() as group:
        for listener, connect in zip(listeners, ports.values(), strict=True):
            group.create_task(accept(listener, connect))


async def _relay_one(client: socket.socket, port: int, connect: bytes) -> None:
    with suppress(OSError), client, socket.socket() as proxy:
        for sock in (client, proxy):
            sock.setblocking(False)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.get_running_loop().sock_connect(proxy, ("127.0.0.1", port))
        if connect:
            await _connect_for(client, proxy, connect)
        async with asyncio.TaskGroup() as group:
            outward = group.create_task(_copy(client, proxy))
            await _copy(proxy, client)
            outward.cancel()  # Once the proxy has closed its side, the connection is over.


async def _connect_for(client: socket.socket, proxy: socket.socket, connect: bytes) -> None:
    """Send a CONNECT for the client, which sees the reply only if that is a refusal."""
    loop = asyncio.get_running_loop()
    reply = b""
    await loop.sock_sendall(proxy, connect)
    while b"\r\n\r\n" not in reply:
        chunk = await loop.sock_recv(proxy, _CHUNK)
        if not chunk:
            break
        reply += chunk
    if not reply.startswith(b"HTTP/1.1 200 "):
        await loop.sock_sendall(client, reply)


async def _copy(source: socket.socket, sink: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while chunk := await loop.sock_recv(source, _CHUNK):
            await loop.sock_sendall(sink, chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
