"""HTTP/1.1 over a socket that is already connected. All that a fetch knows of httpx is here.

It drives httpx's transport layer, httpcore, directly. `httpx.Client` would keep cookies, obey proxy
variables, resolve names itself and decompress without bound.
"""

import select
import socket
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import httpcore
import httpx

from judgefetch._base.deadline import Deadline
from judgefetch_allowlist.reasons import FetchFailed, InputError, Reason
from judgefetch_allowlist.rules.addresses import Address

type Headers = Sequence[tuple[str, str]]

_KEEP_ALIVE_S = 30.0
# httpcore only compares this with each request's; the socket decides where bytes go.
_ORIGIN = httpcore.Origin(b"https", b"pinned", 443)


class Dropped(FetchFailed):
    """The connection closed or broke before the reply was whole."""


class Response(NamedTuple):
    status: int
    headers: Headers
    """With lower-case names."""
    chunks: Iterator[bytes]

    def header(self, name: str) -> list[str]:
        return [value for key, value in self.headers if key == name]


class Connection:
    def __init__(
        self, sock: socket.socket, address: Address | None = None, checked: Sequence[Address] = ()
    ) -> None:
        self.address = address
        """Where it leads. None if a proxy did the lookup."""
        self.checked = checked
        """Every address of that lookup, which a retry must stay within."""
        self._stream = _Stream(sock)
        self._http = httpcore.HTTP11Connection(_ORIGIN, self._stream, _KEEP_ALIVE_S)

    def request(self, method: str, target: str, headers: Headers, deadline: Deadline) -> Response:
        self._stream.deadline = deadline
        url = httpcore.URL(scheme="https", host="pinned", port=443, target=target)
        with _translated():
            response = self._http.handle_request(httpcore.Request(method, url, headers=headers))
        received = [(k.decode().lower(), v.decode("latin-1")) for k, v in response.headers]
        return Response(response.status, received, _chunks(response))

    @property
    def is_idle(self) -> bool:
        """The last reply was read to its end."""
        return self._http.is_idle()

    @property
    def is_reusable(self) -> bool:
        """False also if the server has closed it, or sent bytes that nobody asked for."""
        # httpcore would parse bytes that came after the last reply as the next one.
        unasked = self._http._h11_state.trailing_data[0]
        return self.is_idle and not unasked and not self._http.has_expired()

    def close(self) -> None:
        self._stream.close()


def tls_context(ca_file: Path | None) -> ssl.SSLContext:
    context = httpx.create_ssl_context(trust_env=False)
    context.set_alpn_protocols(["http/1.1"])
    if ca_file is not None:
        try:
            context.load_verify_locations(ca_file)
        except OSError as error:
            fix = "set network.ca_file to a file of PEM certificates"
            raise InputError(f"{ca_file}: {error.strerror}; {fix}") from None
    return context


def _chunks(response: httpcore.Response) -> Iterator[bytes]:
    with _translated():
        yield from response.iter_stream()
        response.close()


@contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except (OSError, httpcore.ProtocolError) as error:
        raise Dropped(Reason.HTTP_ERROR, f"the reply was cut or malformed: {error}"[:200]) from None


class _Stream(httpcore.NetworkStream):
    """Gives each read and write only the time that the whole fetch has left."""

    deadline: Deadline

    def __init__(self, sock: socket.socket) -> None:
        self._sock = sock

    def read(self, max_bytes: int, timeout: float | None = None) -> bytes:
        self._sock.settimeout(self.deadline.remaining())
        try:
            return self._sock.recv(max_bytes)
        except TimeoutError:
            raise self.deadline.expired() from None

    def write(self, buffer: bytes, timeout: float | None = None) -> None:
        while buffer:
            self._sock.settimeout(self.deadline.remaining())
            try:
                buffer = buffer[self._sock.send(buffer) :]
            except TimeoutError:
                raise self.deadline.expired() from None

    def close(self) -> None:
        self._sock.close()

    def get_extra_info(self, info: str) -> Any:
        if info != "is_readable":
            return None
        poll = select.poll()
        poll.register(self._sock, select.POLLIN)
        return bool(poll.poll(0))
