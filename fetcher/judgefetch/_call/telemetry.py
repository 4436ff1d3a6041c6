"""OpenTelemetry spans, for a program that has set up a tracer provider.

Spans are advice, so nothing here raises. Like logs, they carry no query and, of a URL that gave no
page, only the host.
"""

import logging
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any, Self

from judgefetch._call.results import Page
from judgefetch._version import VERSION
from judgefetch_allowlist.reasons import FetchError, outcome_of
from judgefetch_allowlist.rules.urls import host_of

if TYPE_CHECKING:
    from opentelemetry.trace import Span, Tracer

_log = logging.getLogger("judgefetch")
_tool_call_id = ContextVar[str | None]("tool_call_id", default=None)


@contextmanager
def answering(tool_call_id: str | None) -> Iterator[None]:
    """Give the spans of the block's fetches the id that the model gave its tool call."""
    token = _tool_call_id.set(tool_call_id)
    try:
        yield
    finally:
        _tool_call_id.reset(token)


class CallSpan:
    """A grading call's span, with a child for each fetch and an event for each model turn."""

    @classmethod
    def start(cls, call: str, facts: Mapping[str, Any]) -> Self | None:
        # A program that traces has imported the API. No other pays for that import.
        if trace := sys.modules.get("opentelemetry.trace"):
            with _failing_open():
                provider = trace.get_tracer_provider()
                if not isinstance(provider, trace.ProxyTracerProvider | trace.NoOpTracerProvider):
                    return cls(provider.get_tracer("judgefetch", VERSION), call, facts)
        return None

    def __init__(self, tracer: "Tracer", call: str, facts: Mapping[str, Any]) -> None:
        from opentelemetry.trace import INVALID_SPAN

        self._tracer = tracer
        self._shared = {
            "gen_ai.conversation.id": call,
            "judgefetch.case_id": facts.get("case_id"),
            "judgefetch.replayed": facts.get("replayed"),
        }
        own = {f"judgefetch.{name}": facts.get(name) for name in ("policy_hash", "allowlist_hash")}
        self._span: Span = INVALID_SPAN
        # An MCP server sees neither the start nor the end of a call, so its fetches stand alone.
        if facts and not facts.get("any_url"):
            self._span = tracer.start_span("grading_call", attributes=_known(self._shared | own))

    def fetched(self, url: str | None, started: float, result: Page | FetchError) -> None:
        """`started` is by `time.time()`. The span is made afterwards, outside the deadline."""
        with _failing_open():
            from opentelemetry import trace

            reason = str(result.reason) if isinstance(result, FetchError) else None
            attributes: dict[str, Any] = self._shared | {
                "gen_ai.operation.name": "execute_tool",
                "gen_ai.tool.name": "fetch",
                "gen_ai.tool.type": "function",
                "gen_ai.tool.call.id": _tool_call_id.get(),
                "judgefetch.attempt_id": result.attempt_id,
                "server.address": host_of(url) if url else None,
                "judgefetch.outcome": outcome_of(reason),
                "error.type": reason,
            }
            if isinstance(result, Page):
                attributes["url.full"] = result.url.partition("?")[0]
                attributes["judgefetch.flags"] = result.flags
            span = self._tracer.start_span(
                "execute_tool fetch",
                trace.set_span_in_context(self._span),
                attributes=_known(attributes),
                start_time=int(started * 1e9),
            )
            if reason:
                span.set_status(trace.StatusCode.ERROR, reason)
            span.end()

    def model_turn(self, facts: Mapping[str, Any]) -> None:
        """Add an event. A span would be counted twice where the SDK is instrumented too."""
        with _failing_open():
            attributes = {
                "gen_ai.request.model": facts["model_sent"],
                "gen_ai.response.model": facts["model_served"],
                "gen_ai.response.id": facts["response_id"],
                "gen_ai.usage.input_tokens": facts["usage"]["input_tokens"],
                "gen_ai.usage.output_tokens": facts["usage"]["output_tokens"],
            }
            self._span.add_event("judgefetch.model_turn", _known(attributes))

    def end(self) -> None:
        with _failing_open():
            if self._span.is_recording():
                self._span.end()


def _known(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


@contextmanager
def _failing_open() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        _log.warning("a span was lost to %s", type(error).__name__)
