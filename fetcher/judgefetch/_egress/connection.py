"""HTTP/1.1 over a socket that is already connected. h11 does the parsing.

A full HTTP client would keep cookies, obey proxy variables, resolve names itself and decompress
without bound. Here, each read and write gets only the time that the whole fetch has left.
"""

import socket
import ssl
import time
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import h11

from judgefetch._base.deadline import Deadline
from judgefetch_allowlist.reasons import FetchFailed, Reason
from judgefetch_allowlist.rules.addresses import Address

type Headers = Sequence[tuple[str, str]]

_KEEP_ALIVE_S = 30.0
_SLACK_S = 0.005  # by which a read may outlast the deadline
_MAX_HEAD_BYTES = 100 * 1024
_READ_BYTES = 64 * 1024
# h11's patterns for header and chunk lines take time that is quadratic in a run of white space,
# and no deadline can interrupt them. So it is fed such lines in small pieces, and no long run.
_LINE_READ_BYTES = 4 * 1024
_LONG_RUN = b" " * 256
_AS_SPACES = bytes.maketrans(b"\t\r\n", b"   ")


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
        """Every address of that lookup. A retry must stay within them."""
        self.was_cut = False
        """It ended with no TLS close_notify, so a body with no length may be incomplete."""
        self._sock = sock
        self._http = h11.Connection(h11.CLIENT, _MAX_HEAD_BYTES)
        self._idle_since: float | None = None

    def request(
        self, method: str, target: str, headers: Headers, deadline: Deadline, body: bytes = b""
    ) -> Response:
        self._idle_since = None
        with _Translated(deadline):
            head = self._http.send(h11.Request(method=method, target=target, headers=list(headers)))
            sent = head + self._http.send(h11.Data(body)) if body else head
            self._http.send(h11.EndOfMessage())
            self._wait_no_longer_than(deadline)
            self._sock.sendall(sent)
            reply = None
            while not isinstance(reply, h11.Response):  # 103 Early Hints may come first.
                reply = self._next_event(_LINE_READ_BYTES, deadline)
        received = [(name.decode(), value.decode("latin-1")) for name, value in reply.headers]
        is_chunked = any(name == "transfer-encoding" for name, _ in received)
        size = _LINE_READ_BYTES if is_chunked else _READ_BYTES
        return Response(reply.status_code, received, self._chunks(size, deadline))

    @property
    def is_idle(self) -> bool:
        """The last reply was read to its end, and the server offers to take another request."""
        return self._idle_since is not None

    @property
    def is_reusable(self) -> bool:
        """False also if the server has closed it, or has sent bytes that nobody asked for."""
        if self._idle_since is None or time.monotonic() > self._idle_since + _KEEP_ALIVE_S:
            return False
        # Such bytes would be read as the reply to the next request.
        if self._http.trailing_data[0]:
            return False
        try:
            self._sock.settimeout(0)
            self._sock.recv(1)
        except OSError as error:
            return isinstance(error, BlockingIOError | ssl.SSLWantReadError)
        return False

    def close(self) -> None:
        self._sock.close()

    def interrupt(self) -> None:
        """From another thread: a read that is waiting ends at once."""
        with suppress(OSError):  # An SSLSocket's own method would drop its TLS state mid-read.
            socket.socket.shutdown(self._sock, socket.SHUT_RDWR)

    def _chunks(self, size: int, deadline: Deadline) -> Iterator[bytes]:
        with _Translated(deadline):
            while isinstance(event := self._next_event(size, deadline), h11.Data):
                yield event.data
        if self._http.our_state is h11.DONE and self._http.their_state is h11.DONE:
            self._http.start_next_cycle()
            self._idle_since = time.monotonic()

    def _next_event(self, size: int, deadline: Deadline) -> object:
        while (event := self._http.next_event()) is h11.NEED_DATA:
            if _LONG_RUN in self._http.trailing_data[0].translate(_AS_SPACES):
                raise ConnectionError("a header or chunk line is padded with white space")
            self._wait_no_longer_than(deadline)
            try:
                data = self._sock.recv(size)
            except ssl.SSLEOFError:
                data = b""
                self.was_cut = True
            if not data and self._http.their_state is h11.SEND_RESPONSE:
                raise ConnectionError("the server closed the connection without a reply")
            self._http.receive_data(data)
        return event

    def _wait_no_longer_than(self, deadline: Deadline) -> None:
        """Setting a timeout is a system call, and most of a page's reads come close together."""
        left = deadline.remaining()
        if not left <= (self._sock.gettimeout() or 0) <= left + _SLACK_S:
            self._sock.settimeout(left)


class _Translated:
    """Not a generator, whose error would be in a cycle that keeps the body read so far."""

    def __init__(self, deadline: Deadline) -> None:
        self._deadline = deadline

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if isinstance(error, TimeoutError):
            raise self._deadline.expired() from None
        if isinstance(error, OSError | h11.ProtocolError):
            error.__traceback__ = None  # h11 raises from a frame that names the error: a cycle too.
            hint = f"the reply was cut or malformed: {error}"
            raise Dropped(Reason.HTTP_ERROR, hint[:200]) from None
