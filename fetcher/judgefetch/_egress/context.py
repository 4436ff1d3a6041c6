"""A grading call, as the pipeline sees it."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from judgefetch._egress.approval import Approve
from judgefetch._ledger.budget import Budget
from judgefetch_allowlist.reasons import ToolRefused
from judgefetch_allowlist.rules.entries import Allowlist
from judgefetch_allowlist.rules.leaks import ProtectedText
from judgefetch_allowlist.rules.urls import Url, parse_url


@dataclass(frozen=True)
class CallContext:
    """What the harness fixed when it opened the call. Nothing that a model says changes it."""

    budget: Budget
    nonce: str = ""
    """The secret in the tags that fence a page."""
    citations: tuple[str, ...] = ()
    protect: tuple[str, ...] = ()
    max_text_bytes: int = 0
    any_url: bool = False
    """Drops the citation step, for MCP clients that have no harness."""
    approve: Approve | None = None
    attempt_facts: Mapping[str, Any] = field(default_factory=dict, compare=False)
    """Recorded with each of the call's attempts."""

    @property
    def id(self) -> str:
        return self.budget.call

    def cites(self, url: Url, allowlist: Allowlist) -> bool:
        """Whether the answer cites this URL, which the allowlist may spell with another `www.`."""
        hosts = (url.host, url.host.removeprefix("www."), f"www.{url.host}")
        for host in hosts:
            spelling = url._replace(host=host)
            if spelling in self._cited and url in (spelling, allowlist.listed_spelling(spelling)):
                return True
        return False

    def leaks(self, sent: Url) -> bool:
        """Whether requesting this URL would send out protected text."""
        if not self.protect:
            return False
        # A citation is checked when the call opens and again at its fetch, and the search is slow.
        if sent not in self._searched:
            self._searched[sent] = self._protected.leaks(sent)
        return self._searched[sent]

    def leaks_only_in_slug(self, url: Url) -> bool:
        """Whether the protected text in this URL may be just the title in its slug."""
        return self._protected.is_only_in_slug(url)

    @cached_property
    def _cited(self) -> set[Url]:
        cited = set()
        for citation in self.citations:
            with suppress(ToolRefused):
                cited.add(parse_url(citation))
        return cited

    @cached_property
    def _protected(self) -> ProtectedText:
        return ProtectedText(self.protect)

    @cached_property
    def _searched(self) -> dict[Url, bool]:
        return {}
