"""Reading all of an answer's sources, of whatever kind."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

from judgefetch._base.brief_threads import BriefThreads
from judgefetch._call.call import Call
from judgefetch._call.runtime import Runtime
from judgefetch._citations.model import (
    Answer,
    Chunk,
    Claim,
    Failure,
    Source,
    SourceRef,
    Unresolved,
    WebPage,
)
from judgefetch._citations.reasons import EXCERPT_ONLY, OVER_CAP
from judgefetch._citations.sources.pacing import Pacer
from judgefetch._citations.sources.papers import Plan, plan_for, read_source
from judgefetch._citations.sources.web import fetch, new_call


@dataclass(frozen=True)
class SourcePlan:
    """How an answer's sources will be read."""

    refs: list[SourceRef]
    pages: list[Plan]
    call: Call
    """The answer's grading call, by which all that is kept of the answer can be erased."""


class SourceReader:
    """Shared by the threads of one pass over the answers."""

    def __init__(self, runtime: Runtime, jobs: int, max_pages: int) -> None:
        """`max_pages` is for each answer."""
        self._runtime = runtime
        self._max_pages = max_pages
        self._pacer = Pacer(runtime.config.limits.timeout_s, jobs)
        self._fetchers = BriefThreads(jobs)
        self._room = jobs
        """How many more pages may be in memory. One long answer can take it below zero."""
        self._room_made = threading.Condition()

    def plan(self, answer: Answer, claims: Sequence[Claim]) -> SourcePlan:
        """Choose the claims' pages and open their call, which the caller must close."""
        refs = list(dict.fromkeys(ref for claim in claims for ref in claim.sources))
        pages = [ref for ref in refs if isinstance(ref, WebPage)][: self._max_pages]
        needed = {ref for claim in claims if claim.text for ref in claim.sources}
        reads_pdfs = self._runtime.config.pdf or bool(self._runtime.source.cassette_hash)
        plans = [plan_for(ref, needs_text=ref in needed, reads_pdfs=reads_pdfs) for ref in pages]
        return SourcePlan(refs, plans, self._runtime.open_call(new_call(answer, plans)))

    @contextmanager
    def read(self, plan: SourcePlan) -> Iterator[dict[SourceRef, Source]]:
        """Read the sources. Their text counts against the run's room until the block ends."""
        sources = {ref: _without_fetching(ref) for ref in plan.refs}
        read = partial(read_source, fetch=partial(fetch, plan.call, self._pacer))
        with self._room_for(len(plan.pages)):
            others = self._fetchers.map(read, plan.pages[1:])
            for source in (*map(read, plan.pages[:1]), *others):
                sources[source.ref] = source
            yield sources

    def stop(self) -> None:
        """Send nothing that has not begun, since the run was interrupted."""
        self._pacer.stop()

    def close(self) -> None:
        self._fetchers.shutdown(cancel_futures=True)

    @contextmanager
    def _room_for(self, pages: int) -> Iterator[None]:
        with self._room_made:
            self._room_made.wait_for(lambda: self._room > 0)
            self._room -= pages
        try:
            yield
        finally:
            with self._room_made:
                self._room += pages
                self._room_made.notify_all()


def _without_fetching(ref: SourceRef) -> Source:
    if isinstance(ref, Chunk):
        return Source(ref, ref.text, (EXCERPT_ONLY,) if ref.is_excerpt else ())
    if isinstance(ref, Unresolved):
        return Source(ref, failure=Failure(ref.reason))
    return Source(ref, failure=Failure(OVER_CAP))
