"""What the sidecar and the tool say to each other: the `Proxy-Status` header (RFC 9209).

The sidecar passes on no header of an origin's but its Content-Type, so an origin cannot write it.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from urllib.parse import unquote, urlsplit

from judgefetch_allowlist.reasons import FetchError, Reason, error_for

HEADER = "proxy-status"
TOOL_HEADER = "judgefetch-tool"
"""The id of the tool's attempt. The sidecar then never tunnels and, with no call, leaves
redirects to the tool."""
FIND_HEADER = "judgefetch-find"
"""Under a call, the tool's `find`, percent-encoded."""
CALL_USER = "call"
"""The user name that goes with a call's token, in a proxy's URL."""
CALL_PAGE = "/call"
"""Where the sidecar describes a token's call to whoever holds the token."""

_NAME = "judgefetch"
# No value that we write holds a quote, a backslash or a semicolon.
_PARAMETER = re.compile(r' ([a-z-]+)(?:="?([^"]*)"?)?')
_ERROR_TYPES = {
    Reason.PRIVATE_ADDRESS: "destination_ip_prohibited",
    Reason.ADDRESS_NOT_ALLOWED: "destination_ip_prohibited",
    Reason.AUDIT_FAILED: "proxy_internal_error",
    Reason.INTERNAL_ERROR: "proxy_internal_error",
    Reason.CIRCUIT_OPEN: "destination_unavailable",
    Reason.DNS_FAILED: "dns_error",
    Reason.CONNECT_FAILED: "destination_unavailable",
    Reason.TLS_FAILED: "tls_protocol_error",
    Reason.HTTP_ERROR: "http_protocol_error",
    Reason.BODY_TOO_LARGE: "http_response_body_size",
    Reason.TIMEOUT: "http_response_timeout",
}
FULL = f"{_NAME}; error=connection_limit_reached"


@dataclass(frozen=True, slots=True)
class ProxyStatus:
    reason: Reason | None = None
    attempt: str | None = None
    """Its id in the sidecar's ledger."""
    address: str | None = None
    status: int | None = None
    """The origin's."""
    status_is_cause: bool = False
    flags: Sequence[str] = ()
    retried: bool = False
    inspected: bool = False
    """On a reply to CONNECT: the sidecar itself answers every request on this connection."""

    def __str__(self) -> str:
        parts = [_NAME]
        if self.reason:
            kind = _ERROR_TYPES.get(self.reason, "http_request_denied")
            parts += [f"error={kind}", f'details="{self.reason}"']
        if self.status:
            parts.append(f"received-status={self.status}")
        texts = {"next-hop": self.address, "flags": " ".join(self.flags), "attempt": self.attempt}
        parts += [f'{name}="{text}"' for name, text in texts.items() if text]
        marks = {
            "status-is-cause": self.status_is_cause,
            "retried": self.retried,
            "inspected": self.inspected,
        }
        return "; ".join(parts + [name for name, is_set in marks.items() if is_set])

    @classmethod
    def parse(cls, values: Sequence[str]) -> "ProxyStatus | None":
        """Read the header, or give None unless there is exactly one and it is the sidecar's."""
        if len(values) != 1:
            return None
        name, *parts = values[0].split(";")
        matches = [_PARAMETER.fullmatch(part) for part in parts]
        if name != _NAME or not all(matches):
            return None
        fields = {match[1]: match[2] or "" for match in matches if match}
        try:
            return cls(
                reason=Reason(fields.get("details", "")) if "error" in fields else None,
                attempt=fields.get("attempt"),
                address=fields.get("next-hop"),
                status=int(fields["received-status"]) if "received-status" in fields else None,
                status_is_cause="status-is-cause" in fields,
                flags=tuple(fields.get("flags", "").split()),
                retried="retried" in fields,
                inspected="inspected" in fields,
            )
        except ValueError:
            return None

    def as_error(self) -> FetchError:
        """Give the tool's error for a status that has a reason."""
        assert self.reason is not None
        # The sidecar's own hint may name an internal address, so it stays in its ledger.
        if self.attempt:
            hint = f"so says the sidecar; run `judgefetch show {self.attempt}` on its ledger"
        else:
            hint = "so says the sidecar; see its log"
        error = error_for(self.reason, hint, self.status if self.status_is_cause else None)
        error.attempt_id = self.attempt  # Until the tool's own attempt puts its id here.
        return error


def call_token(proxy_url: str | None) -> str | None:
    """Take the token out of `http://call:TOKEN@HOST:PORT`."""
    parts = urlsplit(proxy_url or "")
    return unquote(parts.password or "") if parts.username == CALL_USER else None
