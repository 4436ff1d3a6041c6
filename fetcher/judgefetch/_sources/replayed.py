"""Pages from a cassette. A replay has no pipeline, so nothing in it can reach a socket."""

import itertools
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from judgefetch._base.documents import ToolRequest
from judgefetch._cassette.reader import Cassette
from judgefetch._cassette.recording import Fetch, ModelTurn, Recording
from judgefetch._egress.client import invalid_arguments
from judgefetch._egress.context import CallContext
from judgefetch._egress.policy import Policy
from judgefetch._ledger.attempt import Attempt, EndedAttempt, url_evidence
from judgefetch._ledger.budget import Budget, ReplayBudget
from judgefetch._ledger.facts import OutcomeEvidence, OutcomeFacts
from judgefetch._ledger.step_result import StepResult
from judgefetch._ledger.writer import Ledger
from judgefetch._sources.base import ANSWER_SLOT, CallPages, NewCall, PageJob, PageSource, Reading
from judgefetch._version import VERSION
from judgefetch_allowlist.reasons import Reason, ToolRefused, error_for
from judgefetch_allowlist.rules.entries import Allowlist
from judgefetch_allowlist.rules.urls import Url, host_of


class ReplaySource(PageSource):
    def __init__(self, cassette: Cassette, ledger: Ledger) -> None:
        self._cassette = cassette
        self._ledger = ledger
        self.cassette_hash = cassette.hash
        self.provenance = {
            "version": VERSION,
            "policy_hash": None,
            "allowlist_hash": None,
            "replayed": True,
            "cassette_hash": cassette.hash,
        }

    def open(self, context: CallContext, new: NewCall) -> CallPages:
        # A judge must read the pages that its answer's call read, and not those of another pass.
        again = new.replay_only is not None
        recording = self._cassette.match(
            new.case_id, new.answer, new.citations, new.slot, again=again
        )
        if recording is None and new.slot == ANSWER_SLOT:
            recording = self._cassette.pages_of_case(new.case_id, new.citations)
        context = _as_recorded(context, new, recording) if recording else context
        return _ReplayedPages(context, recording, self._ledger)

    def sharing(self) -> PageSource:
        return self

    def close(self) -> None:
        pass


def _as_recorded(context: CallContext, new: NewCall, recording: Recording) -> CallContext:
    recorded = recording.facts
    max_fetches = recorded.max_fetches if new.max_fetches is None else new.max_fetches
    context = replace(context, budget=Budget(context.id, max_fetches), nonce=recorded.nonce)
    if new.replay_only is None:
        citations = tuple(recording.citations)
        return replace(context, citations=citations, max_text_bytes=recorded.max_text_bytes)
    citations = tuple(url for url in recording.citations if url in new.replay_only)
    return replace(context, citations=citations)


class _ReplayedPages(CallPages):
    """The budget is counted as ever. Every other decision is read from the recording."""

    def __init__(self, context: CallContext, recording: Recording | None, ledger: Ledger) -> None:
        self.context = context
        self._recording = recording
        self._ledger = ledger
        self._spellings = _spellings(recording)
        self._times_asked: dict[ToolRequest, Iterator[int]] = defaultdict(itertools.count)
        self._over_budget: dict[ToolRequest, Iterator[bool]] = {}
        if recording:
            self.opening_facts = {"replay_of": recording.id}
            self.recorded_subject = recording.subject
            if recording.facts.max_fetches == context.budget.max_fetches:
                for request, times in recording.over_budget.items():
                    self._over_budget[request] = iter(times)

    def read[T](self, job: PageJob[T]) -> EndedAttempt[T]:
        request = job.request
        # Parallel tool calls race for the last fetch. Those that lost then must lose now.
        as_kept = request._replace(url=request.url and url_evidence(request.url))
        lost = next(self._over_budget.get(as_kept, iter(())), False)
        budget = Budget(self.context.id, 0) if lost else ReplayBudget(*self.context.budget)
        attempt = Attempt(self._ledger, request.url, budget, job.deadline)
        begun = attempt.begin({"replayed": True}, request.evidence, job.opening)
        read = begun.then(lambda _: self._read_recorded(as_kept, attempt.id))
        return attempt.finish(read.then(job.present))

    def admissions(self) -> Mapping[str, Url | Reason]:
        recorded = self._recording.admissions if self._recording else {}
        return {url: recorded.get(url, Reason.NOT_RECORDED) for url in self.context.citations}

    def identity(self, url: str) -> Url | str:
        return self._spellings.identity(url)

    def model_turns(self) -> list[ModelTurn]:
        return self._recording.model_turns() if self._recording else []

    def _read_recorded(self, request: ToolRequest, attempt_id: str) -> StepResult[Reading]:
        if request.url is None:
            raise invalid_arguments()
        recording = self._recording
        if recording is None:
            raise ToolRefused(Reason.NOT_RECORDED, "no recorded call has this case_id and answer")

        def read(fetch: Fetch) -> StepResult[Reading]:
            document = recording.document(fetch)
            if document is None:
                raise recording.error(fetch)
            passages = None
            if request.find == fetch.find:
                passages = recording.text(fetch.outcome, "passages")
            return StepResult(Reading(attempt_id, document, passages))

        fetch = self._recorded(recording, request.url, request.find, request.accept)
        evidence = OutcomeEvidence(url=fetch.admitted) if fetch.admitted else OutcomeEvidence()
        return StepResult(fetch, OutcomeFacts(status=fetch.status), evidence).then(read)

    def _recorded(
        self, recording: Recording, url: str, find: str | None, accept: str | None
    ) -> Fetch:
        """Find the recorded fetch. A request made twice gets the first outcome, then the second."""
        wanted = self.identity(url)
        fetches = [fetch for fetch in recording.fetches if fetch.accept == accept]
        same_url = [fetch for fetch in fetches if fetch.asked == url]
        if same := [fetch for fetch in same_url if fetch.find == find]:
            times_asked = next(self._times_asked[ToolRequest(url, find, accept=accept)])
            return same[min(times_asked, len(same) - 1)]
        admitted = [fetch for fetch in fetches if fetch.admitted]
        same_page = [fetch for fetch in admitted if self.identity(fetch.asked) == wanted]
        if near := same_url or same_page:
            return next((fetch for fetch in near if fetch.has_text), near[-1])
        for citation, admission in self.admissions().items():
            if isinstance(admission, Reason) and self.identity(citation) == wanted:
                raise error_for(admission, "so the recorded call judged this citation")
        raise ToolRefused(Reason.NOT_RECORDED, "the recorded call did not fetch this URL")


def _spellings(recording: Recording | None) -> Policy:
    """Make a policy that knows only which hosts the recorded allowlist spelt with `www.`."""
    allowlist = Allowlist()
    if recording:
        for admission in recording.admissions.values():
            if isinstance(admission, Url):
                allowlist.hosts.add(admission.host)
        for fetch in recording.fetches:
            if host := host_of(fetch.admitted or ""):
                allowlist.hosts.add(host)
    return Policy(allowlist)
