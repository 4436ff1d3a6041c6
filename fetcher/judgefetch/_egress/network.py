"""One GET of an admitted URL, directly or through the sidecar, on a pooled or new connection."""

import os
import socket
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._base.threads import caller_was_cancelled
from judgefetch._egress.connection import Connection, Dropped, Headers, Response
from judgefetch._egress.dialling import AdmitAddresses, Dial, Dialler, dial_address
from judgefetch._egress.exchange import Exchange, flagged_if_cut, read_relayed, read_reply, retry_of
from judgefetch._egress.hosts import Hosts
from judgefetch._egress.model_server import ModelServer
from judgefetch._egress.sidecar import Sidecar, ToolNote
from judgefetch._egress.steps import Target
from judgefetch_allowlist.reasons import FetchError, FetchFailed, Reason
from judgefetch_allowlist.rules.addresses import Address
from judgefetch_allowlist.rules.urls import Url

_ACCEPT = "text/html,application/xhtml+xml,text/*;q=0.9,*/*;q=0.5"


class Network:
    def __init__(self, config: Config, admit: AdmitAddresses, dial: Dial | None = None) -> None:
        settings = config.network
        self._config = config
        self._route: Sidecar | Dialler = (
            Sidecar(settings.sidecar, settings)
            if settings.sidecar
            else Dialler(settings, admit, dial or dial_address)
        )
        self._hosts_by_process: dict[int, Hosts] = {}

    def get(
        self, target: Target, deadline: Deadline, note: ToolNote, accept: str | None = None
    ) -> Exchange:
        """Request the URL. The exchange ends in a whole text body, a redirect or a failure."""
        try:
            with self._hosts.turn(target.sent.authority, deadline):
                _require_wanted()
                if isinstance(self._route, Sidecar):
                    return self._get_through(self._route, target, deadline, note)
                return self._get_direct(self._route, target.sent, deadline, accept or _ACCEPT)
        except FetchError as error:
            return Exchange().failed(error)

    def open_tunnel(self, target: Target, deadline: Deadline) -> tuple[socket.socket, Exchange]:
        """Open a bare connection to a checked address of one of the proxy's `tunnel_hosts`."""
        assert isinstance(self._route, Dialler)
        checked = self._route.checked_addresses(target.sent, deadline)
        sock, address = self._route.connect(target.sent, checked, deadline, tls=False)
        return sock, Exchange.reaching(address)

    def open_model(self, target: Target, deadline: Deadline) -> tuple[ModelServer, Exchange]:
        """Open a new connection to one of `proxy.models`. No page ever shares it."""
        assert isinstance(self._route, Dialler)
        sock, address = self._route.connect_to_model(target.sent, deadline, tls=target.tls)
        server = ModelServer(Connection(sock, address), target, self._config.network.user_agent)
        return server, Exchange.reaching(address)

    def describe_call(self, deadline: Deadline) -> bytes:
        assert isinstance(self._route, Sidecar)
        return self._route.describe_call(deadline)

    def close(self) -> None:
        self._hosts.close()

    @property
    def _hosts(self) -> Hosts:
        """This process's connections. A forked child shares no TLS stream or lock of its parent."""
        pid = os.getpid()
        if pid not in self._hosts_by_process:
            hosts = self._hosts_by_process.setdefault(pid, Hosts(self._config.limits))
            weakref.finalize(self, _close_in_process, hosts, pid)
        return self._hosts_by_process[pid]

    def _get_direct(self, dialler: Dialler, url: Url, deadline: Deadline, accept: str) -> Exchange:
        self._hosts.wait_to_send(url.authority, deadline)
        connection = self._hosts.take(url.authority)
        if connection is None:
            checked = dialler.checked_addresses(url, deadline)
            connection = self._connect(dialler, url, checked, deadline)
        exchange = self._ask_origin(connection, url, deadline, accept, retried=False)
        tries = 1
        try:
            while self._wait_to_retry(exchange, tries, url.authority, deadline):
                exchange = replace(exchange, retried=True)
                # A retry makes no second lookup, which could answer differently.
                connection = self._connect(dialler, url, connection.checked, deadline)
                exchange = self._ask_origin(connection, url, deadline, accept, retried=True)
                tries += 1
        except FetchError as error:
            return exchange.failed(error)
        return exchange

    def _ask_origin(
        self, connection: Connection, url: Url, deadline: Deadline, accept: str, *, retried: bool
    ) -> Exchange:
        begun = Exchange.reaching(connection.address, retried=retried)
        try:
            with self._request(connection, url, deadline, accept=accept) as response:
                exchange = read_reply(response, begun, self._config, deadline)
        except FetchError as error:
            return begun.failed(error)
        return flagged_if_cut(exchange) if connection.was_cut else exchange

    def _wait_to_retry(
        self, exchange: Exchange, tries: int, authority: str, deadline: Deadline
    ) -> bool:
        """Wait as long as the host asks, and say whether to send the request again."""
        retry = retry_of(exchange)
        if retry is None:
            return False
        if retry.is_for_host:
            self._hosts.slow_down(authority, retry.pause_s)
        if tries >= retry.max_tries or retry.pause_s >= deadline.remaining():
            return False
        time.sleep(retry.pause_s)
        self._hosts.wait_to_send(authority, deadline)
        return True

    def _get_through(
        self, sidecar: Sidecar, target: Target, deadline: Deadline, note: ToolNote
    ) -> Exchange:
        """Ask the sidecar, which has the retry and the circuit breaker."""
        url, headers = sidecar.request_for(target, note)
        if idle := self._hosts.take(url.authority):
            # With no reply at all, the sidecar closed the idle connection as we took it.
            with suppress(Dropped):
                return self._ask_sidecar(idle, url, headers, deadline)
        try:
            connection = sidecar.connect(url, deadline, note)
        except FetchError as refusal:
            return Exchange(sidecar_attempt=refusal.attempt_id).failed(refusal)
        return self._ask_sidecar(connection, url, headers, deadline)

    def _ask_sidecar(
        self, connection: Connection, url: Url, headers: Headers, deadline: Deadline
    ) -> Exchange:
        with self._request(connection, url, deadline, headers) as response:
            return read_relayed(response, self._config, deadline)

    def _connect(
        self, dialler: Dialler, url: Url, checked: Sequence[Address], deadline: Deadline
    ) -> Connection:
        deadline.remaining()  # Time that was lost elsewhere is not the host's failure.
        try:
            sock, address = dialler.connect(url, checked, deadline)
        except FetchFailed:
            self._hosts.note_connect(url.authority, worked=False)
            raise
        self._hosts.note_connect(url.authority, worked=True)
        return Connection(sock, address, checked)

    @contextmanager
    def _request(
        self,
        connection: Connection,
        url: Url,
        deadline: Deadline,
        extra_headers: Headers = (),
        accept: str = _ACCEPT,
    ) -> Iterator[Response]:
        headers = [
            ("Host", url.authority),
            ("User-Agent", self._config.network.user_agent),
            ("Accept", accept),
            ("Accept-Encoding", "gzip"),
            *extra_headers,
        ]
        try:
            _require_wanted()
            yield connection.request("GET", url.request_target, headers, deadline)
        finally:
            if connection.is_idle:
                self._hosts.keep(url.authority, connection)
            else:
                connection.close()


def _require_wanted() -> None:
    if caller_was_cancelled():
        raise FetchFailed(Reason.TIMEOUT, "its task was cancelled before the request was sent")


def _close_in_process(hosts: Hosts, pid: int) -> None:
    if os.getpid() == pid:
        hosts.close()
