"""Reading a results file of any release into today's types."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field, StrictBool, ValidationError

from judgefetch._citations.model import Outcome, Status, Verdict
from judgefetch._citations.results import AnswerResult, CitationResult, ClaimResult
from judgefetch_allowlist.corpus.rows import read_rows
from judgefetch_allowlist.reasons import InputError

# The checkers of results that do not name one.
OVERLAP = "word overlap"
UNNAMED_MODEL = "an unnamed model"

_OVERLAP_VERDICTS = {"high_overlap": Verdict.SUPPORTED, "low_overlap": Verdict.UNDECIDED}
_FROM_A_MODEL = (Status.SUPPORTED, Status.UNSUPPORTED, Status.UNDECIDED)
# Results that do not give their `fail_on` are taken to have had the default of their release.
_OLD_FAIL_ON = [Status.QUOTE_MISSING.value, Status.DEAD.value, Status.REFUSED.value]
_FIX = "give a file that `verify -o` or `judge -o` wrote"

# pydantic's `str` refuses a lone surrogate, which outside text can hold.
type _OutsideText = Any
type _Share = Annotated[float, Field(ge=0, le=1, allow_inf_nan=False)] | None


class _StoredCitation(BaseModel):
    source: _OutsideText = None
    url: _OutsideText = None
    status: Status = Status.FETCHED
    flags: list[str] = []
    reason: str | None = None


class _StoredClaim(BaseModel):
    id: str
    statement: _OutsideText = ""
    verdict: Verdict | Literal["high_overlap", "low_overlap"]
    reason: str | None = None
    citations: list[_OutsideText] = []


class _StoredResult(BaseModel):
    id: _OutsideText
    passed: StrictBool
    outcome: Outcome | None = None
    fail_on: list[str] = _OLD_FAIL_ON
    error: _OutsideText = None
    pass_number: int = Field(1, alias="pass")
    cassette: str | None = None
    has_id: bool | None = None
    checker: str | None = None
    score: _Share = None
    score_ceiling: _Share = None
    tokens: dict[str, int] | None = None
    question: _OutsideText = ""
    groups: dict[str, _OutsideText] = {}
    citations: list[_StoredCitation] = []
    claims: list[_StoredClaim] = []


def read_results(path: Path) -> Iterator[tuple[str, AnswerResult]]:
    """Yield each result beside its place in the file. It has only what `compare` needs."""
    ids = set()
    for place, row in read_rows(path, ["passed"]):
        try:
            stored = _StoredResult.model_validate(row)
        except ValidationError as error:
            raise InputError(f"{place}: {_first_fault(error)}; {_FIX}") from None
        ids.add(str(stored.id))
        has_id = stored.has_id
        if has_id is None:  # The first release numbered the rows that had no id.
            has_id = stored.id != len(ids)
        yield place, _as_result(stored, has_id)


def _first_fault(error: ValidationError) -> str:
    fault = error.errors()[0]
    name = ".".join(map(str, fault["loc"][:3]))
    if not name:
        return "not a result, since it is not a JSON object"
    if fault["type"] == "missing":
        return f"not a result, since it has no field {name}"
    value = repr(fault["input"])[:40]
    if fault["type"] == "finite_number":
        return f"{name} is {value.replace('nan', 'NaN')}, and must be a number or null"
    return f"{name} is {value}, and {fault['msg'].replace('Input should', 'must')}"


def _as_result(stored: _StoredResult, has_id: bool) -> AnswerResult:
    citations = [
        CitationResult(
            str(each.source or each.url), each.url, each.status, each.reason, flags=each.flags
        )
        for each in stored.citations
    ]
    dead = {each.source for each in citations if each.status == Status.DEAD}
    return AnswerResult(
        id=str(stored.id),
        outcome=_outcome(stored),
        passed=stored.passed,
        fail_on=stored.fail_on,
        error=stored.error,
        checker=_checker(stored),
        tokens=stored.tokens,
        pass_number=stored.pass_number,
        cassette=stored.cassette,
        has_id=has_id,
        question=str(stored.question or ""),
        groups={name: str(value) for name, value in stored.groups.items()},
        citations=citations,
        claims=[_as_claim(claim, dead) for claim in stored.claims],
    )


def _outcome(stored: _StoredResult) -> Outcome:
    """Before there were outcomes, `passed` meant only that no fault was found."""
    if stored.outcome:
        return stored.outcome
    if stored.passed or stored.error:
        return Outcome.UNSURE
    return Outcome.FAILED


def _checker(stored: _StoredResult) -> str | None:
    if stored.outcome:
        return stored.checker
    if stored.tokens is not None or any(each.status in _FROM_A_MODEL for each in stored.citations):
        return UNNAMED_MODEL
    return OVERLAP if stored.claims else None


def _as_claim(claim: _StoredClaim, dead: set[str]) -> ClaimResult:
    verdict = Verdict(_OVERLAP_VERDICTS.get(claim.verdict, claim.verdict))
    sources = list(map(str, claim.citations))
    # A claim whose pages are all dead used to be `unchecked`.
    if verdict == Verdict.UNCHECKED and claim.reason == Status.DEAD and dead.issuperset(sources):
        verdict = Verdict.UNSUPPORTED
    statement = str(claim.statement)
    return ClaimResult(claim.id, "", 0, 0, statement, verdict, claim.reason, citations=sources)
