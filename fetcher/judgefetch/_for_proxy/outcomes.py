"""How a proxy's attempt ended, as a value: its log line and its reply are made from this."""

import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass, field

from judgefetch._egress.pipeline import RedirectLeft
from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch._ledger.attempt import Attempt
from judgefetch._ledger.facts import OutcomeFacts, ProxyFacts
from judgefetch_allowlist.reasons import FetchError
from judgefetch_allowlist.rules.urls import host_of


@dataclass(frozen=True, slots=True)
class AttemptOutcome:
    id: str | None
    """None if the ledger could not take the attempt."""
    host: str | None
    call_id: str | None
    asked: ProxyFacts
    facts: OutcomeFacts
    error: FetchError | None
    final_url: str | None
    """The URL of the page, if there was one."""

    @property
    def location(self) -> str | None:
        """Where a redirect leads, if that is left to the tool."""
        return self.error.location if isinstance(self.error, RedirectLeft) else None

    @property
    def proxy_status(self) -> ProxyStatus:
        return ProxyStatus(
            reason=self.error.reason if self.error else None,
            attempt=self.id,
            address=self.facts.get("address"),
            status=self.facts.get("status"),
            status_is_cause=self.error is not None and self.error.status is not None,
            flags=self.facts.get("flags", ()),
            retried=self.facts.get("retried", False),
        )


@dataclass(frozen=True, slots=True)
class Begun:
    """What is known of an attempt before it is recorded."""

    url: str | None
    call_id: str | None
    facts: ProxyFacts
    started: float = field(default_factory=time.monotonic)

    def outcome(self, attempt: Attempt | None, error: FetchError | None) -> AttemptOutcome:
        """`attempt` has ended. It is None if the steps refused before they handed it over."""
        if attempt is None:
            attempt_id = error.attempt_id if error else None
            facts = OutcomeFacts(ms=round((time.monotonic() - self.started) * 1000, 2))
        else:
            attempt_id = attempt.id
            facts = attempt.facts
        final_url = attempt.evidence.get("final_url") if attempt and not error else None
        return AttemptOutcome(
            id=attempt_id,
            host=host_of(self.url) if self.url and attempt_id else None,
            call_id=self.call_id,
            asked=self.facts,
            facts=facts,
            error=error,
            final_url=str(final_url) if final_url else None,
        )


class OpenAttempt[T]:
    """An attempt that is in the ledger and lasts until `end`, with its connection."""

    def __init__(self, connection: T, begun: Begun, attempt: Attempt, ending: ExitStack) -> None:
        self.connection = connection
        self.id = attempt.id
        self.call_id = begun.call_id
        self.address = attempt.facts.get("address")
        self._begun = begun
        self._attempt = attempt
        self._ending = ending

    def end(
        self,
        error: Exception | None,
        facts: OutcomeFacts,
        evidence: Mapping[str, str] | None = None,
    ) -> AttemptOutcome:
        """Close the connection and record the outcome, or else give `audit_failed`."""
        self._attempt.facts |= facts
        self._attempt.evidence |= evidence or {}
        try:
            with self._ending:
                if error:
                    raise error
        except FetchError as recorded:
            return self._begun.outcome(self._attempt, recorded)
        return self._begun.outcome(self._attempt, None)
