"""A grading call, as a harness uses it: one answer, one budget and one fence."""

import asyncio
from typing import Any, Self

from judgefetch._base.deadline import Deadline
from judgefetch._base.threads import in_thread, running_loop, start
from judgefetch._call import token_records, tool
from judgefetch._call.call import Call
from judgefetch._call.model_turn import model_record
from judgefetch._call.results import CitationOutcome, Page, ToolResult
from judgefetch._call.summary import summarise
from judgefetch_allowlist.reasons import FetchError
from judgefetch_allowlist.rules.urls import Url


class GradingCall:
    """Made by `Fetcher.grading_call`. Safe to use from several threads, tasks and forks."""

    def __init__(self, call: Call) -> None:
        self._call = call
        self._later: asyncio.Handle | None = None
        loop = running_loop()
        if loop and not call.is_recorded:
            # The leak check and the ledger's lock can take long enough to stall other tasks.
            self._later = loop.call_soon(start, self._call.try_opening)
        else:
            self._call.try_opening()

    @property
    def id(self) -> str:
        """What `judgefetch show` takes."""
        return self._call.id

    @property
    def citations(self) -> list[str]:
        """Every URL found in the answer or given beside it, as written."""
        return list(self._call.context.citations)

    @property
    def instructions(self) -> str:
        """Text for the end of the judge's system prompt. It names this call's fence."""
        context = self._call.context
        return tool.instructions(context.nonce, context.budget.max_fetches)

    @property
    def exhausted(self) -> bool:
        """True once no fetch can succeed: the harness should end its loop or withdraw the tool."""
        return self._call.exhausted

    def tool_schema(self, *, enum: bool = False) -> dict[str, Any]:
        """Give `name`, `description` and `input_schema`. `enum` lists the fetchable citations."""
        admissions = self._call.pages.admissions().values() if enum else ()
        urls = dict.fromkeys(str(url) for url in admissions if isinstance(url, Url))
        return tool.tool_schema(list(urls))

    def fetch(self, url: str, *, find: str | None = None) -> Page:
        """Give the page, or with `find` its passages. Raises `ToolRefused` or `FetchFailed`."""
        return self._call.fetch(lambda: tool.request_for(url, find), self._deadline())

    def run_tool(self, arguments: object) -> ToolResult:
        """Answer a model's tool call, whatever its arguments. Never raises."""
        return self._run_tool(arguments, self._deadline())

    async def afetch(self, url: str, *, find: str | None = None) -> Page:
        deadline = self._deadline()  # The wait for a thread counts against it.
        return await in_thread(
            lambda: self._call.fetch(lambda: tool.request_for(url, find), deadline)
        )

    async def arun_tool(self, arguments: object) -> ToolResult:
        deadline = self._deadline()
        return await in_thread(lambda: self._run_tool(arguments, deadline))

    def issue_token(self, *, expires_in: float | None = None) -> str:
        """Make a secret with which a proxy or MCP server on this ledger fetches for this call.

        A proxy's client sends it as `http://call:TOKEN@HOST:PORT`. It is good until the call ends,
        but for an hour at most, unless `expires_in` gives another number of seconds.
        """
        return token_records.issue(self._call, expires_in)

    def record_model(self, request: object, response: object) -> str:
        """Keep one turn of the judge's model, whole but for credentials, and give its id.

        `request` is the arguments of the SDK's `create`, and `response` what it returned, as the
        SDK's object or a dict. Raises `ToolRefused` (`audit_failed`) if it cannot be written.
        """
        record = model_record(self.id, request, response)
        self._call.append(record)
        if self._call.span:
            self._call.span.model_turn(record.facts)
        return record.id

    def summary(self) -> list[CitationOutcome]:
        """Say of each citation whether it is `fetched`, `refused`, `failed` or `not_tried`."""
        return summarise(self._call)

    def close(self) -> None:
        """End the call, in every process. Leaving its `with` block does this."""
        self._call.close()

    def __enter__(self) -> Self:
        self._call.try_opening()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        if self._later:
            self._later.cancel()
            await in_thread(self._call.try_opening)
        return self

    async def __aexit__(self, *exception: object) -> None:
        self._call.ended = True
        # Shielded, so that a cancelled task still ends its call for other processes.
        await asyncio.shield(asyncio.wrap_future(start(self.close)))

    def _deadline(self) -> Deadline:
        return Deadline(self._call.config.limits.timeout_s)

    def _run_tool(self, arguments: object, deadline: Deadline) -> ToolResult:
        try:
            page = self._call.fetch(lambda: tool.read_arguments(arguments), deadline)
        except FetchError as error:
            return ToolResult(str(error), error.reason)
        return ToolResult(page.fenced)


def call_of(grading_call: GradingCall) -> Call:
    """Unwrap a call that a user passed to a public function. Our own code holds the `Call`."""
    return grading_call._call  # noqa: SLF001
