"""Connections that the proxy has no room for. They get 503, unless they ask for /healthz."""

import asyncio
from contextlib import suppress

from judgefetch._for_proxy import proxy_status
from judgefetch_proxy._messages import ProxyReply
from judgefetch_proxy._monitor import HEALTHY, Monitor

_WAIT_S = 1.0
_MAX_WAITING = 128
_HEALTH_CHECKS = (b"GET /healthz", b"HEAD /healthz")
_TOO_MANY = ProxyReply(
    503, b"The proxy has too many connections open.\n", account=proxy_status.FULL
)


class Overflow:
    def __init__(self, monitor: Monitor) -> None:
        self._monitor = monitor
        self._waiting: dict[asyncio.Timeout, None] = {}
        """Oldest first."""

    async def answer(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        sent = await self._first_bytes(reader)
        is_health_check = sent.startswith(_HEALTH_CHECKS)
        if not is_health_check:
            self._monitor.turned_away.inc()
        reply = HEALTHY if is_health_check else _TOO_MANY
        writer.write(reply.encode(last=True, head_only=sent.startswith(b"HEAD ")))
        writer.close()

    async def _first_bytes(self, reader: asyncio.StreamReader) -> bytes:
        if len(self._waiting) >= _MAX_WAITING:  # A flood gives way to whoever came after it.
            oldest = next(iter(self._waiting))
            del self._waiting[oldest]
            if not oldest.expired():
                oldest.reschedule(0)
        with suppress(OSError):
            async with asyncio.timeout(_WAIT_S) as wait:
                self._waiting[wait] = None
                try:
                    return await reader.read(4096)
                finally:
                    self._waiting.pop(wait, None)
        return b""
