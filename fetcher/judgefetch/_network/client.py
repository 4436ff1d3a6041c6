"""One GET of an admitted URL: the steps from the circuit breaker to the body."""

import os
import socket
import time
import weakref
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

from judgefetch._config import Config
from judgefetch._deadline import Deadline
from judgefetch._network.body import read_body, require_text
from judgefetch._network.connection import Connection, Dropped, Headers, Response
from judgefetch._network.dialling import AdmitAddresses, Dial, Dialler, dial_address, first_to_open
from judgefetch._network.hosts import Hosts
from judgefetch_allowlist.addresses import Address
from judgefetch_allowlist.policy import Target
from judgefetch_allowlist.reasons import FetchFailed, InputError, Reason
from judgefetch_allowlist.urls import Url

_ACCEPT = "text/html,application/xhtml+xml,text/*;q=0.9,*/*;q=0.5"
_PASSING_STATUSES = (429, 502, 503, 504)
_RETRY_PAUSE_S = 0.1


@dataclass
class Exchange:
    """What the wire showed. It is filled in as it goes, so a failure is recorded with it."""

    address: str | None = None
    status: int | None = None
    headers: Headers = ()
    location: str | None = None
    """Set, maybe to nothing, exactly where the reply is a redirect."""
    content_type: str = ""
    body: bytes = b""
    retried: bool = False
    flags: tuple[str, ...] = ()

    def reached(self, address: Address | None) -> None:
        self.address = str(address) if address else None
        self.flags = () if address else ("address_unchecked",)


class _Busy(FetchFailed):
    """A status that may pass."""

    pause = _RETRY_PAUSE_S


class Network:
    def __init__(self, config: Config, admit: AdmitAddresses, dial: Dial | None = None) -> None:
        if config.network.sidecar:
            raise InputError("network.sidecar is not supported")
        self._config = config
        self._dialler = Dialler(config.network, admit, dial or dial_address)
        self._hosts_by_process: dict[int, Hosts] = {}

    def get(self, target: Target, exchange: Exchange, deadline: Deadline) -> None:
        """Ends with a whole text body or a redirect in `exchange`, or raises."""
        url = target.sent
        with self._hosts.turn(url.authority, deadline):
            connection = self._hosts.take(url.authority)
            if connection is None:
                checked = self._dialler.checked_addresses(url, deadline)
                connection = self._connect(url, checked, deadline)
            try:
                return self._request(connection, url, exchange, deadline)
            except Dropped:
                pass
            except _Busy as busy:
                if busy.pause >= deadline.remaining():
                    raise
                time.sleep(busy.pause)
            # One retry, with no second lookup that could answer differently.
            exchange.retried = True
            connection = self._connect(url, connection.checked, deadline)
            return self._request(connection, url, exchange, deadline)

    def open_tunnel(self, url: Url, exchange: Exchange, deadline: Deadline) -> socket.socket:
        """A bare connection to a checked address of one of the proxy's `tunnel_hosts`."""
        checked = self._dialler.checked_addresses(url, deadline)
        sock, address = first_to_open(self._dialler.open_tcp, url, checked, deadline)
        exchange.reached(address)
        return sock

    def close(self) -> None:
        self._hosts.close()

    @property
    def _hosts(self) -> Hosts:
        """A forked child must share neither the parent's TLS streams nor its locks."""
        pid = os.getpid()
        if pid not in self._hosts_by_process:
            hosts = self._hosts_by_process.setdefault(pid, Hosts(self._config.limits.max_per_host))
            weakref.finalize(self, _close_in_process, hosts, pid)
        return self._hosts_by_process[pid]

    def _connect(self, url: Url, checked: Sequence[Address], deadline: Deadline) -> Connection:
        deadline.remaining()  # Time that was lost elsewhere is not the host's failure.
        try:
            connection = self._dialler.connect(url, checked, deadline)
        except FetchFailed:
            self._hosts.note_connect(url.authority, worked=False)
            raise
        self._hosts.note_connect(url.authority, worked=True)
        return connection

    def _request(
        self, connection: Connection, url: Url, exchange: Exchange, deadline: Deadline
    ) -> None:
        exchange.reached(connection.address)
        headers = [
            ("Host", url.authority),
            ("User-Agent", self._config.network.user_agent),
            ("Accept", _ACCEPT),
            ("Accept-Encoding", "gzip"),
        ]
        try:
            response = connection.request("GET", url.request_target, headers, deadline)
            self._read(response, exchange, deadline)
        finally:
            if connection.is_reusable:
                self._hosts.keep(url.authority, connection)
            else:
                connection.close()

    def _read(self, response: Response, exchange: Exchange, deadline: Deadline) -> None:
        status = exchange.status = response.status
        exchange.headers = response.headers
        if status // 100 == 3:
            location = (response.header("location") or [""])[0]
            exchange.location = location.encode("latin-1").decode(errors="replace")
            return
        hint = f"the server answered {status}"
        if status in _PASSING_STATUSES:
            busy = _Busy(Reason.HTTP_ERROR, hint, status)
            busy.pause = _retry_after(response)
            raise busy
        if status // 100 != 2 or status == 206:  # 206 is part of a page, and we asked for all.
            fix = "; some sites want another network.user_agent" if status == 403 else ""
            raise FetchFailed(Reason.HTTP_ERROR, hint + fix, status)
        exchange.content_type = require_text(response, pdf=self._config.pdf)
        exchange.body = read_body(response, self._config.limits.max_download_bytes, deadline)


def _retry_after(response: Response) -> float:
    value = (response.header("retry-after") or [""])[0]
    if value.isascii() and value.isdigit():
        return float(value)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(0.0, mktime_tz(date) - time.time())
    return _RETRY_PAUSE_S


def _close_in_process(hosts: Hosts, pid: int) -> None:
    if os.getpid() == pid:
        hosts.close()
