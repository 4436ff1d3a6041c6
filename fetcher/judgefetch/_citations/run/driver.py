"""Checking many answers: they go through the stages side by side, and come out in input order."""

from collections import deque
from collections.abc import Callable, Collection, Generator, Iterable, Sequence
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, replace

from judgefetch._base.brief_threads import BriefThreads
from judgefetch._base.model_stop import Stop
from judgefetch._call.runtime import Runtime
from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.claims.split import claims_of
from judgefetch._citations.decide.answers import (
    ExaminedClaim,
    decide,
    examined,
    question_of,
    result_of,
)
from judgefetch._citations.journal import Journal, digest
from judgefetch._citations.model import Answer, BadRow, Claim, Tags, WebPage
from judgefetch._citations.plain_data import rebuilt
from judgefetch._citations.results import AnswerResult, CitationResult, ClaimResult, is_finished
from judgefetch._citations.run.batches import CheckerQueue
from judgefetch._citations.run.examining import find_evidence
from judgefetch._citations.run.faults import VERIFY_FAULTS
from judgefetch._citations.sources.reader import SourcePlan, SourceReader
from judgefetch._ledger.copies import record_unread_row
from judgefetch_allowlist.reasons import InputError, ToolRefused
from judgefetch_allowlist.rules.entries import Allowlist

MAX_CITATIONS = 200
VERIFY_JOBS = 128
JUDGE_JOBS = 8

# How far the run reads past the oldest answer that it is waiting for.
_ANSWERS_AHEAD = 1_000
_CHARACTERS_AHEAD = 2_000_000


@dataclass(frozen=True)
class Run:
    runtime: Runtime
    checker: Checker | None = None
    fail_on: Collection[str] = VERIFY_FAULTS
    jobs: int = VERIFY_JOBS
    max_citations: int = MAX_CITATIONS
    journal: Journal | None = None
    on_assessed: Callable[[int], object] = int
    """Told how many claims the checker has just finished."""
    on_call: Callable[[str], object] | None = None
    """Told the id of each row's grading call, by which an erasure finds the row's result."""

    def one_pass(self, rows: Iterable[Answer | BadRow], number: int = 1) -> Generator[AnswerResult]:
        """Check every row, and yield the results in input order. Each URL is downloaded once."""
        current_pass = _Pass(self, number)
        threads = BriefThreads(self.jobs)
        started: deque[tuple[Future[AnswerResult], int]] = deque()
        characters_ahead = 0
        try:
            for position, row in enumerate(rows):
                size = _size_of(row)
                started.append((threads.submit(current_pass.check, row, position), size))
                characters_ahead += size
                while started and (started[0][0].done() or characters_ahead > _CHARACTERS_AHEAD):
                    result, size = started.popleft()
                    characters_ahead -= size
                    yield result.result()
            while started:
                result, _ = started.popleft()
                yield result.result()
        except BaseException:
            current_pass.stop()
            raise
        finally:
            # After Ctrl-C, requests under way are waited for and kept: they have been paid for.
            threads.shutdown(cancel_futures=True)
            current_pass.close()


