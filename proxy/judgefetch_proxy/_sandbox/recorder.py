"""The port on which a `Fetcher` inside the sandbox hands over what it records."""

import asyncio
import socket
from contextlib import suppress
from functools import partial

from judgefetch._for_proxy import in_thread
from judgefetch._for_proxy.sandbox import SandboxedRecords

_MAX_RECORD_BYTES = 128_000_000
_CHUNK = 1 << 20


async def take_records(listener: socket.socket, records: SandboxedRecords) -> None:
    """Take one record from each connection, until cancelled."""
    loop = asyncio.get_running_loop()
    listener.setblocking(False)
    while True:
        client, _ = await loop.sock_accept(listener)
        with client, suppress(OSError):
            data = bytearray()
            while len(data) <= _MAX_RECORD_BYTES:
                chunk = await loop.sock_recv(client, _CHUNK)
                if not chunk:
                    break
                data += chunk
            await loop.sock_sendall(client, await in_thread(partial(records.take, data)))
