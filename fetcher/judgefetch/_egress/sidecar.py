"""The tool's side of `network.sidecar`. The sidecar looks up, dials, retries and reports."""

from typing import NamedTuple
from urllib.parse import quote

from judgefetch._base.config import NetworkSettings
from judgefetch._base.deadline import Deadline
from judgefetch._egress.body import read_body
from judgefetch._egress.connection import Connection, Headers, Response
from judgefetch._egress.dialling import ask_proxy, connect_through
from judgefetch._egress.proxy_status import (
    CALL_PAGE,
    FIND_HEADER,
    FULL,
    HEADER,
    TOOL_HEADER,
    ProxyStatus,
    call_token,
)
from judgefetch._egress.steps import Target
from judgefetch._egress.tls import start_tls, tls_context
from judgefetch_allowlist.reasons import FetchFailed, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import Url

_MAX_CALL_BYTES = 16_000_000


class ToolNote(NamedTuple):
    """What the tool tells its sidecar beside a URL. No origin is sent any of it."""

    attempt: str
    """The id of the tool's own attempt."""
    find: str | None = None
    """For a sidecar that holds the call, and so chooses the passages."""


class Sidecar:
    def __init__(self, url: str, settings: NetworkSettings) -> None:
        self._url = url
        self._tls = tls_context(settings.ca_file)
        self._has_call = call_token(url) is not None
        """The sidecar then judges each request under that call, and replies with fenced text."""

    def request_for(self, target: Target, note: ToolNote) -> tuple[Url, Headers]:
        """Give the URL to ask the sidecar for, and the headers that go with it."""
        headers = [(TOOL_HEADER, note.attempt)]
        if not self._has_call:
            return target.sent, headers
        if note.find is not None:
            headers.append((FIND_HEADER, quote(note.find, errors="surrogatepass")))
        # It needs the URL as it was cited, and strips the query itself.
        return target.url, headers

    def describe_call(self, deadline: Deadline) -> bytes:
        sock, reply = ask_proxy(self._url, "GET", CALL_PAGE, [("Host", "sidecar")], deadline)
        with sock:
            _require_accepted(reply)
            return read_body(reply, _MAX_CALL_BYTES, deadline)

    def connect(self, url: Url, deadline: Deadline, note: ToolNote) -> Connection:
        """Open a connection on which only the sidecar answers."""
        headers = [(TOOL_HEADER, note.attempt)]
        sock, reply = connect_through(self._url, f"{url.host}:{url.port}", deadline, headers)
        with sock:  # TLS takes the descriptor over, so this closes it only on failure.
            status = _require_accepted(reply)
            # Through a tunnel or any other proxy, nothing has checked the address, and the origin
            # itself would write the Proxy-Status of its replies.
            if reply.status != 200 or not status.inspected:
                raise _not_the_sidecar()
            return Connection(start_tls(sock, self._tls, url, deadline))


def status_of(reply: Response) -> ProxyStatus:
    values = reply.header(HEADER)
    if values == [FULL]:
        raise FetchFailed(Reason.CONNECT_FAILED, "the sidecar is full; raise proxy.max_connections")
    status = ProxyStatus.parse(values)
    if status is None:
        raise _not_the_sidecar()
    return status


def _require_accepted(reply: Response) -> ProxyStatus:
    status = status_of(reply)
    if status.reason:
        raise status.as_error()
    return status


def _not_the_sidecar() -> ToolRefused:
    hint = "the reply is not from `judgefetch proxy`; another proxy goes in network.upstream_proxy"
    return ToolRefused(Reason.PROTOCOL_NOT_ALLOWED, f"network.sidecar: {hint}")
