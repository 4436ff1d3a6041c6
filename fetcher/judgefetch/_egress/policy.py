"""What the operator allows: the allowlist, and the settings that bear on hosts and addresses."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from judgefetch._base.config import Config
from judgefetch._base.model_routes import ModelRoute
from judgefetch_allowlist.corpus.files import read_allowlist
from judgefetch_allowlist.reasons import ToolRefused
from judgefetch_allowlist.rules.addresses import Address, Range, require_allowed
from judgefetch_allowlist.rules.entries import Allowlist
from judgefetch_allowlist.rules.urls import Url, parse_url


@dataclass(frozen=True)
class Policy:
    allowlist: Allowlist
    deny: Sequence[Range] = ()
    addresses: Mapping[str, Sequence[Range]] = field(default_factory=dict)
    open_web: bool = False
    tunnel_hosts: Allowlist = field(default_factory=Allowlist)
    allow_cited: bool = False
    models: Sequence[ModelRoute] = ()

    def admit_addresses(self, host: str, addresses: Iterable[Address]) -> None:
        """One bad address refuses them all, since a mixed answer is how DNS rebinding starts."""
        for address in addresses:
            require_allowed(host, address, self.deny, self.addresses.get(host))

    def identity(self, text: str) -> Url | str:
        """Give a value that is equal for every spelling of one URL, allowed or not."""
        try:
            return self.allowlist.listed_spelling(parse_url(text))
        except ToolRefused:
            return text


def load_policy(config: Config) -> Policy:
    """Reads the allowlist's file as it is now."""
    entries = config.allowlist or ()
    network = config.network
    allowlist = read_allowlist(entries) if isinstance(entries, Path) else Allowlist(entries)
    return Policy(
        allowlist,
        network.deny,
        network.addresses,
        config.open_web,
        Allowlist(config.proxy.tunnel_hosts),
        config.allow_cited,
        config.proxy.models,
    )
