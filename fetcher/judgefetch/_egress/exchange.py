"""The steps that judge a reply, and the record of what the wire showed."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._egress.body import read_body, require_text
from judgefetch._egress.connection import Headers, Response
from judgefetch._egress.sidecar import status_of
from judgefetch_allowlist.reasons import FetchFailed, Reason
from judgefetch_allowlist.rules.addresses import Address

_TRANSIENT_STATUSES = (429, 502, 503, 504)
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
    sidecar_attempt: str | None = None

    def reached(self, address: Address | None) -> None:
        self.address = str(address) if address else None
        self.flags = () if address else ("address_unchecked",)


class Transient(FetchFailed):
    """A status that is worth one retry."""

    pause = _RETRY_PAUSE_S


def read_relayed(
    response: Response, exchange: Exchange, config: Config, deadline: Deadline
) -> None:
    """The sidecar's account of an exchange, and then our own limits on what it sent."""
    reported = status_of(response)
    exchange.address, exchange.status = reported.address, reported.status
    exchange.flags, exchange.retried = tuple(reported.flags), reported.retried
    exchange.headers, exchange.sidecar_attempt = response.headers, reported.attempt
    if reported.reason == Reason.REDIRECT_REFUSED:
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
    hint = f"the server answered {status}"
    if status in _TRANSIENT_STATUSES:
        transient = Transient(Reason.HTTP_ERROR, hint, status)
        transient.pause = _retry_after(response)
        raise transient
    if status // 100 != 2 or status == 206:  # 206 is part of a page, and we asked for all.
        fix = "; some sites want another network.user_agent" if status == 403 else ""
        raise FetchFailed(Reason.HTTP_ERROR, hint + fix, status)
    exchange.content_type = require_text(response, pdf=config.pdf)
    exchange.body = read_body(response, config.limits.max_download_bytes, deadline)


def _location(response: Response) -> str:
    return (response.header("location") or [""])[0].encode("latin-1").decode(errors="replace")


def _retry_after(response: Response) -> float:
    value = (response.header("retry-after") or [""])[0]
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(0.0, mktime_tz(date) - time.time())
    return _RETRY_PAUSE_S
