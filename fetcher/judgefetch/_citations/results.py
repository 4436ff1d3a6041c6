"""An answer's result, as Python callers get it and as a line of JSON.

`pandas.DataFrame` takes a list of any of these types.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from judgefetch._citations.model import ClaimLabel, Label, Outcome, Passage, Status, Verdict
from judgefetch._citations.plain_data import fields_of, rebuilt
from judgefetch._citations.reasons import RUN_FELL_SHORT

_ONLY_IF_SET = ("url", "http_status", "judge_call_id", "evidence", "explanation", "checks")


@dataclass(frozen=True)
class CitationResult:
    source: str
    """The source's label: a page's URL, a chunk's name, or a marker that leads nowhere."""
    url: str | None
    status: Status
    reason: str | None = None
    claim: str = ""
    supports: bool | None = None
    """Whether it supports its claim. None if it was not read, or no checker read the claim."""
    call_id: str | None = None
    hint: str = ""
    http_status: int | None = None
    flags: list[str] = field(default_factory=list)
    quotes: list[str] = field(default_factory=list)
    passage: str | None = None
    missing_figures: list[str] = field(default_factory=list)
    judge_call_id: str | None = None
    evidence: str | None = None
    explanation: str | None = None
    checks: list[Mapping[str, str | None]] | None = None


@dataclass(frozen=True)
class ClaimResult:
    id: str
    """The same wherever the claim has the same words and citations."""
    text: str
    """`answer[start:end]`."""
    start: int
    end: int
    statement: str
    """The text without its citations."""
    verdict: Verdict
    reason: str | None = None
    confidence: float | None = None
    citations: list[str] = field(default_factory=list)
    """The labels of its sources."""
    missing_quotes: list[str] = field(default_factory=list)
    """Its quotes that its sources are sure not to have."""
    passages: list[Passage] = field(default_factory=list, repr=False)
    overlap: float | None = None
    missing: list[str] = field(default_factory=list)
    """The claim's words, names and figures that the passages lack."""
    evidence: list[Passage] = field(default_factory=list)
    explanation: str = ""


@dataclass(frozen=True)
class AnswerResult:
    id: str | int
    outcome: Outcome
    passed: bool = False
    """The outcome is `passed`."""
    faults: list[str] = field(default_factory=list)
    """The names in `fail_on` that the answer has."""
    fail_on: list[str] = field(default_factory=list, repr=False, kw_only=True)
    error: str | None = None
    score: float | None = None
    score_ceiling: float | None = None
    precision: float | None = None
    coverage: float | None = None
    checker: str | None = None
    tokens: dict[str, int] | None = None
    groups: dict[str, str] = field(default_factory=dict)
    """Its value of each field that the run is grouped by."""
    label: Label | None = None
    claim_labels: list[ClaimLabel] = field(default_factory=list, repr=False)
    pass_number: int = field(default=1, repr=False)
    cassette: str | None = field(default=None, repr=False)
    has_id: bool = field(default=True, repr=False)
    question: str = field(default="", repr=False)
    answer: str = field(default="", repr=False)
    citations: list[CitationResult] = field(default_factory=list, repr=False)
    claims: list[ClaimResult] = field(default_factory=list, repr=False)


def is_finished(result: AnswerResult) -> bool:
    """Return False if the run itself fell short on this answer."""
    reasons = {each.reason for each in result.citations} | {each.reason for each in result.claims}
    return reasons.isdisjoint(RUN_FELL_SHORT)


def as_line(result: AnswerResult) -> str:
    """Return the result as it stands in a results file."""
    return json.dumps(result, default=_as_object)


def from_line(line: bytes) -> AnswerResult:
    """Return the result that this release's `as_line` wrote. It checks nothing."""
    fields = json.loads(line)
    fields["pass_number"] = fields.pop("pass")
    for citation in fields["citations"]:
        citation.setdefault("url", None)
    return rebuilt(AnswerResult, fields)


def _as_object(value: Any) -> dict[str, Any]:
    fields = fields_of(value)
    if isinstance(value, AnswerResult):
        return {"id": value.id, "pass": fields.pop("pass_number")} | fields
    for name in _ONLY_IF_SET:
        if name in fields and fields[name] is None:
            del fields[name]
    return fields
