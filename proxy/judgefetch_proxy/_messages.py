"""A client's request and our reply. No byte of a request is forwarded, so no body is ever read."""

import re
from dataclasses import dataclass
from http.client import responses

from mitmproxy.http import Headers
from mitmproxy.net.http import http1
from mitmproxy.net.http.http1.read import _read_headers

from judgefetch._egress.proxy_status import HEADER, TOOL_HEADER, ProxyStatus, http_status
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import MAX_URL_LENGTH

MAX_HEAD_BYTES = 2 * MAX_URL_LENGTH
PLAIN_TEXT = "text/plain; charset=utf-8"

# mitmproxy's own reading of this line judges the URL, and would hide which step it fails.
_REQUEST_LINE = re.compile(rb"([A-Za-z-]{1,32}) ([^\x00-\x20\x7f]+) (HTTP/1\.[01])\r?\n")
_BLANK_LINE = re.compile(rb"\n\r?\n")


@dataclass(frozen=True, slots=True)
class Request:
    method: str
    target: str
    version: str
    headers: Headers

    @property
    def is_from_tool(self) -> bool:
        return TOOL_HEADER in self.headers

    @property
    def is_last(self) -> bool:
        """True also if a body follows, which must never be read as a further request."""
        lengths = set(self.headers.get_all("content-length"))
        has_body = "transfer-encoding" in self.headers or bool(lengths - {"0"})
        return has_body or http1.connection_close(self.version, self.headers)  # type: ignore[no-untyped-call]


class RequestReader:
    def __init__(self) -> None:
        self.buffer = bytearray()
        self._searched = 0

    def take(self) -> Request | None:
        """The next request, once its head is whole. Raises as soon as it cannot be HTTP/1."""
        buffer = self.buffer
        if not self._searched:
            del buffer[: len(buffer) - len(buffer.lstrip(b"\r\n"))]
        if buffer and not buffer[:1].isalpha():
            raise not_http()
        end = _BLANK_LINE.search(buffer, max(0, self._searched - 2), MAX_HEAD_BYTES)
        if end is None:
            if buffer.find(b"\n") >= self._searched and not _REQUEST_LINE.match(buffer):
                raise not_http()
            self._searched = len(buffer)
            if len(buffer) < MAX_HEAD_BYTES:
                return None
            in_url = b"\n" not in buffer[:MAX_HEAD_BYTES]
            reason = Reason.INVALID_URL if in_url else Reason.PROTOCOL_NOT_ALLOWED
            raise ToolRefused(reason, f"a request's head has at most {MAX_HEAD_BYTES:,} bytes")
        head, self._searched = bytes(buffer[: end.start() + 1]), 0
        del buffer[: end.end()]
        return _parse(head)


def _parse(head: bytes) -> Request:
    if not (line := _REQUEST_LINE.match(head)):
        raise not_http()
    try:
        headers = _read_headers(filter(None, head[line.end() :].splitlines()))
        method, target, version = (part.decode() for part in line.groups())
    except ValueError:
        raise not_http() from None
    return Request(method, target, version, headers)


def not_http() -> ToolRefused:
    return ToolRefused(Reason.PROTOCOL_NOT_ALLOWED, "the client sent no whole HTTP/1 request")


@dataclass(frozen=True, slots=True)
class Reply:
    status: int
    body: bytes = b""
    content_type: str = PLAIN_TEXT
    proxy_status: ProxyStatus | str = "judgefetch"
    phrase: str = ""
    location: str | None = None

    @classmethod
    def of_error(
        cls, error: FetchError, status: ProxyStatus, location: str | None = None
    ) -> "Reply":
        # Of a refused CONNECT, most clients show only the status line, so the reason is there too.
        body = f"{error}\n".encode()
        return cls(http_status(error), body, PLAIN_TEXT, status, error.reason, location)

    def encode(self, *, last: bool, head_only: bool = False) -> bytes:
        head = (
            f"HTTP/1.1 {self.status} {self.phrase or responses.get(self.status, 'OK')}\r\n"
            f"{HEADER.title()}: {self.proxy_status}\r\n"
            f"Content-Type: {self.content_type}\r\n"
            f"Content-Length: {len(self.body)}\r\n"
            f"Connection: {'close' if last else 'keep-alive'}\r\n"
        ).encode("latin-1")
        if self.location is not None:
            head += f"Location: {self.location}\r\n".encode()
        return b"".join((head, b"\r\n", b"" if head_only else self.body))


def connected(status: ProxyStatus) -> bytes:
    return f"HTTP/1.1 200 Connection established\r\n{HEADER.title()}: {status}\r\n\r\n".encode()
