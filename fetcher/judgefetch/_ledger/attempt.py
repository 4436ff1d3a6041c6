"""The write-ahead record of one fetch, for the tool and the proxy alike."""

import logging
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from judgefetch._base.deadline import Deadline
from judgefetch._ledger.backend import Database
from judgefetch._ledger.budget import Budget
from judgefetch._ledger.evidence import Packer
from judgefetch._ledger.facts import OutcomeFacts
from judgefetch._ledger.records import Record, insert, new_id, to_bytes
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import MAX_URL_LENGTH, host_of

_log = logging.getLogger("judgefetch")


class Attempt:
    """The steps fill in `facts` and `evidence`, which become the outcome's."""

    def __init__(
        self, ledger: Ledger, call: str | None, host: str | None, deadline: Deadline | None = None
    ) -> None:
        self.id = new_id("att")
        self.host = host
        self.facts = OutcomeFacts()
        self.evidence: dict[str, bytes | str] = {}
        self._ledger = ledger
        self._call = call
        self._deadline = deadline
        self._start = time.monotonic()
        self._packer = Packer()

    def note(self, kind: str, url: str, reason: str | None = None) -> None:
        """Record at once a further URL that this attempt met: a `redirect` or an `edit`."""
        facts = {"attempt": self.id}
        evidence = {"url": url_evidence(url)}
        # The outcome names only the last hop's attempt in the sidecar.
        if kind == "redirect" and "sidecar_attempt" in self.facts:
            facts["sidecar_attempt"] = self.facts["sidecar_attempt"]
        record = Record(kind, new_id("url"), self._call, host_of(url), reason, facts, evidence)
        self._ledger.append(record, deadline=self._deadline)
        if reason is None:  # That URL is about to be requested.
            self._ledger.flush()

    def begin(
        self, budget: Budget | None, facts: dict[str, Any], evidence: Mapping[str, bytes | str]
    ) -> bool:
        """Spend and record in one transaction. True if the budget had room."""
        record = Record("attempt", self.id, self._call, self.host, None, facts, evidence)

        def spend(db: Database) -> None:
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

    def pack_evidence(self) -> None:
        """Hash and compress what there is so far, so that `finish` need not. It writes nothing."""
        for evidence in self.evidence.values():
            self._packer.pack(to_bytes(evidence))

    def finish(self, error: FetchError | None) -> None:
        self.facts["ms"] = round((time.monotonic() - self._start) * 1000, 2)
        if error is not None:
            error.attempt_id = self.id
            self.evidence["hint"] = error.hint
            if error.flags:
                self.facts["flags"] = error.flags
            if error.status is not None:
                self.facts["status"] = error.status
        reason = error.reason if error else None
        record = Record(
            "outcome",
            self.id,
            self._call,
            self.host,
            reason,
            self.facts,
            self.evidence,
            self._packer,
        )
        self._ledger.append(record, deadline=self._deadline)


@contextmanager
def recorded_attempt(
    ledger: Ledger,
    url: str | None,
    *,
    budget: Budget | None = None,
    facts: Mapping[str, Any] | None = None,
    evidence: Mapping[str, bytes | str] | None = None,
    deadline: Deadline | None = None,
) -> Iterator[Attempt]:
    """Run the block only once the attempt is on the disk, then commit how it ended.

    Only `FetchError` comes out. If the outcome cannot be written, that is `audit_failed`, and the
    page is withheld. `deadline` bounds the waits for a database server.
    """
    host = host_of(url) if url else None
    attempt = Attempt(ledger, budget.call if budget else None, host, deadline)
    if facts and facts.get("replayed"):
        attempt.facts["replayed"] = True
    asked = {**(evidence or {}), **({} if url is None else {"url": url_evidence(url)})}
    within_budget = attempt.begin(budget, dict(facts or {}), asked)
    try:
        if budget and not within_budget:
            raise budget.refusal()
        yield attempt
    except FetchError as error:
        attempt.finish(error)
        raise
    except Exception as bug:
        refusal = internal_error(bug)
        attempt.finish(refusal)
        raise refusal from bug
    attempt.finish(None)


def internal_error(bug: Exception) -> ToolRefused:
    # The exception's text may hold a URL, so it goes to the evidence and not to the log.
    _log.error("a fetch was refused after an unexpected %s", type(bug).__name__)
    return ToolRefused(Reason.INTERNAL_ERROR, f"please report this bug in judgefetch: {bug!r}")


def url_evidence(url: str) -> str:
    """Every URL that can be valid, whole; of a longer one, enough to show that it is too long."""
    return url[: MAX_URL_LENGTH + 1]
