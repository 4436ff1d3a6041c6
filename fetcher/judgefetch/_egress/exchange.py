"""The steps that judge a reply, and what the wire showed."""

import re
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import mktime_tz, parsedate_tz
from typing import NamedTuple
from urllib.parse import quote

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._egress.body import read_body, require_text, true_type
from judgefetch._egress.connection import Dropped, Headers, Response
from judgefetch._egress.sidecar import status_of
from judgefetch._ledger.facts import OutcomeFacts
from judgefetch._text.refresh import refresh_target
from judgefetch_allowlist.reasons import FetchError, FetchFailed, Reason, error_for
from judgefetch_allowlist.rules.addresses import Address

_TRANSIENT_STATUSES = (429, 502, 503, 504)
_HOST_PAUSE_S = {429: 1.0, 503: 0.5}
"""These statuses speak for the whole host. It is left alone this long if it names no time."""
_RETRY_PAUSE_S = 0.1
_TRIES = 2
_TRIES_WHEN_TOLD_TO_WAIT = 4
_ASCII = bytes(range(128))


class ExchangeFailure(NamedTuple):
    """Why an exchange gave no page. An exception would keep its frames, and so the body, alive."""

    reason: Reason
    hint: str
    status: int | None
    was_dropped: bool
    """The connection closed or broke before the reply was whole."""

    def as_error(self) -> FetchError:
        return error_for(self.reason, self.hint, self.status)


class Retry(NamedTuple):
    pause_s: float
    max_tries: int
    is_for_host: bool = False
    """The pause holds for all of the host's pages."""


@dataclass(frozen=True, slots=True)
class Exchange:
    """What the wire showed, up to a whole text body, a redirect or a failure."""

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
    failure: ExchangeFailure | None = None

    @classmethod
    def reaching(cls, address: Address | None, *, retried: bool = False) -> "Exchange":
        """Begin one on a connection. It has no address if an upstream proxy did the lookup."""
        if address is None:
            return cls(flags=("address_unchecked",), retried=retried)
        return cls(str(address), retried=retried)

    def failed(self, error: FetchError) -> "Exchange":
        failure = ExchangeFailure(
            error.reason, error.hint, error.status, isinstance(error, Dropped)
        )
        return replace(self, failure=failure)

    @property
    def facts(self) -> OutcomeFacts:
        facts = OutcomeFacts(address=self.address, status=self.status)
        if self.retried:
            facts["retried"] = True
        if self.sidecar_attempt:
            facts["sidecar_attempt"] = self.sidecar_attempt
        return facts


def read_reply(response: Response, begun: Exchange, config: Config, deadline: Deadline) -> Exchange:
    """Judge an origin's reply, and read its body if that may be a page."""
    head = replace(begun, status=response.status, headers=response.headers)
    if response.status // 100 == 3:
        return replace(head, location=_location(response))
    try:
        _require_success(response.status)
        claimed = require_text(response, pdf=config.pdf)
        body = read_body(response, config.limits.max_download_bytes, deadline)
        content_type = true_type(claimed, body, pdf=config.pdf)
    except FetchError as error:
        return head.failed(error)
    refresh = _escaped(_first(response.headers, "refresh"))
    location = refresh_target(body, content_type, refresh or None)
    return replace(head, content_type=content_type, body=body, location=location)


def read_relayed(response: Response, config: Config, deadline: Deadline) -> Exchange:
    """Take the sidecar's account of an exchange, and then put our own limits on what it sent."""
    reported = status_of(response)
    head = Exchange(
        address=reported.address,
        status=reported.status,
        headers=response.headers,
        retried=reported.retried,
        flags=tuple(reported.flags),
        sidecar_attempt=reported.attempt,
    )
    if reported.reason == Reason.REDIRECT_REFUSED and response.header("location"):
        return replace(head, location=_location(response))
    if reported.reason:
        return head.failed(reported.as_error())
    return read_reply(response, head, config, deadline)


def retry_of(exchange: Exchange) -> Retry | None:
    """Say how to try again after an origin's failure, or None if that would not help."""
    if exchange.failure and exchange.failure.was_dropped:
        return Retry(0, _TRIES)
    if exchange.status is None or exchange.status not in _TRANSIENT_STATUSES:
        return None
    is_for_host = exchange.status in _HOST_PAUSE_S
    asked = _retry_after(exchange.headers)
    if asked is None:
        return Retry(_HOST_PAUSE_S.get(exchange.status, _RETRY_PAUSE_S), _TRIES, is_for_host)
    return Retry(asked, _TRIES_WHEN_TOLD_TO_WAIT if asked else _TRIES, is_for_host)


def flagged_if_cut(exchange: Exchange) -> Exchange:
    """Flag a body with no length whose connection ended abruptly, unless it shows its own end."""
    is_gzip = any(
        name == "content-encoding" and "gzip" in value for name, value in exchange.headers
    )
    if is_gzip or exchange.body[-64:].rstrip().lower().endswith((b"</html>", b"%%eof")):
        return exchange
    return replace(exchange, flags=(*exchange.flags, "possibly_truncated"))


def _require_success(status: int) -> None:
    if status // 100 != 2 or status == 206:  # 206 is part of a page, and we asked for all.
        fix = "; some sites want another network.user_agent" if status == 403 else ""
        raise FetchFailed(Reason.HTTP_ERROR, f"the server answered {status}{fix}", status)


def _location(response: Response) -> str:
    return _escaped(_first(response.headers, "location"))


def _first(headers: Headers, wanted: str) -> str:
    return next((value for name, value in headers if name == wanted), "")


def _escaped(header: str) -> str:
    """Percent-encode a header's very bytes, whatever their encoding, as a browser does."""
    return quote(header.encode("latin-1"), safe=_ASCII)


def _retry_after(headers: Headers) -> float | None:
    value = _first(headers, "retry-after")
    if re.fullmatch(r"[0-9]+(\.[0-9]+)?", value):
        return float(value)
    with suppress(ValueError, OverflowError):
        if date := parsedate_tz(value):
            return max(0.0, mktime_tz(date) - time.time())
    return None
