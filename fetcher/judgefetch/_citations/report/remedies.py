"""For each reason that a citation was not read, the setting that would read it."""

from judgefetch._base.config import Config
from judgefetch._citations.reasons import NO_URL, OTHER_PAGE_UNREAD, OVER_CAP, TYPESETTING
from judgefetch._text.page import Flag
from judgefetch_allowlist.reasons import Reason

NO_SETTING = "no setting reads these"
_LIST = "pass --web, or add {} to the allowlist"
_REMEDIES: dict[str, str] = {
    Reason.HOST_NOT_ALLOWED: _LIST.format("their hosts"),
    Reason.URL_NOT_ALLOWED: _LIST.format("the URLs"),
    "query_stripped": _LIST.format("the URLs with their queries"),
    Reason.PORT_NOT_ALLOWED: "add HOST:PORT to the allowlist",
    Reason.CONTEXT_LEAK: "they hold protected text; add an honest one to the allowlist whole",
    Reason.PRIVATE_ADDRESS: "list a host of your own under network.addresses",
    Reason.ADDRESS_NOT_ALLOWED: "widen the host's ranges under network.addresses",
    Reason.REDIRECT_REFUSED: "pass --web, or raise limits.max_redirects",
    Reason.NON_TEXT: "for PDFs, install the pdf extra, and pass --web or set pdf = true",
    Reason.BODY_TOO_LARGE: "raise limits.max_download_bytes",
    Reason.TIMEOUT: "raise limits.timeout_s",
    Reason.DNS_FAILED: "the name is gone, or check network.nameservers",
    Reason.CONNECT_FAILED: "the host is down, or you need network.upstream_proxy",
    Reason.TLS_FAILED: "if your network inspects TLS, set network.ca_file",
    Reason.CIRCUIT_OPEN: "the host asked for a pause, or kept failing; run again later",
    Reason.HTTP_ERROR: "the server sent an error or a broken reply; run again later",
    Reason.AUDIT_FAILED: "check the ledger's disk or server",
    Reason.NOT_RECORDED: "the cassette lacks them; record a new one",
    "http_error 401": "the site wants a login",
    "http_error 403": "the site turns this client away; try another network.user_agent",
    "http_error 404": "the page is gone",
    "http_error 410": "the page is gone",
    "http_error 429": "the host asked for fewer requests; lower limits.max_per_host",
    "possibly_truncated": "the reply may have been cut short; run again",
    Flag.EMPTY_PAGE: f"the page needs JavaScript, or is a bot check; {NO_SETTING}",
    Flag.SOFT_404: "the page says that it was not found",
    Flag.PAYWALL: f"the page shows only a teaser or a login; {NO_SETTING}",
    Flag.CONSENT_PAGE: f"the page shows only a request for consent; {NO_SETTING}",
    NO_URL: "a marker leads to no URL; try --citations-field, or gate with --fail-on no_url",
    OVER_CAP: "they are past the cap; raise --max-citations",
    OTHER_PAGE_UNREAD: "the claim may rest on another of its pages, which was not read",
    TYPESETTING: "the quote differs from the page only as a PDF's text layer can",
    "token_limit": "the model's reply was cut short; raise --max-tokens",
    "model_refused": "the model refused; try another --model",
    "content_filter": "the provider's filter stopped the model; try another --model",
    "model_forbidden": "the provider answered 403; --json has its message, as `hint`",
}


def remedy(reason: str, config: Config) -> str:
    """`reason` may have an HTTP status after it. A setting that is already on is not offered."""
    if reason == Reason.NON_TEXT and config.pdf:
        return f"they are neither text nor readable PDFs; {NO_SETTING}"
    if reason == Reason.REDIRECT_REFUSED and config.limits.max_redirects:
        return "they redirect in a loop, or more often than limits.max_redirects"
    if reason == Reason.HOST_NOT_ALLOWED and config.allow_cited:
        return "a host under network.addresses must be on the allowlist too"
    return _REMEDIES.get(reason) or _REMEDIES.get(reason.partition(" ")[0], NO_SETTING)
