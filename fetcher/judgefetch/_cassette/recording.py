"""One recorded call: its settings, its fetches and its model's turns."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from typing import Annotated, Any, NamedTuple

from pydantic import BaseModel, Field

from judgefetch._base.documents import Document, ToolRequest
from judgefetch._cassette.format import CassetteRecord, Elsewhere
from judgefetch._ledger.free_attempts import is_free
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused, error_for
from judgefetch_allowlist.rules.urls import Url, parse_url

# The first release recorded no flags for a failure. Its cassettes hold only these frozen words.
_STRIPPED_BEFORE_FLAGS = "; it was asked for without its query"


class _RecordedSettings(BaseModel):
    # It goes into a system prompt.
    nonce: Annotated[str, Field(pattern=r"^[0-9a-f]{32}$")]
    max_fetches: Annotated[int, Field(ge=0)]
    max_text_bytes: Annotated[int, Field(gt=0)]
    case_id: Any = None
    """Text, but pydantic's `str` refuses a lone surrogate."""
    slot: str | None = None


class _RecordedOutcome(BaseModel):
    flags: tuple[Annotated[str, Field(pattern=r"^[a-z0-9_]{1,40}$")], ...] = ()
    status: int | None = None


class Fetch(NamedTuple):
    """An attempt that had a URL, was within its budget and ended."""

    asked: str
    find: str | None
    admitted: str | None
    """The canonical URL, if it passed the steps before the lookup."""
    reason: Reason | None
    flags: tuple[str, ...]
    status: int | None
    outcome: CassetteRecord
    accept: str | None = None
    """The media type that it asked for, if that was no page."""

    @property
    def has_text(self) -> bool:
        """True also where the judge was refused the page for its length."""
        return self.reason in (None, Reason.BODY_TOO_LARGE) and "text" in self.outcome.evidence


class ModelTurn(NamedTuple):
    request: Any
    response: Any


class Recording:
    def __init__(
        self, entries: list[CassetteRecord], read: Callable[[Elsewhere | list[Any]], str]
    ) -> None:
        self._entries = entries
        self._read = read
        call = {entry.kind: entry for entry in entries}["call"]
        self.id = call.id
        self.facts = _RecordedSettings.model_validate(call.facts)
        self.slot = self.facts.slot
        self.subject = self.text(call, "subject")
        self.ended = any(entry.kind == "end" for entry in entries)
        self.citations = tuple(map(str, json.loads(self.text(call, "citations") or "[]")))
        verdicts = json.loads(self.text(call, "verdicts") or "[]")
        self.admissions = dict(zip(self.citations, map(_admission, verdicts), strict=False))
        self.fetches = list(self._fetches())
        self.over_budget = defaultdict[ToolRequest, list[bool]](list)
        """For each time that a request was made."""
        for attempt in entries:
            if attempt.kind != "attempt":
                continue
            request = ToolRequest(
                url=self.text(attempt, "url"),
                find=self.text(attempt, "find"),
                malformed=self.text(attempt, "arguments"),
                accept=self.text(attempt, "accept"),
            )
            self.over_budget[request].append(bool(attempt.facts.get("over_budget")))
            if "max_text_bytes" in attempt.facts:  # An MCP server's limit, below the call's.
                limit = {"max_text_bytes": attempt.facts["max_text_bytes"]}
                self.facts = _RecordedSettings.model_validate(call.facts | limit)

    def text(self, entry: CassetteRecord, role: str) -> str | None:
        if role not in entry.evidence:
            return None
        return self._read(entry.evidence[role])

    def document(self, fetch: Fetch) -> Document | None:
        if not fetch.has_text:
            return None
        url = self.text(fetch.outcome, "final_url")
        text = self.text(fetch.outcome, "text")
        if url is None or text is None:
            return None
        return Document(url, text, fetch.flags, self.text(fetch.outcome, "paper_record") or "")

    def error(self, fetch: Fetch) -> FetchError:
        hint = self.text(fetch.outcome, "hint") or ""
        flags = fetch.flags
        if "flags" not in fetch.outcome.facts and hint.endswith(_STRIPPED_BEFORE_FLAGS):
            flags = ("query_stripped",)
        return error_for(fetch.reason or Reason.NOT_RECORDED, hint, fetch.status, flags)

    def model_turns(self) -> list[ModelTurn]:
        """List what `record_model` was given, in order, as JSON has it."""
        turns = []
        for entry in self._entries:
            if entry.kind == "model":
                request = json.loads(self.text(entry, "request") or "null")
                response = json.loads(self.text(entry, "response") or "null")
                turns.append(ModelTurn(request, response))
        return turns

    def _fetches(self) -> Iterator[Fetch]:
        outcomes = {entry.id: entry for entry in self._entries if entry.kind == "outcome"}
        for attempt in self._entries:
            if attempt.kind != "attempt" or attempt.facts.get("over_budget"):
                continue
            if is_free(attempt.facts):  # A model's turn, a tunnel or robots.txt: no judge's page.
                continue
            url = self.text(attempt, "url")
            outcome = outcomes.get(attempt.id)
            if url is not None and outcome is not None:
                facts = _RecordedOutcome.model_validate(outcome.facts)
                yield Fetch(
                    asked=url,
                    find=self.text(attempt, "find"),
                    admitted=self.text(outcome, "url"),
                    reason=Reason(outcome.reason) if outcome.reason else None,
                    flags=facts.flags,
                    status=facts.status,
                    outcome=outcome,
                    accept=self.text(attempt, "accept"),
                )


def admissions_evidence(admissions: Mapping[str, Url | Reason]) -> str:
    """Write each citation's canonical URL or its reason, since a replay has no allowlist."""
    return json.dumps(list(map(str, admissions.values())))


def _admission(verdict: str) -> Url | Reason:
    if "://" not in verdict:
        return Reason(verdict)
    try:
        return parse_url(verdict)
    except ToolRefused as refusal:  # Percent-encoding can take a URL past the limit of length.
        return refusal.reason
