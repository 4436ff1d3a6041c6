"""The way out for `proxy --observe`, which asks no allowlist but keeps the address rules.

A host is looked up once, every address is checked, and only those are dialled. mitmproxy is handed
the open connection, and never a name or an address that it could dial itself.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable
from typing import Any, NamedTuple

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._egress.dialling import Dialler, dial_address
from judgefetch._egress.policy import Policy
from judgefetch._egress.tls import tls_context
from judgefetch._ledger.attempt import Attempt
from judgefetch_allowlist.reasons import FetchFailed, InputError, Reason
from judgefetch_allowlist.rules.urls import Url

type OnThread = Callable[[Callable[[], Any]], Awaitable[Any]]


class Opened(NamedTuple):
    reader: asyncio.StreamReader
    writer: asyncio.StreamWriter
    address: str


class ObservingDialler:
    def __init__(self, config: Config, policy: Policy, on_thread: OnThread) -> None:
        if config.network.unsafe_upstream_resolves:
            raise InputError(
                "--observe forwards to any host, so it must check addresses itself; "
                "turn network.unsafe_upstream_resolves off"
            )
        self._dialler = Dialler(config.network, policy.admit_addresses, dial_address)
        self._tls = tls_context(config.network.ca_file)
        self._timeout_s = config.limits.timeout_s
        self._on_thread = on_thread

    async def open(self, url: Url, attempt: Attempt, *, tls: bool) -> Opened:
        """It takes the attempt, since nothing may be looked up before that is in the ledger."""
        deadline = Deadline(self._timeout_s)

        def connect() -> socket.socket:
            checked = self._dialler.checked_addresses(url, deadline)
            sock, address = self._dialler.connect(url, checked, deadline, tls=False)
            attempt.facts["address"] = str(address)
            return sock

        sock = await self._on_thread(connect)
        # asyncio cannot take over a finished handshake, so it makes one, with the tool's context.
        secure: dict[str, Any] = {"ssl": self._tls, "server_hostname": url.host.strip("[]")}
        try:
            async with asyncio.timeout(deadline.remaining()):
                streams = await asyncio.open_connection(sock=sock, **(secure if tls else {}))  # noqa: TID251
        except (TimeoutError, FetchFailed):
            sock.close()
            raise deadline.expired() from None
        except OSError as error:
            hint = f"{url.host}: {error}; a CA of your own goes in network.ca_file"
            raise FetchFailed(Reason.TLS_FAILED, hint) from None
        return Opened(*streams, attempt.facts["address"])
