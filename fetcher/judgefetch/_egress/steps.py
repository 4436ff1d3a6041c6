"""The steps that judge a URL, in order. They send nothing, look nothing up and record nothing.

The pipeline runs them for every request, redirect and tunnel. `check` and `ledger what-if` run
them too, and stop there.
"""

from enum import Enum, auto
from typing import NamedTuple

from judgefetch._base.model_routes import is_plain, server_url
from judgefetch._egress.context import CallContext
from judgefetch._egress.policy import Policy
from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_allowlist.rules.addresses import require_public
from judgefetch_allowlist.rules.entries import Allowlist
from judgefetch_allowlist.rules.urls import HTTPS_PORT, Url, host_of, parse_url

MAX_SENT_LENGTH = 4_096


class Purpose(Enum):
    """Why a URL is being judged."""

    PAGE = auto()
    REDIRECT = auto()
    """A server named the URL, so no answer can have cited it."""
    CONNECT = auto()
    """A proxy client named only a host and port. Each request that follows is judged as a PAGE."""
    TUNNEL = auto()
    """A CONNECT whose traffic is relayed unread. `proxy.tunnel_hosts` is its allowlist."""
    MODEL = auto()
    """A request to a model's API. `proxy.models` is its allowlist."""


class Target(NamedTuple):
    """A URL that has passed the steps. Only `admit` makes one, and the network takes no other."""

    url: Url
    """The URL that was asked for, in the allowlist's spelling."""
    sent: Url
    """What goes on the wire."""
    exact: bool
    """Whether the allowlist has this very URL."""
    tls: bool = True
    """False only for a model route that the operator wrote with `http://`."""

    @property
    def query_stripped(self) -> bool:
        return self.sent != self.url


def admit(
    text: str, policy: Policy, call: CallContext | None = None, purpose: Purpose = Purpose.PAGE
) -> Target:
    """Judge a URL, and raise `ToolRefused` at the first step that fails."""
    if purpose is Purpose.MODEL:
        return _admit_model(text, policy)
    is_tunnel = purpose is Purpose.TUNNEL
    allowlist = policy.tunnel_hosts if is_tunnel else policy.allowlist

    # The URL parses, its scheme is http or https, and it has no user name.
    url = parse_url(text)

    # The allowlist's spelling, with or without `www.`, stands in for the answer's. A server's
    # spelling is never changed, or a redirect from one to the other would go round in a circle.
    as_cited = not is_tunnel and _allow_cited_covers(url, policy, call)
    any_host = as_cited or (policy.open_web and not is_tunnel)
    if not (as_cited or purpose is Purpose.REDIRECT):
        url = allowlist.listed_spelling(url)

    # A literal address is public.
    if url.address is not None:
        require_public(url.address, policy.deny)

    # The host and the port are listed.
    if not any_host:
        _require_listed_host(url, allowlist)
    _require_listed_port(url, allowlist, purpose)

    # Where a host is listed only by exact URLs, this is one of them.
    exact = url in allowlist.exact
    if not (exact or any_host or purpose is Purpose.CONNECT):
        _require_whole_host(url, allowlist)

    # The answer cites the URL.
    if call and not call.any_url and purpose is not Purpose.REDIRECT:
        _require_cited(url, call, allowlist)

    # A query is the easiest place to hide data, so it is dropped unless the operator allows it.
    sent = url if exact or as_cited else url.without_query()

    # A path is the next easiest. The operator wrote all of an exact entry.
    if not exact:
        _require_short(sent)

    # What would be sent holds no protected text.
    if call and not exact:
        _require_no_leak(sent, call)

    return Target(url, sent, exact)


def _require_listed_host(url: Url, allowlist: Allowlist) -> None:
    if url.host not in allowlist.hosts:
        empty = "" if allowlist.hosts else "the allowlist is empty and allows nothing; "
        raise ToolRefused(Reason.HOST_NOT_ALLOWED, f"{empty}add {url.host} to the allowlist")


