"""Why a fetch ends without a page, and the fixed words that tell a model so."""

from enum import StrEnum


class Reason(StrEnum):
    """The reason codes, in the order of the steps that give them."""

    BUDGET_EXHAUSTED = "budget_exhausted"
    INVALID_ARGUMENTS = "invalid_arguments"
    INVALID_URL = "invalid_url"
    SCHEME_NOT_ALLOWED = "scheme_not_allowed"
    USERINFO_IN_URL = "userinfo_in_url"
    PRIVATE_ADDRESS = "private_address"
    HOST_NOT_ALLOWED = "host_not_allowed"
    PORT_NOT_ALLOWED = "port_not_allowed"
    URL_NOT_ALLOWED = "url_not_allowed"
    URL_NOT_CITED = "url_not_cited"
    CONTEXT_LEAK = "context_leak"
    NOT_APPROVED = "not_approved"
    AUDIT_FAILED = "audit_failed"
    CIRCUIT_OPEN = "circuit_open"
    DNS_FAILED = "dns_failed"
    ADDRESS_NOT_ALLOWED = "address_not_allowed"
    CONNECT_FAILED = "connect_failed"
    TLS_FAILED = "tls_failed"
    REDIRECT_REFUSED = "redirect_refused"
    HTTP_ERROR = "http_error"
    NON_TEXT = "non_text"
    BODY_TOO_LARGE = "body_too_large"
    TIMEOUT = "timeout"
    NOT_RECORDED = "not_recorded"
    INTERNAL_ERROR = "internal_error"
    METHOD_NOT_ALLOWED = "method_not_allowed"
    PROTOCOL_NOT_ALLOWED = "protocol_not_allowed"
    HOST_MISMATCH = "host_mismatch"
    TOKEN_REQUIRED = "token_required"
    TOKEN_INVALID = "token_invalid"
    MODEL_REQUEST_REFUSED = "model_request_refused"


FAILURES = frozenset(
    {
        Reason.CIRCUIT_OPEN,
        Reason.DNS_FAILED,
        Reason.CONNECT_FAILED,
        Reason.TLS_FAILED,
        Reason.HTTP_ERROR,
        Reason.TIMEOUT,
    }
)
"""The reasons for which the network is to blame. Every other reason is a policy's refusal."""

_UNREAD = "This says nothing about whether the citation supports the answer."

# Replays promise the same bytes, so a change to these words changes the cassette format.
_WORDING = {
    Reason.BUDGET_EXHAUSTED: "No fetches are left. Give your verdict with what you have read.",
    Reason.INVALID_ARGUMENTS: 'Call again with {"url": "<a URL that the answer cites>"}.',
    Reason.INVALID_URL: "That is not a valid URL. Give one exactly as the answer cites it.",
    Reason.SCHEME_NOT_ALLOWED: "Only http and https URLs can be fetched.",
    Reason.USERINFO_IN_URL: "A URL with a user name or password cannot be fetched.",
    Reason.PRIVATE_ADDRESS: "That URL leads to an address that is not public.",
    Reason.HOST_NOT_ALLOWED: "That host is not on the allowlist.",
    Reason.PORT_NOT_ALLOWED: "That port is not on the allowlist.",
    Reason.URL_NOT_ALLOWED: "Only certain URLs on that host are on the allowlist.",
    Reason.URL_NOT_CITED: "Only URLs that the answer cites can be fetched.",
    Reason.CONTEXT_LEAK: "That URL would send out protected text.",
    Reason.NOT_APPROVED: f"Nobody approved this fetch. {_UNREAD}",
    Reason.AUDIT_FAILED: f"The fetch could not be recorded. {_UNREAD}",
    Reason.CIRCUIT_OPEN: f"Connections to that host keep failing. {_UNREAD}",
    Reason.DNS_FAILED: f"The host's name could not be looked up. {_UNREAD}",
    Reason.ADDRESS_NOT_ALLOWED: "The host resolved to an address that is not allowed for it.",
    Reason.CONNECT_FAILED: f"The host could not be reached. {_UNREAD}",
    Reason.TLS_FAILED: f"No secure connection to the host could be made. {_UNREAD}",
    Reason.REDIRECT_REFUSED: f"The page redirects, and that was not followed. {_UNREAD}",
    Reason.HTTP_ERROR: f"The server sent an error or a broken reply. {_UNREAD}",
    Reason.NON_TEXT: f"The page is not text. {_UNREAD}",
    Reason.BODY_TOO_LARGE: (
        "The page is too large to return whole. Calling again with `find` set to a phrase may "
        f"return the passages around it. {_UNREAD}"
    ),
    Reason.TIMEOUT: f"The page took too long. {_UNREAD}",
    Reason.NOT_RECORDED: f"This fetch is not in the recording being replayed. {_UNREAD}",
    Reason.INTERNAL_ERROR: f"The fetch tool had an error of its own. {_UNREAD}",
    Reason.METHOD_NOT_ALLOWED: "Only GET and HEAD are allowed.",
    Reason.PROTOCOL_NOT_ALLOWED: "Only HTTP is allowed.",
    Reason.HOST_MISMATCH: "The CONNECT host, the TLS name and the Host header must agree.",
    Reason.TOKEN_REQUIRED: "The proxy needs a grading call's token as its password.",
    Reason.TOKEN_INVALID: "The proxy's password is not the token of an open grading call.",
    Reason.MODEL_REQUEST_REFUSED: (
        "Only plain inference is passed to this model: no server-side tools, no content by URL or "
        "by id, and nothing that the proxy does not know."
    ),
}


class FetchError(Exception):
    """A fetch that gave no page.

    `str(error)` and `repr(error)` are safe to show a model: they hold the reason and fixed words.
    `hint` is for the operator. It says what happened and which setting would allow the fetch, and
    may name the host or an address. `status` is the server's HTTP status, where one is the cause.
    `attempt_id` is what `judgefetch show` takes. `flags` holds `query_stripped` if the server's
    error was for the URL without its query.
    """

    def __init__(self, reason: Reason | str, hint: str = "", status: int | None = None) -> None:
        super().__init__(str(reason))
        self.reason = Reason(reason)
        self.hint = hint
        self.status = status
        self.attempt_id: str | None = None
        self.flags: tuple[str, ...] = ()

    def __str__(self) -> str:
        return f"{self.reason}: {_WORDING[self.reason]}"


class ToolRefused(FetchError):
    """A policy said no."""


class FetchFailed(FetchError):
    """The network said no."""


def error_for(
    reason: Reason | str, hint: str = "", status: int | None = None, flags: tuple[str, ...] = ()
) -> FetchError:
    """Make the error of the right kind for a reason that was recorded or relayed."""
    kind = FetchFailed if reason in FAILURES else ToolRefused
    error = kind(reason, hint, status)
    error.flags = flags
    return error


def outcome_of(reason: str | None) -> str:
    """Return `fetched`, `failed` or `refused`."""
    if reason is None:
        return "fetched"
    if reason in FAILURES:
        return "failed"
    return "refused"


class InputError(ValueError):
    """A bad file or setting. The message is one line: the file, the place and the fix."""
