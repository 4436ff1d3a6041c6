"""One GET of an admitted URL, directly or through the sidecar, on a pooled or new connection."""

import itertools
import os
import socket
import time
import weakref
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._base.threads import caller_was_cancelled
from judgefetch._egress.connection import Connection, Dropped, Headers, Response
from judgefetch._egress.dialling import AdmitAddresses, Dial, Dialler, dial_address
from judgefetch._egress.exchange import Exchange, Transient, note_cut, read_relayed, read_reply
from judgefetch._egress.hosts import Hosts
from judgefetch._egress.model_server import ModelServer
from judgefetch._egress.sidecar import Sidecar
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
        self,
        target: Target,
        exchange: Exchange,
        deadline: Deadline,
        find: str | None = None,
        accept: str | None = None,
    ) -> None:
        """Ends with a whole text body or a redirect in `exchange`, or raises."""
        url = target.sent
        with self._hosts.turn(url.authority, deadline):
            _require_wanted()
            try:
                if isinstance(self._route, Sidecar):
                    self._get_through(self._route, target, exchange, deadline, find)
                else:
                    self._get_direct(self._route, url, exchange, deadline, accept or _ACCEPT)
            except (Transient, Dropped) as error:  # Callers see only the public types.
                raise FetchFailed(error.reason, error.hint, error.status) from None

    def open_tunnel(self, target: Target, exchange: Exchange, deadline: Deadline) -> socket.socket:
        """A bare connection to a checked address of one of the proxy's `tunnel_hosts`."""
        assert isinstance(self._route, Dialler)
        checked = self._route.checked_addresses(target.sent, deadline)
        sock, address = self._route.connect(target.sent, checked, deadline, tls=False)
        exchange.reached(address)
        return sock

    @contextmanager
    def open_model(
        self, target: Target, exchange: Exchange, deadline: Deadline
    ) -> Iterator[ModelServer]:
        """A new connection to one of `proxy.models`. No page ever shares it."""
        assert isinstance(self._route, Dialler)
        sock, address = self._route.connect_to_model(target.sent, deadline, tls=target.tls)
        exchange.reached(address)
        with closing(Connection(sock, address)) as connection:
            yield ModelServer(connection, target, exchange)

    def describe_call(self, deadline: Deadline) -> bytes:
        assert isinstance(self._route, Sidecar)
        return self._route.describe_call(deadline)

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

    def _get_direct(
        self, dialler: Dialler, url: Url, exchange: Exchange, deadline: Deadline, accept: str
    ) -> None:
        hosts, authority = self._hosts, url.authority
        hosts.wait_to_send(authority, deadline)
        connection = hosts.take(authority)
        # A retry makes no second lookup, which could answer differently.
        checked = connection.checked if connection else dialler.checked_addresses(url, deadline)
        for tries in itertools.count(1):
            connection = connection or self._connect(dialler, url, checked, deadline)
            exchange.reached(connection.address)
            try:
                with self._request(connection, url, deadline, accept=accept) as response:
                    read_reply(response, exchange, self._config, deadline)
                if connection.was_cut:
                    note_cut(exchange)
                return
            except Dropped:
                if tries > 1:
                    raise
            except Transient as reply:
                if reply.is_for_host:
                    hosts.slow_down(authority, reply.pause)
                if tries >= reply.max_tries or reply.pause >= deadline.remaining():
                    raise
                time.sleep(reply.pause)
            hosts.wait_to_send(authority, deadline)
            exchange.retried, connection = True, None

    def _get_through(
        self,
        sidecar: Sidecar,
        target: Target,
        exchange: Exchange,
        deadline: Deadline,
        find: str | None,
    ) -> None:
        """The retry and the circuit breaker are the sidecar's."""
        # Under a call, the sidecar needs the URL as it was cited, and strips the query itself.
        url = target.url if sidecar.has_call else target.sent

        def request(connection: Connection) -> None:
            with self._request(connection, url, deadline, sidecar.headers(find)) as response:
                read_relayed(response, exchange, self._config, deadline)

        if idle := self._hosts.take(url.authority):
            try:
                return request(idle)
            except Dropped:
                # With no reply at all, the sidecar closed the idle connection as we took it.
                if exchange.status is not None:
                    raise
        try:
            connection = sidecar.connect(url, deadline)
        except FetchError as refusal:
            exchange.sidecar_attempt = refusal.attempt_id
            raise
        return request(connection)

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
        more: Headers = (),
        accept: str = _ACCEPT,
    ) -> Iterator[Response]:
        headers = [
            ("Host", url.authority),
            ("User-Agent", self._config.network.user_agent),
            ("Accept", accept),
            ("Accept-Encoding", "gzip"),
            *more,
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
