"""The way out for `proxy --observe`, which asks no allowlist but keeps the address rules.

A host is looked up once, every address is checked, and only those are dialled. mitmproxy is handed
the open connection, and never a name or an address that it could dial itself.
"""

import asyncio
import socket
from typing import Any, NamedTuple

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._egress.dialling import Dialler, dial_address
from judgefetch._egress.policy import Policy
from judgefetch._egress.tls import tls_context
from judgefetch_allowlist.reasons import FetchFailed, InputError, Reason
from judgefetch_allowlist.rules.urls import Url


class Dialled(NamedTuple):
    sock: socket.socket
    address: str
    deadline: Deadline


class ObservingDialler:
    def __init__(self, config: Config, policy: Policy) -> None:
        if config.network.unsafe_upstream_resolves:
            raise InputError(
                "--observe forwards to any host, so it must check addresses itself; "
                "turn network.unsafe_upstream_resolves off"
            )
        self._dialler = Dialler(config.network, policy.admit_addresses, dial_address)
        self._tls = tls_context(config.network.ca_file)
        self._timeout_s = config.limits.timeout_s

    def dial(self, url: Url) -> Dialled:
        """Look the host up, check it and connect. Call it only once the attempt is recorded."""
        deadline = Deadline(self._timeout_s)
        checked = self._dialler.checked_addresses(url, deadline)
        sock, address = self._dialler.connect(url, checked, deadline, tls=False)
        return Dialled(sock, str(address), deadline)

    async def streams(
        self, dialled: Dialled, url: Url, *, tls: bool
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        """Hand the connection to asyncio."""
        sock, _, deadline = dialled
        # asyncio cannot take over a finished handshake, so it makes one, with the tool's context.
        secure: dict[str, Any] = {"ssl": self._tls, "server_hostname": url.host.strip("[]")}
        try:
            async with asyncio.timeout(deadline.remaining()):
                return await asyncio.open_connection(sock=sock, **(secure if tls else {}))  # noqa: TID251
        except (TimeoutError, FetchFailed):
            sock.close()
            raise deadline.expired() from None
        except OSError as error:
            hint = f"{url.host}: {error}; a CA of your own goes in network.ca_file"
            raise FetchFailed(Reason.TLS_FAILED, hint) from None