def _size_of(row: Answer | BadRow) -> int:
    characters = len(row.text) if isinstance(row, Answer) else 0
    return max(characters, _CHARACTERS_AHEAD // _ANSWERS_AHEAD)


@dataclass(frozen=True)
class _Decided:
    """One answer's check, as the journal keeps it."""

    call_id: str
    citations: list[CitationResult]
    claims: list[ClaimResult]
    input_tokens: int = 0
    output_tokens: int = 0


class _Pass:
    """One pass over the answers. Each answer has a thread, which takes it through the stages."""

    def __init__(self, run: Run, number: int) -> None:
        self._run = run
        self._number = number
        runtime = run.runtime.sharing()
        self._reader = SourceReader(runtime, run.jobs, run.max_citations)
        self._claims_taken_up = 0
        self._queue = None
        if run.checker:
            checker = run.checker.for_pass(runtime, number)
            self._queue = CheckerQueue(checker, run.jobs, run.on_assessed)

    def check(self, row: Answer | BadRow, position: int) -> AnswerResult:
        if isinstance(row, BadRow):
            return self._result(row, _Decided(self._call_for(row), [], []))
        journal = self._run.journal
        key = ""
        if journal:
            key = digest(self._number, position, replace(row, tags=Tags()), self._run.max_citations)
            if kept := journal.findings(key):
                return self._result(row, rebuilt(_Decided, kept))
        claims = claims_of(row)
        plan = self._reader.plan(row, claims)
        with plan.call:
            decided = self._go_through_stages(row, claims, plan)
            result = self._result(row, decided)
            if journal and is_finished(result) and not _may_be_the_key(decided):
                journal.end_with_findings(key, plan.call, decided)
        return result

    def stop(self) -> None:
        self._reader.stop()
        if self._queue:
            self._queue.stop()

    def close(self) -> None:
        self._reader.close()
        if self._queue:
            self._queue.close()

    def _call_for(self, row: BadRow) -> str:
        """Record a call for a row that could not be read, if its result will be kept."""
        if self._run.on_call:
            with suppress(ToolRefused):
                return record_unread_row(self._run.runtime.ledger, str(row.id), row.subject)
        return ""

    def _go_through_stages(self, answer: Answer, claims: list[Claim], plan: SourcePlan) -> _Decided:
        cases = self._gather_evidence(claims, plan)
        if self._queue:
            plan.call.try_opening()  # The wait may be long, and an erasure must find the call.
        cases = self._assess(answer, cases)
        citations, verdicts = decide(answer, cases, plan.call.id)
        # A claim that is made twice was assessed once.
        reviews = {c.assessment.review for c in cases if c.assessment and c.assessment.review}
        input_tokens = sum(review.input_tokens for review in reviews)
        output_tokens = sum(review.output_tokens for review in reviews)
        return _Decided(plan.call.id, citations, verdicts, input_tokens, output_tokens)

    def _gather_evidence(self, claims: list[Claim], plan: SourcePlan) -> list[ExaminedClaim]:
        self._claims_taken_up += len(claims)
        with self._reader.read(plan) as read:
            evidence = find_evidence(claims, read, self._claims_taken_up)
        # The answer may wait long for the checker, which needs only the passages.
        sources = {ref: replace(source, text="") for ref, source in read.items()}
        return examined(claims, evidence, sources)

    def _assess(self, answer: Answer, cases: Sequence[ExaminedClaim]) -> list[ExaminedClaim]:
        if self._queue is None:
            return list(cases)
        keys = [(case.claim.standalone, case.claim.sources) for case in cases]
        asked = [question_of(answer, case) for case in cases]
        questions = {key: each for key, each in zip(keys, asked, strict=True) if each}
        replies = dict(zip(questions, self._queue.assess(list(questions.values())), strict=True))
        return [
            replace(case, assessment=replies[key]) if question else case
            for case, key, question in zip(cases, keys, asked, strict=True)
        ]

    def _result(self, row: Answer | BadRow, decided: _Decided) -> AnswerResult:
        if self._run.on_call and decided.call_id:
            self._run.on_call(decided.call_id)
        checker = self._run.checker
        name = checker.name if checker else None
        result = result_of(row, decided.citations, decided.claims, self._run.fail_on, name)
        tokens = None
        if checker and checker.counts_tokens:
            tokens = {"input": decided.input_tokens, "output": decided.output_tokens}
        cassette = self._run.runtime.source.cassette_hash
        return replace(
            result,
            tokens=tokens,
            pass_number=self._number,
            cassette=cassette,
            groups=dict(row.tags.groups),
            label=row.tags.label,
            claim_labels=list(row.tags.claim_labels),
        )


def _may_be_the_key(decided: _Decided) -> bool:
    """A provider's 403 may mean that the key is at fault, so a resumed run asks again."""
    return any(claim.reason == Stop.FORBIDDEN for claim in decided.claims)


def require_something_allowed(runtime: Runtime, rows: Iterable[Answer | BadRow]) -> None:
    """Stop a run whose every URL would be refused, or its answers would be blamed for that."""
    if refuses_every_url(runtime) and cite_a_page(rows):
        raise InputError(
            "the allowlist is empty, so nothing would be read; pass --web (allow_cited = true), "
            "or make one with `judgefetch allowlist build --citations ANSWERS -o allowlist.txt`"
        )


def refuses_every_url(runtime: Runtime) -> bool:
    config = runtime.config
    is_empty = runtime.source.provenance["allowlist_hash"] == Allowlist().digest
    return is_empty and not (config.allow_cited or config.open_web)


def cite_a_page(rows: Iterable[Answer | BadRow]) -> bool:
    """Return whether any answer has a source that must be fetched."""
    claims = (claim for row in rows if isinstance(row, Answer) for claim in claims_of(row))
    return any(isinstance(ref, WebPage) for claim in claims for ref in claim.sources)
