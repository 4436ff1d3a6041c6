"""The steps of a replayed call. The budget, `find` and the fence run as ever; the rest is read."""

import itertools
import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from judgefetch._base.deadline import Deadline
from judgefetch._call.results import Page
from judgefetch._call.tool import Request
from judgefetch._cassette.recording import Fetch, Recording
from judgefetch._egress.network import Network
from judgefetch._egress.steps import Runtime, Steps, Terms
from judgefetch._ledger.attempt import Attempt, recorded_attempt, url_evidence
from judgefetch._ledger.budget import Budget
from judgefetch_allowlist.reasons import Reason, ToolRefused, error_for
from judgefetch_allowlist.rules.entries import Allowlist
from judgefetch_allowlist.rules.policy import Policy, Target
from judgefetch_allowlist.rules.urls import host_of


class NoNetwork(Network):
    """It has no resolver and no dialler, so no slip elsewhere can reach a socket."""

    def __init__(self) -> None:
        pass

    def get(self, *args: object, **kwargs: object) -> None:
        raise ToolRefused(Reason.NOT_RECORDED, "a replay has no network")

    def close(self) -> None:
        pass


class _ReplayBudget(Budget):
    """A request that is refused as it was then leaves room for those that were served then."""

    def is_spent(self, db: sqlite3.Connection, attempts: int) -> bool:
        (refused,) = db.execute(
            "SELECT count(*) FROM records WHERE call = ? AND kind = 'attempt'"
            " AND json_extract(facts, '$.over_budget')",
            (self.call,),
        ).fetchone()
        return super().is_spent(db, attempts - refused)


class ReplaySteps(Steps):
    def __init__(self, runtime: Runtime, terms: Terms, recording: Recording | None) -> None:
        terms = replace(terms, budget=_ReplayBudget(*terms.budget))
        super().__init__(runtime, terms, {"replayed": True})
        self.recording = recording
        self.policy = _spellings(recording)
        self._times_asked: dict[Request, Iterator[int]] = defaultdict(itertools.count)
        same_budget = recording and recording.facts.max_fetches == terms.budget.max_fetches
        then = recording.over_budget if recording and same_budget else {}
        self._over_budget = {request: iter(times) for request, times in then.items()}

    def fetch(self, request: Request, deadline: Deadline) -> Page:
        # Parallel tool calls race for the last fetch. Those that lost then must lose now.
        as_kept = request._replace(url=request.url and url_evidence(request.url))
        if next(self._over_budget.get(as_kept, iter(())), False):
            with recorded_attempt(
                self._runtime.ledger,
                request.url,
                budget=Budget(self._terms.budget.call, max_fetches=0),
                facts=self._facts,
                evidence=request.evidence,
            ):
                raise AssertionError("a budget of 0 refuses before this")
        return super().fetch(request, deadline)

    @cached_property
    def verdicts(self) -> dict[str, Target | Reason]:
        recorded = self.recording.verdicts if self.recording else {}
        return {url: recorded.get(url, Reason.NOT_RECORDED) for url in self._terms.citations}

    def _page(self, url: str, find: str | None, attempt: Attempt, deadline: Deadline) -> Page:
        if self.recording is None:
            raise ToolRefused(Reason.NOT_RECORDED, "no recorded call has this case_id and answer")
        fetch = self._recorded(self.recording, url_evidence(url), find)
        attempt.facts["status"] = fetch.status
        if fetch.admitted:
            attempt.evidence["url"] = fetch.admitted
        document = self.recording.document(fetch)
        if document is None:
            hint = self.recording.text(fetch.outcome, "hint") or ""
            raise error_for(fetch.reason or Reason.NOT_RECORDED, hint, fetch.status)
        # As they were then, even if a later version would choose other passages.
        found = self.recording.text(fetch.outcome, "passages") if find == fetch.find else None
        return self._present(document, find, attempt, found)

    def _recorded(self, recording: Recording, url: str, find: str | None) -> Fetch:
        """A request that was made twice gets the first outcome, then the second from there on."""
        identity, wanted = self.policy.identity, self.policy.identity(url)
        same_url = [fetch for fetch in recording.fetches if fetch.asked == url]
        if same := [fetch for fetch in same_url if fetch.find == find]:
            return same[min(next(self._times_asked[Request(url, find)]), len(same) - 1)]
        same_page = [f for f in recording.fetches if f.admitted and identity(f.asked) == wanted]
        if near := same_url or same_page:
            return next((fetch for fetch in near if fetch.has_text), near[-1])
        for citation, verdict in self.verdicts.items():
            if isinstance(verdict, Reason) and identity(citation) == wanted:
                raise error_for(verdict, "so the recorded call judged this citation")
        raise ToolRefused(Reason.NOT_RECORDED, "the recorded call did not fetch this URL")


def _spellings(recording: Recording | None) -> Policy:
    """It admits nothing, but knows which hosts the allowlist spelt with `www.`."""
    allowlist = Allowlist()
    if recording:
        allowlist.hosts |= {
            v.url.host for v in recording.verdicts.values() if isinstance(v, Target)
        }
        allowlist.hosts |= set(filter(None, (host_of(f.admitted or "") for f in recording.fetches)))
    return Policy(allowlist)
