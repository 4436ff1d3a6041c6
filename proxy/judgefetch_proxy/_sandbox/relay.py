"""Carries connections from the port inside the sandbox to the proxy, and nowhere else."""

import asyncio
import socket
from contextlib import suppress

# Each takes two descriptors, and the usual limit is 1,024. Further clients wait to be accepted.
_MAX_CONNECTIONS = 400
_CHUNK = 1 << 16


async def relay(listener: socket.socket, port: int) -> None:
    """Runs until cancelled."""
    loop, slots = asyncio.get_running_loop(), asyncio.Semaphore(_MAX_CONNECTIONS)
    listener.setblocking(False)
    async with asyncio.TaskGroup() as group:
        while await slots.acquire():
            client, _ = await loop.sock_accept(listener)
            group.create_task(_relay_one(client, port)).add_done_callback(lambda _: slots.release())


async def _relay_one(client: socket.socket, port: int) -> None:
    with suppress(OSError), client, socket.socket() as proxy:
        for sock in (client, proxy):
            sock.setblocking(False)
            sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        await asyncio.get_running_loop().sock_connect(proxy, ("127.0.0.1", port))
        async with asyncio.TaskGroup() as group:
            outward = group.create_task(_copy(client, proxy))
            await _copy(proxy, client)
            outward.cancel()  # Once the proxy has closed its side, the connection is over.


async def _copy(source: socket.socket, sink: socket.socket) -> None:
    loop = asyncio.get_running_loop()
    with suppress(OSError):
        while chunk := await loop.sock_recv(source, _CHUNK):
            await loop.sock_sendall(sink, chunk)
    with suppress(OSError):
        sink.shutdown(socket.SHUT_WR)
