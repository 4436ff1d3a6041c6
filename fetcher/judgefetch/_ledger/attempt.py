"""The write-ahead record of one fetch, for the tool and the proxy alike."""

import logging
import time
from collections.abc import Mapping
from typing import Any, NamedTuple, cast

from judgefetch._base.deadline import Deadline
from judgefetch._ledger.backend import Database
from judgefetch._ledger.budget import Budget
from judgefetch._ledger.evidence import Packer
from judgefetch._ledger.facts import OutcomeEvidence, OutcomeFacts
from judgefetch._ledger.records import Record, insert, new_id, to_bytes
from judgefetch._ledger.step_result import StepResult, without_frames
from judgefetch._ledger.writer import Change, Ledger
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import MAX_URL_LENGTH, host_of

_log = logging.getLogger("judgefetch")


class EndedAttempt[T](NamedTuple):
    """How an attempt ended, with the facts and evidence of its outcome."""

    id: str | None
    """None if the ledger could not take the attempt."""
    value: T | FetchError
    facts: OutcomeFacts
    evidence: OutcomeEvidence


class Attempt:
    """Writes one attempt's records. Its steps run between `begin` and `finish`.

    `deadline` bounds the waits for a database server.
    """

    def __init__(
        self,
        ledger: Ledger,
        url: str | None,
        budget: Budget | None = None,
        deadline: Deadline | None = None,
    ) -> None:
        self.id = new_id("att")
        self._ledger = ledger
        self._url = url
        self._host = host_of(url) if url else None
        self._budget = budget
        self._call = budget.call if budget else None
        self._deadline = deadline
        self._start = time.monotonic()
        self._packer = Packer()
        self._is_recorded = False

    def begin(
        self,
        facts: Mapping[str, Any] | None = None,
        evidence: Mapping[str, str] | None = None,
        opening: Change | None = None,
    ) -> StepResult[None]:
        """Record the attempt. The result fails unless it is on the disk and within the budget.

        `opening` is done first, in the same transaction.
        """
        facts = dict(facts or {})
        evidence = dict(evidence or {})
        if self._url is not None:
            evidence["url"] = url_evidence(self._url)
        try:
            has_room = self._spend(facts, evidence, opening)
        except Exception as error:
            return StepResult(without_frames(error))
        self._is_recorded = True
        found = OutcomeFacts(replayed=True) if facts.get("replayed") else OutcomeFacts()
        if self._budget and not has_room:
            return StepResult(self._budget.refusal(), found)
        return StepResult(None, found)

    def note(
        self, kind: str, url: str, reason: str | None = None, sidecar_attempt: str | None = None
    ) -> None:
        """Record at once a further URL that this attempt met: a `redirect` or an `edit`."""
        facts = {"attempt": self.id}
        evidence = {"url": url_evidence(url)}
        if sidecar_attempt:  # The outcome names only the last hop's attempt in the sidecar.
            facts["sidecar_attempt"] = sidecar_attempt
        record = Record(kind, new_id("url"), self._call, host_of(url), reason, facts, evidence)
        self._ledger.append(record, deadline=self._deadline)
        if reason is None:  # That URL is about to be requested.
            self._ledger.flush()

    def pack_ahead(self, evidence: OutcomeEvidence) -> None:
        """Hash and compress this evidence now, so that `finish` need not. It writes nothing."""
        for content in _by_role(evidence).values():
            self._packer.pack(to_bytes(content))

    def finish[T](self, result: StepResult[T]) -> EndedAttempt[T]:
        """Record the outcome. If that fails, the value is withheld for `audit_failed`."""
        facts = result.facts.copy()
        evidence = result.evidence.copy()
        facts["ms"] = round((time.monotonic() - self._start) * 1000, 2)
        value = result.value
        if isinstance(value, Exception):
            value = as_fetch_error(value)
        if not self._is_recorded:
            return EndedAttempt(None, value, facts, evidence)
        reason = None
        if isinstance(value, FetchError):
            value.attempt_id = self.id
            reason = value.reason
            evidence["hint"] = value.hint
            if value.flags:
                facts["flags"] = value.flags
            if value.status is not None:
                facts["status"] = value.status
        try:
            self._write_outcome(reason, facts, evidence)
        except Exception as error:
            value = as_fetch_error(without_frames(error))
        return EndedAttempt(self.id, value, facts, evidence)

    def _spend(
        self, facts: dict[str, Any], evidence: Mapping[str, str], opening: Change | None
    ) -> bool:
        """Spend and record in one transaction. True if the budget had room."""
        record = Record("attempt", self.id, self._call, self._host, None, facts, evidence)
        budget = self._budget

        def spend(db: Database) -> None:
            if opening:
                opening(db)
            has_ended = False
            if budget is not None:
                made, has_ended = budget.standing(db)
                facts["n"] = made + 1
                facts["over_budget"] = has_ended or budget.is_used_up(db, made)
            insert(db, record, may_be_erased=has_ended)  # An erasure ends the call first.

        self._ledger.write_once(record, spend, self._deadline)
        has_room = not facts.get("over_budget")
        if has_room and not facts.get("replayed"):  # Packets may leave next.
            self._ledger.flush()
        return has_room

    def _write_outcome(
        self, reason: Reason | None, facts: OutcomeFacts, evidence: OutcomeEvidence
    ) -> None:
        roles = _by_role(evidence)
        record = Record(
            "outcome", self.id, self._call, self._host, reason, facts, roles, self._packer
        )
        self._ledger.append(record, deadline=self._deadline)


def _by_role(evidence: OutcomeEvidence) -> Mapping[str, bytes | str]:
    return cast("Mapping[str, bytes | str]", evidence)


def as_fetch_error(error: Exception) -> FetchError:
    """Give a refusal or failure as it is, and any other exception as `internal_error`."""
    if isinstance(error, FetchError):
        return error
    # The exception's text may hold a URL, so it goes to the evidence and not to the log.
    _log.error("a fetch was refused after an unexpected %s", type(error).__name__)
    refusal = ToolRefused(Reason.INTERNAL_ERROR, f"please report this bug in judgefetch: {error!r}")
    refusal.__cause__ = error
    return refusal


def url_evidence(url: str) -> str:
    """Every URL that can be valid, whole; of a longer one, enough to show that it is too long."""
    return url[: MAX_URL_LENGTH + 1]
