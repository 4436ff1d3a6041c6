"""One fetch, step by step. `Steps.fetch` is the whole path from a tool call to a socket."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._call.fence import fence
from judgefetch._call.results import Document, Page
from judgefetch._call.tool import Request
from judgefetch._egress.approval import Approve, ask
from judgefetch._egress.network import Network
from judgefetch._egress.pipeline import download
from judgefetch._ledger.attempt import Attempt, recorded_attempt
from judgefetch._ledger.budget import Budget
from judgefetch._ledger.writer import Ledger
from judgefetch._text import read_page
from judgefetch._text.find import passages
from judgefetch_allowlist.reasons import Reason, ToolRefused
from judgefetch_allowlist.rules.leaks import ProtectedText
from judgefetch_allowlist.rules.policy import Policy, Target
from judgefetch_allowlist.rules.urls import Url

type Share = Callable[[Target, Callable[[], Document]], Document]
"""Lets the calls of one run share downloads. It is given a way to download, to use or not."""


@dataclass(frozen=True)
class Runtime:
    """What all the calls of one `Fetcher` use."""

    config: Config
    policy: Policy
    network: Network
    ledger: Ledger
    approve: Approve | None = None
    share: Share = field(default=lambda target, read: read())


@dataclass(frozen=True)
class Terms:
    """What the harness fixed when it opened a call. Nothing that a model says changes them."""

    budget: Budget
    nonce: str
    citations: tuple[str, ...]
    protect: tuple[str, ...]
    max_text_bytes: int
    any_url: bool = False
    """Drops the citation step, for MCP clients that have no harness."""


class Steps:
    def __init__(
        self, runtime: Runtime, terms: Terms, facts: Mapping[str, Any] | None = None
    ) -> None:
        """`facts` are recorded with each attempt."""
        self._runtime = runtime
        self.policy = runtime.policy
        self._terms = terms
        self._protected = ProtectedText(terms.protect)
        self._facts = facts

    def fetch(self, request: Request, deadline: Deadline) -> Page:
        # Spends the budget, and commits the attempt before anything else happens.
        with recorded_attempt(
            self._runtime.ledger,
            request.url,
            budget=self._terms.budget,
            facts=self._facts,
            evidence=request.evidence,
        ) as attempt:
            if request.url is None:
                hint = "give a string `url` and, if any, a `find` of at most 2,000 characters"
                raise ToolRefused(Reason.INVALID_ARGUMENTS, hint)
            return self._page(request.url, request.find, attempt, deadline)

    def _page(self, url: str, find: str | None, attempt: Attempt, deadline: Deadline) -> Page:
        target = self._admit(url)
        target = self._approved(target, self._admit, attempt, deadline)
        attempt.evidence["url"] = str(target.url)
        document = self._runtime.share(target, lambda: self._read(target, attempt, deadline))
        if "body" not in attempt.evidence:
            attempt.facts["shared"] = True  # An earlier attempt of this run made the download.
        return self._present(document, find, attempt)

    def _admit(self, url: str) -> Target:
        target = self.policy.admit(url)
        if not (self._terms.any_url or target.url in self._cited):
            hint = "the answer does not cite it; pass it in citations= if it came beside the text"
            raise ToolRefused(Reason.URL_NOT_CITED, hint)
        # A citation that passed the leak check when the call opened need not be searched for again.
        return target if target in self._passed else self._without_leak(target)

    def _without_leak(self, target: Target) -> Target:
        if not target.exact and self._protected.leaks(target.sent):
            hint = "it holds protected text; if the URL is honest, add it to the allowlist whole"
            raise ToolRefused(Reason.CONTEXT_LEAK, hint)
        return target

    def _approved(
        self, target: Target, admit: Callable[[str], Target], attempt: Attempt, deadline: Deadline
    ) -> Target:
        if self._runtime.approve is None:
            return target
        with deadline.paused():
            edited = ask(self._runtime.approve, str(target.sent))
        if edited is None:
            return target
        attempt.note("edit", edited)
        return admit(edited)

    def _read(self, target: Target, attempt: Attempt, deadline: Deadline) -> Document:
        def admit_hop(url: str) -> Target:
            return self._without_leak(self.policy.admit(url))

        got = download(
            target,
            policy=self.policy,
            network=self._runtime.network,
            attempt=attempt,
            deadline=deadline,
            max_redirects=self._runtime.config.limits.max_redirects,
            vet=lambda hop: self._approved(self._without_leak(hop), admit_hop, attempt, deadline),
        )
        text, flags = read_page(got.body, got.content_type, deadline)
        deadline.remaining()
        return Document(str(got.url), text, got.flags + flags)

    def _present(
        self, document: Document, find: str | None, attempt: Attempt, found: str | None = None
    ) -> Page:
        url, text, flags = document
        limit, encoded = self._terms.max_text_bytes, text.encode()
        attempt.evidence |= {"final_url": url, "text": encoded}
        attempt.facts["flags"] = flags
        if find is not None:
            text = passages(text, find, limit) if found is None else found
            attempt.evidence["passages"] = encoded = text.encode()
        elif len(encoded) > limit:
            hint = f"its text is {len(encoded):,} bytes; use find, or raise limits.max_text_bytes"
            raise ToolRefused(Reason.BODY_TOO_LARGE, hint)
        attempt.facts["given_bytes"] = len(encoded)
        more = {"flags": " ".join(flags)} if flags else None
        return Page(
            url, fence(text, self._terms.nonce, url=url, more=more), text, flags, attempt.id
        )

    @cached_property
    def verdicts(self) -> dict[str, Target | Reason]:
        """What the steps before the lookup say of each citation."""
        verdicts: dict[str, Target | Reason] = {}
        for citation in self._terms.citations:
            try:
                verdicts[citation] = self._without_leak(self.policy.admit(citation))
            except ToolRefused as refusal:
                verdicts[citation] = refusal.reason
        return verdicts

    @cached_property
    def _passed(self) -> set[Target | Reason]:
        return set(self.verdicts.values())

    @cached_property
    def _cited(self) -> set[Url | str]:
        return set(map(self.policy.identity, self._terms.citations))
