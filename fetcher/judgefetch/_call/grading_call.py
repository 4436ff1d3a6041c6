"""A grading call: one answer, one budget, one fence."""

import asyncio
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, Self

from judgefetch._base.deadline import Deadline
from judgefetch._base.threads import in_thread, running_loop, start
from judgefetch._call import tool as _tool
from judgefetch._call.model_turn import model_record
from judgefetch._call.results import CitationOutcome, Page, ToolResult
from judgefetch._call.summary import summarise
from judgefetch._call.telemetry import CallSpan
from judgefetch._cassette.recording import ModelTurn
from judgefetch._egress.steps import Runtime, Steps, Terms
from judgefetch._ledger import reading
from judgefetch._ledger.attempt import budget_exhausted, internal_error
from judgefetch._ledger.budget import end_call
from judgefetch._ledger.records import Record, insert
from judgefetch._sources.replayed import ReplaySteps
from judgefetch_allowlist.reasons import FetchError, ToolRefused
from judgefetch_allowlist.rules.policy import Target


class GradingCall:
    """Made by `Fetcher.grading_call`. Safe to use from several threads, tasks and forks."""

    def __init__(
        self,
        runtime: Runtime,
        terms: Terms,
        steps: Steps,
        facts: Mapping[str, Any] | None = None,
        opening: Callable[[], Sequence[Record]] | None = None,
    ) -> None:
        """`opening` makes a new call's first records, and `facts` are theirs."""
        self._runtime = runtime
        self._terms = terms
        self._steps = steps
        self._unwritten = opening
        self._ended = False
        self._end_is_recorded = False
        self._unrecorded_attempts = 0
        self._span = CallSpan.start(self.id, facts or {})
        self._later: asyncio.Handle | None = None
        if opening and (loop := running_loop()):
            # The leak check and the ledger's lock can take long enough to stall other tasks.
            self._later = loop.call_soon(start, self._try_opening)
        else:
            self._try_opening()

    @property
    def id(self) -> str:
        """What `judgefetch show` takes."""
        return self._terms.budget.call

    @property
    def citations(self) -> list[str]:
        """Every URL found in the answer or given beside it, as written."""
        return list(self._terms.citations)

    @property
    def instructions(self) -> str:
        """For the end of the judge's system prompt. It names this call's fence."""
        return _tool.instructions(self._terms.nonce, self._terms.budget.max_fetches)

    @property
    def exhausted(self) -> bool:
        """True once no fetch can succeed: the harness should end its loop or withdraw the tool."""
        budget = self._terms.budget
        try:
            with self._runtime.ledger.reading() as db:
                attempts = budget.attempts(db) + self._unrecorded_attempts
                return self._ended or budget.is_spent(db, attempts)
        except ToolRefused:
            return True

    def tool_schema(self, *, enum: bool = False) -> dict[str, Any]:
        """`name`, `description` and `input_schema`. `enum` lists the fetchable citations in it."""
        verdicts = self._steps.verdicts.values() if enum else ()
        urls = dict.fromkeys(str(v.url) for v in verdicts if isinstance(v, Target))
        return _tool.tool_schema(list(urls))

    def fetch(self, url: str, *, find: str | None = None) -> Page:
        """The page, or with `find` its passages. Raises `ToolRefused` or `FetchFailed`."""
        return self._fetch(lambda: _tool.Request.of(url, find), self._deadline())

    def run_tool(self, arguments: object) -> ToolResult:
        """Answer a model's tool call, whatever its arguments. Never raises."""
        return self._run_tool(arguments, self._deadline())

    async def afetch(self, url: str, *, find: str | None = None) -> Page:
        deadline = self._deadline()  # Waiting for a thread counts.
        return await in_thread(lambda: self._fetch(lambda: _tool.Request.of(url, find), deadline))

    async def arun_tool(self, arguments: object) -> ToolResult:
        deadline = self._deadline()
        return await in_thread(lambda: self._run_tool(arguments, deadline))

    def record_model(self, request: object, response: object) -> str:
        """Keep one turn of the judge's model, whole but for credentials, and give its id.

        `request` is the arguments of the SDK's `create`, and `response` what it returned, as the
        SDK's object or a dict. Raises `ToolRefused` (`audit_failed`) if it cannot be written.
        """
        record = model_record(self.id, request, response)
        self._write_opening()
        self._runtime.ledger.append(record)
        if self._span:
            self._span.model_turn(record.facts)
        return record.id

    def summary(self) -> list[CitationOutcome]:
        """For each citation: `fetched`, `refused`, `failed` or `not_tried`, with the reason."""
        with self._runtime.ledger.reading() as db:
            return summarise(db, self.id, self._steps.verdicts, self._steps.policy)

    def close(self) -> None:
        """End the call, in every process. Leaving its `with` block does this."""
        self._ended = True
        with suppress(ToolRefused):
            self._write_opening()
            with self._runtime.ledger.writing() as db:
                end_call(db, self.id)
            self._end_is_recorded = True
        if self._span:
            self._span.end()

    def __enter__(self) -> Self:
        self._try_opening()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        if self._later:
            self._later.cancel()
            await in_thread(self._try_opening)
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._ended = True
        # Shielded, so that a cancelled task still ends its call for other processes.
        await asyncio.shield(asyncio.wrap_future(start(self.close)))

    def _recorded_turns(self) -> list[ModelTurn]:
        """In a replay, the model's turns in the recorded call, in order."""
        recording = self._steps.recording if isinstance(self._steps, ReplaySteps) else None
        return recording.model_turns() if recording else []

    def _deadline(self) -> Deadline:
        return Deadline(self._runtime.config.limits.timeout_s)

    def _run_tool(self, arguments: object, deadline: Deadline) -> ToolResult:
        try:
            return ToolResult(self._fetch(lambda: _tool.read_arguments(arguments), deadline).fenced)
        except FetchError as error:
            return ToolResult(str(error), error.reason)

    def _fetch(self, read: Callable[[], _tool.Request], deadline: Deadline) -> Page:
        started, url = time.time(), None
        result: Page | FetchError
        try:
            request = read()
            url = request.url
            self._write_opening()
            if self._ended and not self._end_is_recorded:
                raise budget_exhausted()
            result = self._steps.fetch(request, deadline)
        except FetchError as error:
            result = error
        except Exception as bug:
            result = internal_error(bug)
            result.__cause__ = bug
        if self._span:
            self._span.fetched(url, started, result)
        if isinstance(result, Page):
            return result
        # So that a judge's loop also ends when the disk is full.
        self._unrecorded_attempts += result.attempt_id is None
        raise result

    def _try_opening(self) -> None:
        with suppress(ToolRefused):  # Each fetch tries again, and is refused until it works.
            self._write_opening()

    def _write_opening(self) -> None:
        if make := self._unwritten:
            opening = make()
            with self._runtime.ledger.writing() as db:
                if reading.find(db, self.id, "call") is None:
                    for record in opening:
                        insert(db, record)
            self._unwritten = None
