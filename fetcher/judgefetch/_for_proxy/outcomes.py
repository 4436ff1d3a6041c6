"""How a proxy's attempt ended, as a value: its log line and its reply are made from this."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from judgefetch._egress.pipeline import DialledAttempt, RedirectLeft
from judgefetch._egress.proxy_status import ProxyStatus
from judgefetch._ledger.attempt import EndedAttempt
from judgefetch._ledger.facts import OutcomeEvidence, OutcomeFacts, ProxyFacts
from judgefetch._ledger.step_result import StepResult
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

    def outcome(self, ended: EndedAttempt[Any]) -> AttemptOutcome:
        error = ended.value if isinstance(ended.value, FetchError) else None
        return AttemptOutcome(
            id=ended.id,
            host=host_of(self.url) if self.url and ended.id else None,
            call_id=self.call_id,
            asked=self.facts,
            facts=ended.facts,
            error=error,
            final_url=None if error else ended.evidence.get("final_url"),
        )


class OpenAttempt[T]:
    """An attempt that is in the ledger and lasts until `end`, with its connection."""

    def __init__(
        self, connection: T, begun: Begun, dialled: DialledAttempt[T], close: Callable[[T], None]
    ) -> None:
        self.connection = connection
        self.id = dialled.attempt.id
        self.call_id = begun.call_id
        self.address = dialled.result.facts.get("address")
        self._begun = begun
        self._dialled = dialled
        self._close = close

    def end(
        self, error: Exception | None, facts: OutcomeFacts, evidence: OutcomeEvidence | None = None
    ) -> AttemptOutcome:
        """Close the connection and record the outcome, or else give `audit_failed`."""
        self._close(self.connection)
        attempt, opened = self._dialled
        last: StepResult[None] = StepResult(error, facts, evidence or {})
        return self._begun.outcome(attempt.finish(opened.then(lambda _: last)))
