"""A client's request and our reply. No byte is forwarded, and only a model's body is read."""

import base64
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from http import HTTPStatus

import h11
from mitmproxy.http import Headers
from mitmproxy.net.http import http1

from judgefetch._for_proxy import Asked, AttemptOutcome, ProxyStatus, proxy_status
from judgefetch_allowlist.reasons import FAILURES, FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import MAX_URL_LENGTH

MAX_HEAD_BYTES = 2 * MAX_URL_LENGTH
PLAIN_TEXT = "text/plain; charset=utf-8"
LAST_CHUNK = b"0\r\n\r\n"
CONTINUE = b"HTTP/1.1 100 Continue\r\n\r\n"
_STATUS_HEADER = proxy_status.HEADER.title()
_TOKEN_FAULTS = (Reason.TOKEN_REQUIRED, Reason.TOKEN_INVALID)
_MODEL_FAULTS = (Reason.MODEL_REQUEST_REFUSED, Reason.BUDGET_EXHAUSTED)
_PHRASES = {status.value: status.phrase for status in HTTPStatus}

_BLANK_LINE = re.compile(rb"\n\r?\n")
# h11 refuses these bytes too, but takes quadratic time if many spaces come before one.
_CONTROL_BYTE = re.compile(rb"[\0\v\f]|\r(?!\n)")
_HOST_HEADER = re.compile(rb"^host(?=:)", re.IGNORECASE | re.MULTILINE)
_HOST_ALIAS = b"judgefetch-sent-host"
_MASK_NON_ASCII = bytes(range(128)) + b"?" * 128


@dataclass(frozen=True, slots=True)
class ClientRequest:
    method: str
    target: str
    version: str
    headers: Headers
    token: str | None = None
    """What the client offers as a call's token, here or in its CONNECT. It is not yet checked."""

    @property
    def is_from_tool(self) -> bool:
        return proxy_status.TOOL_HEADER in self.headers

    def asking_for(self, url: str, fault: FetchError | None = None) -> Asked:
        """Describe it for the gateway. `fault` is what is wrong with it as HTTP, if anything."""
        tool_attempt = self.headers.get(proxy_status.TOOL_HEADER)
        return Asked(url, self.method, self.token, tool_attempt, self.headers.fields, fault)

    @property
    def is_last(self) -> bool:
        """Whether to close after replying. A body must never be read as the next request."""
        lengths = set(self.headers.get_all("content-length"))
        has_body = "transfer-encoding" in self.headers or bool(lengths - {"0"})
        return has_body or http1.connection_close(self.version, self.headers)  # type: ignore[no-untyped-call]


class RequestReader:
    """Splits a client's bytes into request heads. What follows a head stays in `buffer`."""

    def __init__(self) -> None:
        self.buffer = bytearray()
        self._searched = 0

    def take(self) -> ClientRequest | None:
        """Take the next request once its head is whole. Raise as soon as it cannot be HTTP/1."""
        buffer = self.buffer
        if not self._searched:  # HTTP allows blank lines before a request, but h11 does not.
            del buffer[: len(buffer) - len(buffer.lstrip(b"\r\n"))]
        if buffer and not buffer[:1].isalpha():
            raise not_http()
        if end := _BLANK_LINE.search(buffer, max(0, self._searched - 2), MAX_HEAD_BYTES):
            head = bytes(buffer[: end.start() + 1])
            self._searched = 0
            del buffer[: end.end()]
            return _parse(head)
        line_end = buffer.find(b"\n", 0, MAX_HEAD_BYTES)
        if line_end >= self._searched:  # A client such as SSH sends one line and then waits.
            _parse(bytes(buffer[: line_end + 1]))
        self._searched = len(buffer)
        if len(buffer) < MAX_HEAD_BYTES:
            return None
        reason = Reason.INVALID_URL if line_end < 0 else Reason.PROTOCOL_NOT_ALLOWED
        raise ToolRefused(reason, f"a request's head has at most {MAX_HEAD_BYTES:,} bytes")


