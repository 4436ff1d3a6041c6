"""The steps of a fetch that judge a URL or an address and need no grading call."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_allowlist.rules.addresses import Address, Range, require_allowed, require_public
from judgefetch_allowlist.rules.entries import Allowlist
from judgefetch_allowlist.rules.urls import HTTPS_PORT, Url, parse_url


class Target(NamedTuple):
    """A URL that `Policy.admit` has passed. The network takes nothing else."""

    url: Url
    """As asked for, in the allowlist's spelling."""
    exact: bool
    """Whether it is an exact entry."""

    @property
    def sent(self) -> Url:
        """What goes on the wire. A query is the easiest place to hide data, so it is dropped."""
        return self.url if self.exact else self.url.without_query()


@dataclass(frozen=True)
class Policy:
    allowlist: Allowlist
    deny: Sequence[Range] = ()
    addresses: Mapping[str, Sequence[Range]] = field(default_factory=dict)
    open_web: bool = False

    def admit(self, text: str) -> Target:
        """Every step from parsing to exact entries, in order. Nothing is looked up."""
        url = self.admit_host(parse_url(text))
        exact = url in self.allowlist.exact
        if not (exact or self.open_web or (url.host, url.port) in self.allowlist.whole):
            hint = f"{url.authority} is listed by exact URLs only; add this URL to the allowlist"
            raise ToolRefused(Reason.URL_NOT_ALLOWED, hint)
        return Target(url, exact)

    def admit_host(self, url: Url) -> Url:
        """The steps that need only a host and a port, which is all that a CONNECT gives."""
        if url.address is not None:
            require_public(url.address, self.deny)
        url = self._listed_spelling(url)
        if not (self.open_web or url.host in self.allowlist.hosts):
            empty = "" if self.allowlist.hosts else "the allowlist is empty and allows nothing; "
            raise ToolRefused(Reason.HOST_NOT_ALLOWED, f"{empty}add {url.host} to the allowlist")
        if url.port != HTTPS_PORT and (url.host, url.port) not in self.allowlist.ports:
            raise ToolRefused(Reason.PORT_NOT_ALLOWED, f"add {url.authority} to the allowlist")
        return url

    def admit_addresses(self, host: str, addresses: Iterable[Address]) -> None:
        """One bad address refuses them all: a mixed answer is how rebinding starts."""
        for address in addresses:
            require_allowed(host, address, self.deny, self.addresses.get(host))

    def refusal_of(self, text: str) -> Reason | None:
        """The reason that `admit` would give."""
        try:
            self.admit(text)
        except ToolRefused as refusal:
            return refusal.reason
        return None

    def identity(self, text: str) -> Url | str:
        """Equal for every spelling of one URL, whether or not it would be admitted."""
        try:
            return self._listed_spelling(parse_url(text))
        except ToolRefused:
            return text

    def _listed_spelling(self, url: Url) -> Url:
        if url.host in self.allowlist.hosts:
            return url
        twin = url.host[4:] if url.host.startswith("www.") else f"www.{url.host}"
        return url._replace(host=twin) if twin in self.allowlist.hosts else url
