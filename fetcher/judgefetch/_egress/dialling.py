"""From a host name to a socket: look up once, check every address, and dial only those.

`dial_address` is the only place where a request's TCP connection is opened.
"""

import base64
import socket
from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from ipaddress import ip_address, ip_network
from urllib.parse import unquote, urlsplit

from judgefetch._base.config import NetworkSettings
from judgefetch._base.deadline import Deadline
from judgefetch._base.model_routes import named_address
from judgefetch._egress.connection import Connection, Dropped, Headers, Response
from judgefetch._egress.lookup import Resolver
from judgefetch._egress.tls import start_tls, tls_context
from judgefetch_allowlist.reasons import FetchFailed, Reason
from judgefetch_allowlist.rules.addresses import Address, require_allowed
from judgefetch_allowlist.rules.urls import Url

type Dial = Callable[[str, int, float], socket.socket]
"""From an address, a port and a timeout to a connected socket. The lab has a stand-in."""
type AdmitAddresses = Callable[[str, Iterable[Address]], None]

_WAIT_PER_ADDRESS_S = 2.0
_ANYWHERE = (ip_network("0.0.0.0/0"), ip_network("::/0"))


def dial_address(address: str, port: int, timeout: float) -> socket.socket:
    sock = socket.socket(socket.AF_INET6 if ":" in address else socket.AF_INET)
    try:
        sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        sock.settimeout(timeout)
        sock.connect((address, port))
    except BaseException:
        sock.close()
        raise
    return sock


class Dialler:
    def __init__(self, settings: NetworkSettings, admit: AdmitAddresses, dial: Dial) -> None:
        self._settings = settings
        self._admit = admit
        self._dial = dial
        self._resolver = Resolver(settings.nameservers)
        self._tls = tls_context(settings.ca_file)

    def checked_addresses(self, url: Url, deadline: Deadline) -> Sequence[Address]:
        """Empty only where the operator has left the lookup to an upstream proxy."""
        if url.address is not None:
            addresses = [url.address]
        elif self._settings.unsafe_upstream_resolves:
            return ()
        else:
            addresses = self._resolver.lookup(url.host, deadline)
        self._admit(url.host, addresses)
        return addresses

    def connect_to_model(
        self, url: Url, deadline: Deadline, *, tls: bool
    ) -> tuple[socket.socket, Address | None]:
        """An address that the operator wrote may be private. One from a lookup meets every rule."""
        address = named_address(url)
        if address is None:
            return self.connect(url, self.checked_addresses(url, deadline), deadline, tls=tls)
        require_allowed(url.host, address, (), _ANYWHERE)  # Never link-local or metadata.
        # An upstream proxy would take a loopback address for its own.
        return self.connect(url, [address], deadline, tls=tls, direct=address.is_loopback)

    def connect(
        self,
        url: Url,
        checked: Sequence[Address],
        deadline: Deadline,
        *,
        tls: bool = True,
        direct: bool = False,
    ) -> tuple[socket.socket, Address | None]:
        """The first of the checked addresses that connects and, with TLS, proves to be the host."""
        candidates: Sequence[Address | None] = checked or [None]
        waiting = deque(candidates)
        slow: set[Address | None] = set()
        failure = deadline.expired()
        while waiting:
            address = waiting.popleft()
            left = deadline.remaining()
            # An address that swallows packets must leave time for the next.
            share = Deadline(min(left / 2, _WAIT_PER_ADDRESS_S)) if waiting else deadline
            try:
                sock = self._open_tcp(url, address, share, direct)
                # This family has a route, and the other may have none. So its last address does
                # not give up a handshake that is under way.
                has_next = any(type(other) is type(address) for other in waiting)
                patience = share if has_next else deadline
                return start_tls(sock, self._tls, url, patience) if tls else sock, address
            except FetchFailed as error:
                # A wrong certificate says more than a later address being unreachable.
                if failure.reason != Reason.TLS_FAILED:
                    # Its traceback would form a cycle with this frame, and keep the page alive.
                    failure = FetchFailed(error.reason, error.hint, error.status)
                if share.has_passed and address not in slow:  # It gets what the others leave.
                    slow.add(address)
                    waiting.append(address)
        deadline.remaining()
        # A copy, since an error that this frame names would form a cycle with it.
        raise FetchFailed(failure.reason, failure.hint, failure.status)

    def _open_tcp(
        self, url: Url, address: Address | None, deadline: Deadline, direct: bool
    ) -> socket.socket:
        proxy = self._settings.upstream_proxy
        if proxy and not direct:
            host = url.host if address is None else _bracketed(address)
            sock, reply = connect_through(proxy, f"{host}:{url.port}", deadline)
            if reply.status // 100 == 2:
                return sock
            sock.close()
            hint = f"network.upstream_proxy answered {reply.status} to CONNECT {host}"
            raise FetchFailed(Reason.CONNECT_FAILED, hint)
        assert address is not None
        try:
            return self._dial(str(address), url.port, deadline.remaining())
        except OSError as error:
            raise FetchFailed(Reason.CONNECT_FAILED, f"{url.host} at {address}: {error}") from None


def connect_through(
    proxy: str, authority: str, deadline: Deadline, more: Headers = ()
) -> tuple[socket.socket, Response]:
    """Send CONNECT to the operator's sidecar or upstream proxy. The caller judges the reply."""
    return ask_proxy(proxy, "CONNECT", authority, [("Host", authority), *more], deadline)


def ask_proxy(
    proxy: str, method: str, target: str, headers: Headers, deadline: Deadline
) -> tuple[socket.socket, Response]:
    parts = urlsplit(proxy)
    headers = list(headers)
    if parts.username is not None:
        secret = f"{unquote(parts.username)}:{unquote(parts.password or '')}".encode()
        headers.append(("Proxy-Authorization", f"Basic {base64.b64encode(secret).decode()}"))
    try:
        with ExitStack() as on_error:
            sock = _dial_proxy(parts.hostname or "", parts.port or 80, deadline)
            on_error.callback(sock.close)
            reply = Connection(sock).request(method, target, headers, deadline)
            on_error.pop_all()
        return sock, reply
    except (OSError, Dropped) as error:
        hint = f"the proxy at {parts.hostname} does not answer ({type(error).__name__})"
        raise FetchFailed(Reason.CONNECT_FAILED, hint) from None


def _dial_proxy(host: str, port: int, deadline: Deadline) -> socket.socket:
    """The operator chose this name, and it may need the hosts file or a search domain."""
    with suppress(ValueError):
        return dial_address(str(ip_address(host)), port, deadline.remaining())
    lookups = ThreadPoolExecutor(1)  # getaddrinfo takes no timeout.
    found = lookups.submit(socket.getaddrinfo, host, port, type=socket.SOCK_STREAM)
    lookups.shutdown(wait=False)
    *others, last = [str(entry[4][0]) for entry in found.result(deadline.remaining())]
    for address in others:
        try:
            return dial_address(address, port, deadline.remaining() / 2)
        except OSError:
            continue
    return dial_address(last, port, deadline.remaining())


def _bracketed(address: Address) -> str:
    return f"[{address}]" if address.version == 6 else str(address)
