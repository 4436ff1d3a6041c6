"""The steps that judge a reply, and the record of what the wire showed."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from urllib.parse import quote

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._egress.body import read_body, require_text, true_type
from judgefetch._egress.connection import Headers, Response
from judgefetch._egress.sidecar import status_of
from judgefetch._text.refresh import refresh_target
from judgefetch_allowlist.reasons import FetchFailed, Reason
from judgefetch_allowlist.rules.addresses import Address

_TRANSIENT_STATUSES = (429, 502, 503, 504)
_HOST_PAUSE_S = {429: 1.0, 503: 0.5}
"""These statuses speak for the whole host. It is left alone this long if it names no time."""
_RETRY_PAUSE_S = 0.1
_TRIES_WHEN_TOLD_TO_WAIT = 4
_ASCII = bytes(range(128))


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
    sidecar_attempt: str | None = None

    def reached(self, address: Address | None) -> None:
        self.address = str(address) if address else None
        self.flags = () if address else ("address_unchecked",)


class Transient(FetchFailed):
    """A status that is worth a retry."""

    def __init__(self, response: Response) -> None:
        status, asked = response.status, _retry_after(response)
        super().__init__(Reason.HTTP_ERROR, f"the server answered {status}", status)
        self.is_for_host = status in _HOST_PAUSE_S
        self.pause = _HOST_PAUSE_S.get(status, _RETRY_PAUSE_S) if asked is None else asked
        self.max_tries = _TRIES_WHEN_TOLD_TO_WAIT if asked else 2


def read_relayed(
    response: Response, exchange: Exchange, config: Config, deadline: Deadline
) -> None:
    """The sidecar's account of an exchange, and then our own limits on what it sent."""
    reported = status_of(response)
    exchange.address, exchange.status = reported.address, reported.status
    exchange.flags, exchange.retried = tuple(reported.flags), reported.retried
    exchange.headers, exchange.sidecar_attempt = response.headers, reported.attempt
    if reported.reason == Reason.REDIRECT_REFUSED and response.header("location"):
        exchange.location = _location(response)
        return
    reported.raise_if_error()
    read_reply(response, exchange, config, deadline)


def read_reply(response: Response, exchange: Exchange, config: Config, deadline: Deadline) -> None:
    status = exchange.status = response.status
    exchange.headers = response.headers
    if status // 100 == 3:
        exchange.location = _location(response)
        return
    if status in _TRANSIENT_STATUSES:
        raise Transient(response)
    if status // 100 != 2 or status == 206:  # 206 is part of a page, and we asked for all.
        fix = "; some sites want another network.user_agent" if status == 403 else ""
        raise FetchFailed(Reason.HTTP_ERROR, f"the server answered {status}{fix}", status)
    claimed = require_text(response, pdf=config.pdf)
    body = read_body(response, config.limits.max_download_bytes, deadline)
    exchange.content_type, exchange.body = true_type(claimed, body, pdf=config.pdf), body
    refresh = _escaped((response.header("refresh") or [""])[0])
    exchange.location = refresh_target(body, exchange.content_type, refresh or None)


def note_cut(exchange: Exchange) -> None:
    """A body with no length ends when its connection does, and this one ended abruptly."""
    # A gzip stream, a PDF and a whole HTML page each show where they end.
    is_gzip = any(name == "content-encoding" and "gzip" in v for name, v in exchange.headers)
    if not (is_gzip or exchange.body[-64:].rstrip().lower().endswith((b"</html>", b"%%eof"))):
        exchange.flags += ("possibly_truncated",)


def _location(response: Response) -> str:
    return _escaped((response.header("location") or [""])[0])


def _escaped(header: str) -> str:
    """A browser sends back the very bytes that it was given, whatever their encoding."""
    return quote(header.encode("latin-1"), safe=_ASCII)


def _retry_after(response: Response) -> float | None:
    value = (response.header("retry-after") or [""])[0]
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(0.0, mktime_tz(date) - time.time())
    return None
