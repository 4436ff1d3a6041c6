"""The inside of a grading call: its records, and the way from a tool request to a fenced page."""

import json
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property, partial
from typing import Any, Self

from judgefetch._base.config import Config
from judgefetch._base.deadline import Deadline
from judgefetch._base.documents import ToolRequest
from judgefetch._call.presenting import Choose, present
from judgefetch._call.results import Page
from judgefetch._call.telemetry import CallSpan
from judgefetch._cassette.recording import admissions_evidence
from judgefetch._ledger import reading
from judgefetch._ledger.attempt import EndedAttempt, as_fetch_error, url_evidence
from judgefetch._ledger.backend import Database
from judgefetch._ledger.budget import budget_exhausted, end_call
from judgefetch._ledger.records import Record, insert, new_id
from judgefetch._ledger.step_result import without_frames
from judgefetch._ledger.writer import Change, Ledger
from judgefetch._sources.base import CallPages, NewCall, PageJob
from judgefetch._text.find import passages
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused
from judgefetch_allowlist.rules.urls import host_of


class Call:
    """Safe to use from several threads, tasks and forks."""

    def __init__(
        self,
        config: Config,
        ledger: Ledger,
        pages: CallPages,
        facts: Mapping[str, Any] | None = None,
        new: NewCall | None = None,
    ) -> None:
        """`facts` are for the call's record. A call that is already in the ledger has none."""
        self.config = config
        self.ledger = ledger
        self.pages = pages
        self.context = pages.context
        self.id = self.context.id
        self.ended = False
        self.is_recorded = facts is None
        self.is_replay = bool(facts and facts.get("replayed"))
        self.span = CallSpan.start(self.id, facts or {})
        self._facts = facts or {}
        self._new = new
        self._end_is_recorded = False
        self._unrecorded_attempts = 0

    def fetch(
        self, read_request: Callable[[], ToolRequest], deadline: Deadline, choose: Choose = passages
    ) -> Page:
        """Give the page. Raises `FetchError` and nothing else."""
        page = self.attempt(read_request, deadline, choose).value
        if isinstance(page, Page):
            return page
        try:
            raise page
        finally:
            del page  # The error and this frame would form a cycle.

    def attempt(
        self, read_request: Callable[[], ToolRequest], deadline: Deadline, choose: Choose = passages
    ) -> EndedAttempt[Page]:
        """Try to fetch, and say how it ended. It never raises, even if `read_request` has a bug."""
        started = time.time()
        url = None
        try:
            request = read_request()
            url = request.url
            if self.ended and not self._end_is_recorded:
                raise budget_exhausted()
            show = partial(present, find=request.find, context=self.context, choose=choose)
            ended = self.pages.read(PageJob(request, deadline, show, self._opening()))
            if ended.id is not None:
                self.is_recorded = True
        except Exception as error:
            ended = EndedAttempt(None, as_fetch_error(without_frames(error)), {}, {})
        if self.span:
            self.span.fetched(url, started, ended.value)
        # These count too, so that a judge's loop also ends when the disk is full.
        if isinstance(ended.value, FetchError) and ended.value.attempt_id is None:
            self._unrecorded_attempts += 1
        return ended

    @property
    def exhausted(self) -> bool:
        budget = self.context.budget
        try:
            with self.ledger.reading() as db:
                attempts = budget.attempts(db) + self._unrecorded_attempts
                is_spent = self.ended or budget.is_spent(db, attempts)
            return is_spent or self.pages.is_spent_elsewhere()
        except FetchError:
            return True

    def append(self, record: Record) -> None:
        """Add a record to the call. Raises `ToolRefused` (`audit_failed`) if it cannot."""
        self.record_opening()
        self.ledger.append(record)

    def record_opening(self) -> None:
        if opening := self._opening():
            self.ledger.write(opening)
            self.is_recorded = True

    def try_opening(self) -> None:
        with suppress(ToolRefused):  # Each fetch tries again, and is refused until it works.
            self.record_opening()

    def close(self, last: Record | None = None) -> bool:
        """End the call, with its `last` record. Return whether the ledger took that."""
        self.ended = True
        if self._end_is_recorded:
            return False
        opening = self._opening()

        def end(db: Database) -> None:
            if opening:
                opening(db)
            if last:
                insert(db, last)
            end_call(db, self.id)

        with suppress(ToolRefused):
            if last:
                self.ledger.write_once(last, end)
            else:
                self.ledger.write(end)
            self.is_recorded = True
            self._end_is_recorded = True
        if self.span:
            self.span.end()
        return self._end_is_recorded

    def __enter__(self) -> Self:
        self.pages.admissions()  # The leak check can be slow, and no fetch's deadline should pay.
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _opening(self) -> Change | None:
        """Return the change that records the call. Making it twice is the same as once."""
        if self.is_recorded:
            return None
        records = self._opening_records

        def open_once(db: Database) -> None:
            if reading.find(db, self.id, "call") is None:
                for record in records:
                    insert(db, record, may_be_erased=False)

        return open_once

    @cached_property
    def _opening_records(self) -> list[Record]:
        if self._new is None:
            return [Record("call", self.id, self.id, facts=self._facts)]
        admissions = self.pages.admissions()
        evidence = {
            "answer": self._new.answer,
            "citations": json.dumps(self.context.citations),
            "verdicts": admissions_evidence(admissions),  # The stored name, which cannot change.
        }
        subject = self.pages.recorded_subject if self._new.subject is None else self._new.subject
        if subject is not None:
            evidence["subject"] = str(subject)
        # The judge may never try a citation that would be refused, and alerts need to see it.
        refused = [
            self._refused_citation(url, reason)
            for url, reason in admissions.items()
            if isinstance(reason, Reason) and not self.is_replay
        ]
        return [Record("call", self.id, self.id, facts=self._facts, evidence=evidence), *refused]

    def _refused_citation(self, url: str, reason: Reason) -> Record:
        evidence = {"url": url_evidence(url)}
        return Record("citation", new_id("url"), self.id, host_of(url), reason, evidence=evidence)