def _require_listed_port(url: Url, allowlist: Allowlist, purpose: Purpose) -> None:
    if url.port == HTTPS_PORT or (url.host, url.port) in allowlist.ports:
        return
    if purpose is Purpose.TUNNEL:
        raise ToolRefused(Reason.PORT_NOT_ALLOWED, f"a tunnel goes to port {HTTPS_PORT} only")
    raise ToolRefused(Reason.PORT_NOT_ALLOWED, f"add {url.authority} to the allowlist")


def _require_whole_host(url: Url, allowlist: Allowlist) -> None:
    if (url.host, url.port) not in allowlist.whole:
        hint = f"{url.authority} is listed by exact URLs only; add this URL to the allowlist"
        raise ToolRefused(Reason.URL_NOT_ALLOWED, hint)


def _require_cited(url: Url, call: CallContext, allowlist: Allowlist) -> None:
    if not call.cites(url, allowlist):
        hint = "the answer does not cite it; pass it in citations= if it came beside the text"
        raise ToolRefused(Reason.URL_NOT_CITED, hint)


def _require_no_leak(sent: Url, call: CallContext) -> None:
    if call.leaks(sent):
        hint = "it holds protected text; if the URL is honest, add it to the allowlist whole"
        raise ToolRefused(Reason.CONTEXT_LEAK, hint)


def _require_short(sent: Url) -> None:
    if len(str(sent)) > MAX_SENT_LENGTH:
        hint = f"a URL that is sent has at most {MAX_SENT_LENGTH:,} characters, escapes included"
        raise ToolRefused(Reason.INVALID_URL, f"{hint}; add it to the allowlist whole")


def _admit_model(text: str, policy: Policy) -> Target:
    """Require a route's scheme, host and port. The proxy has checked the path and the body."""
    url = server_url(text)
    plain = is_plain(text)
    origin = url._replace(path="/", query="")
    if not any((route.origin, is_plain(route.url)) == (origin, plain) for route in policy.models):
        raise ToolRefused(Reason.HOST_NOT_ALLOWED, f"add {url.authority} to proxy.models")
    return Target(url, url, exact=True, tls=not plain)


def _allow_cited_covers(url: Url, policy: Policy, call: CallContext | None) -> bool:
    """Whether `allow_cited` lifts the allowlist for this URL, and keeps its query.

    It needs a call with citations. A sidecar with `open_web` serves a tool that has checked them.
    """
    if not policy.allow_cited:
        return False
    has_citations = not call.any_url if call else policy.open_web
    names = {url.host, policy.allowlist.listed_spelling(url).host}
    # Such a host may resolve to a private address, so only the allowlist can open it.
    return has_citations and names.isdisjoint(policy.addresses)


def admit_redirect(
    location: str, number: int, limit: int, policy: Policy, call: CallContext | None, status: int
) -> Target:
    """Judge the `number`th redirect of one fetch, which came with this HTTP status."""
    leads = f"it redirects to {host_of(location) or 'a URL with no valid host'}"
    _require_redirects_left(leads, number, limit, status)
    try:
        return admit(location, policy, call, Purpose.REDIRECT)
    except ToolRefused as refusal:
        refusal.hint = f"{leads}: {refusal.hint}"
        raise


def _require_redirects_left(leads: str, number: int, limit: int, status: int) -> None:
    if number > limit:
        hint = f"{leads}; raise limits.max_redirects (now {limit})"
        raise ToolRefused(Reason.REDIRECT_REFUSED, hint, status)


def admission(
    text: str, policy: Policy, call: CallContext | None = None, purpose: Purpose = Purpose.PAGE
) -> Url | Reason:
    """Say what `admit` would: the URL in the allowlist's spelling, or the reason for refusal."""
    try:
        return admit(text, policy, call, purpose).url
    except ToolRefused as refusal:
        return refusal.reason
