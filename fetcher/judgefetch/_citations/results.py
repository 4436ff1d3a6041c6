"""A result line as typed values, for Python callers. `pandas.DataFrame` takes a list of any."""

from collections.abc import Mapping
from dataclasses import dataclass, field, fields
from typing import Any


@dataclass(frozen=True)
class Passage:
    url: str
    text: str
    """Word for word from the page. It is untrusted."""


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
    citations: list[str]
    passages: list[Passage] = field(repr=False)
    overlap: float | None
    missing: list[str]
    """The claim's words, names and figures that the passages lack."""
    verdict: str
    reason: str | None
    evidence: list[Passage]
    explanation: str


@dataclass(frozen=True)
class CitationResult:
    url: str
    status: str
    reason: str | None
    claim: str
    call_id: str | None = None
    hint: str = ""
    quotes: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class AnswerResult:
    id: str | int
    passed: bool
    """No fault was found. Read it with `coverage`, which says how much could be checked."""
    error: str | None
    score: float | None
    coverage: float | None
    tokens: dict[str, int] | None
    question: str = field(repr=False)
    answer: str = field(repr=False)
    citations: list[CitationResult] = field(repr=False)
    claims: list[ClaimResult] = field(repr=False)


def typed(result: Mapping[str, Any]) -> AnswerResult:
    citations = [CitationResult(**_known(CitationResult, each)) for each in result["citations"]]
    claims = [
        ClaimResult(**each | {k: [Passage(**p) for p in each[k]] for k in ("passages", "evidence")})
        for each in result["claims"]
    ]
    return AnswerResult(
        **_known(AnswerResult, {**result, "citations": citations, "claims": claims})
    )


def _known(kind: type, values: Mapping[str, Any]) -> dict[str, Any]:
    return {each.name: values[each.name] for each in fields(kind) if each.name in values}