def _parse(head: bytes) -> ClientRequest:
    """Reads a request line and its headers, given without the blank line that ends them.

    h11 rejects a non-ASCII target and a missing or repeated Host. Our own rules decide those, and
    give a precise reason. So h11 is shown an ASCII target and one placeholder Host, and the
    client's Host headers pass through it under another name.
    """
    if _CONTROL_BYTE.search(head):
        raise not_http()
    line, _, fields = head.partition(b"\n")
    parser = h11.Connection(h11.SERVER)
    parser.receive_data(line.translate(_MASK_NON_ASCII) + b"\n")
    parser.receive_data(_HOST_HEADER.sub(_HOST_ALIAS, fields) + b"Host: -\r\n\r\n")
    try:
        parsed = parser.next_event()
        target = line.split(b" ")[1].decode()
    except (h11.RemoteProtocolError, UnicodeDecodeError):
        raise not_http() from None
    assert isinstance(parsed, h11.Request)
    method = parsed.method.decode()
    version = f"HTTP/{parsed.http_version.decode()}"
    is_method = len(method) <= 32 and method.replace("-", "").isalpha()
    if not is_method or version not in ("HTTP/1.0", "HTTP/1.1"):
        raise not_http()
    sent = []
    for name, value in parsed.headers:
        if name == _HOST_ALIAS:
            sent.append((b"host", value))
        elif name != b"host":
            sent.append((name, value))
    headers = Headers(sent)
    token = _token(headers.get("proxy-authorization"))
    return ClientRequest(method, target, version, headers, token)


def _token(credentials: str | None) -> str | None:
    """Read a call's token. A mangled one counts, but another user's password does not."""
    if credentials is None:
        return None
    scheme, _, encoded = credentials.partition(" ")
    try:
        decoded = base64.b64decode(encoded.strip(), validate=True).decode("latin-1")
    except ValueError:
        return ""
    user, _, password = decoded.partition(":")
    is_ours = scheme.lower() != "basic" or user == proxy_status.CALL_USER or "tok_" in decoded
    return password if is_ours else None


def not_http() -> ToolRefused:
    return ToolRefused(Reason.PROTOCOL_NOT_ALLOWED, "the client sent no whole HTTP/1 request")


@dataclass(frozen=True, slots=True)
class ProxyReply:
    status: int
    body: bytes = b""
    content_type: str = PLAIN_TEXT
    account: ProxyStatus | str = "judgefetch"
    """The Proxy-Status header."""
    phrase: str = ""
    location: str | None = None

    @classmethod
    def of_error(cls, error: FetchError, account: ProxyStatus) -> "ProxyReply":
        text = str(error)
        if error.reason in _TOKEN_FAULTS:  # Their hints are fixed words that give the cause.
            text += f" Cause: {error.hint}."
        # When a CONNECT is refused, most clients show only the status line, so it has the reason.
        return cls(_http_status(error), f"{text}\n".encode(), PLAIN_TEXT, account, error.reason)

    @classmethod
    def of_refusal(cls, outcome: AttemptOutcome, *, is_for_model: bool = False) -> "ProxyReply":
        error = outcome.error
        assert error is not None
        reply = replace(cls.of_error(error, outcome.proxy_status), location=outcome.location)
        if is_for_model and error.reason in _MODEL_FAULTS:
            # A program reads this. The hint has our own words, and at most the name of a field.
            return replace(reply, body=f"{error.reason}: {error.hint}\n".encode())
        return reply

    def encode(self, *, last: bool, head_only: bool = False) -> bytes:
        head = (
            f"HTTP/1.1 {self.status} {self.phrase or _PHRASES.get(self.status, 'OK')}\r\n"
            f"{_STATUS_HEADER}: {self.account}\r\n"
            f"Content-Type: {self.content_type}\r\n"
            f"Content-Length: {len(self.body)}\r\n"
            f"Connection: {'close' if last else 'keep-alive'}\r\n"
        ).encode("latin-1")
        if self.status == HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            head += b'Proxy-Authenticate: Basic realm="judgefetch"\r\n'
        if self.location is not None:
            head += f"Location: {self.location}\r\n".encode()
        return b"".join((head, b"\r\n", b"" if head_only else self.body))


def _http_status(error: FetchError) -> int:
    if error.reason in _TOKEN_FAULTS:
        return HTTPStatus.PROXY_AUTHENTICATION_REQUIRED.value
    if error.reason == Reason.TIMEOUT:
        return HTTPStatus.GATEWAY_TIMEOUT.value
    if error.reason in FAILURES:
        return HTTPStatus.BAD_GATEWAY.value
    return HTTPStatus.FORBIDDEN.value


def streamed_head(status: int, account: ProxyStatus, headers: Iterable[tuple[str, str]]) -> bytes:
    framing = [("Transfer-Encoding", "chunked"), ("Connection", "close")]
    head = f"HTTP/1.1 {status} {_PHRASES.get(status, 'OK')}\r\n"
    for name, value in [(_STATUS_HEADER, account), *headers, *framing]:
        head += f"{name}: {value}\r\n"
    return f"{head}\r\n".encode()


def chunk(data: bytes) -> bytes:
    return b"%x\r\n%b\r\n" % (len(data), data)


def connected(status: ProxyStatus) -> bytes:
    return f"HTTP/1.1 200 Connection established\r\n{_STATUS_HEADER}: {status}\r\n\r\n".encode()
