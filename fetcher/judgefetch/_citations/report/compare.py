"""Whether a change in results is noise and, if not, whose doing it is."""

import math
from collections import Counter
from collections.abc import Callable, Iterator
from enum import StrEnum
from operator import attrgetter
from pathlib import Path
from statistics import fmean, pvariance
from typing import Any, NamedTuple

from pydantic import BaseModel, Field, StrictBool, ValidationError

from judgefetch._citations.model import Status
from judgefetch._citations.reasons import UNFINISHED
from judgefetch_allowlist.corpus.rows import read_rows
from judgefetch_allowlist.reasons import InputError

_Z = 1.96  # 95%, two-sided
_Z_FOR_CLAIMS = 3.0  # stricter, since the claims of one answer are not independent
MAX_COVERAGE_GAP = 0.2
GOOD = ("supported", "high_overlap")
NOT_SCORED = ("uncited", "unchecked")

type _Means = list[dict[str, float]]


class _Citation(BaseModel):
    url: Any = None
    status: str = ""
    reason: str | None = None


class _Claim(BaseModel):
    id: str
    statement: Any = ""
    verdict: str
    reason: str | None = None


class _Line(BaseModel):
    """Outside text is `Any`, since pydantic's `str` refuses a lone surrogate."""

    id: Any
    passed: StrictBool
    number: int = Field(1, alias="pass")
    cassette: str | None = None
    has_id: bool | None = None
    score: float | None = Field(None, ge=0, le=1)
    tokens: Any = None
    question: Any = ""
    citations: list[_Citation] = []
    claims: list[_Claim] = []


class Diagnosis(StrEnum):
    NOISE = "noise"
    IMPROVED = "improved"
    WORLD = "world"
    YOUR_CHANGE = "your_change"
    FIXTURES = "fixtures"
    UNEXPLAINED = "unexplained"


class _Row(NamedTuple):
    """What is compared of one result line."""

    passed: bool
    unread: frozenset[str]
    """The citations that were `unverifiable`."""
    score: float | None
    question: str
    urls: frozenset[str]
    verdicts: dict[str, tuple[str, str]]
    """By claim id: its verdict and its text."""


class ChangedClaim(NamedTuple):
    row: str
    id: str
    text: str
    was: str
    now: str


class ScoreChange(NamedTuple):
    """The mean of the answers' scores, over those that have one in both runs."""

    answers: int
    before: float
    after: float
    change: float
    standard_error: float
    band: float | None


class Results(NamedTuple):
    path: Path
    cassette: str | None
    passes: list[dict[str, list[_Row]]]
    """By id. Rows that share one, as epochs do, are not independent: they count as their mean."""
    coverage: float | None
    has_ids: bool
    scored_by: frozenset[str]
    """`model`, `overlap`, or neither for results that have no claims."""

    @property
    def suite(self) -> str:
        return "replay" if self.cassette else "live"


class Change(NamedTuple):
    suite: str
    answers: int
    left_out: int
    """Answers that are not in both runs, or that pass only in a run that read less of them."""
    before: float
    after: float
    change: float
    standard_error: float
    band: float | None
    newly_failing: list[str]
    cassette_changed: bool
    score: ScoreChange | None
    changed_claims: list[ChangedClaim]
    """Claims whose words and citations are the same in both runs, and whose verdict is not."""

    @property
    def direction(self) -> int:
        """Down if the pass rate or the score is down, and otherwise up if either is up."""
        signs = {_sign(each) for each in (self, self.score) if each}
        return -1 if -1 in signs else max(signs)

    @property
    def worst(self) -> float:
        return min(self.change, self.score.change) if self.score else self.change


def _sign(found: Change | ScoreChange) -> int:
    is_real = abs(found.change) > max(_Z * found.standard_error, found.band or 0) + 1e-9
    return (1 if found.change > 0 else -1) if is_real else 0


def read_results(path: Path) -> Results:
    passes: dict[int, dict[str, list[_Row]]] = {}
    cassettes, statuses, has_ids, scored_by = set(), Counter[str](), set(), set()
    for place, row in read_rows(path, ["passed"]):
        try:
            line = _Line.model_validate(row)
        except ValidationError:
            fix = "give a file that `verify -o` or `judge -o` wrote"
            raise InputError(f"{place}: not a result; {fix}") from None
        # An outage of the model says nothing of the pages, nor of the change.
        reasons = [each.reason for each in line.citations] + [c.reason for c in line.claims]
        if reason := next((each for each in reasons if each in UNFINISHED), None):
            raise InputError(f"{place}: not finished ({reason}); start that run again to resume it")
        urls = frozenset(str(each.url) for each in line.citations)
        verdicts = {each.id: (each.verdict, each.statement) for each in line.claims}
        rows = passes.setdefault(line.number, {})
        unread = frozenset(str(c.url) for c in line.citations if c.status == Status.UNVERIFIABLE)
        kept = _Row(line.passed, unread, line.score, line.question, urls, verdicts)
        rows.setdefault(str(line.id), []).append(kept)
        cassettes.add(line.cassette or "")
        statuses.update(each.status for each in line.citations)
        # The first release did not say. Its rows with no id were numbered from 1.
        has_ids.add(line.id != len(rows) if line.has_id is None else line.has_id)
        scored_by |= {"model" if line.tokens else "overlap"} if line.claims else set()
    if len(cassettes) != 1:
        fault = "it mixes runs" if cassettes else "it holds no results"
        raise InputError(f"{path}: {fault}; give the results of one run")
    every = list(passes.values())
    if any(one.keys() != every[0].keys() for one in every):
        raise InputError(f"{path}: a pass is cut short; start that run again to resume it")
    cassette = cassettes.pop() or None
    coverage = 1 - statuses[Status.UNVERIFIABLE] / statuses.total() if statuses else None
    return Results(path, cassette, every, coverage, any(has_ids), frozenset(scored_by))


def changes(pairs: list[tuple[Results, Results]]) -> list[Change]:
    for before, after in pairs:
        if before.suite != after.suite:
            fix = "compare live with live, and replay with replay"
            raise InputError(f"{after.path}: a {after.suite} run, unlike {before.path}; {fix}")
        _require_comparable(before, after)
    if len({before.suite for before, _ in pairs}) < len(pairs):
        raise InputError("two pairs are of the same suite; give one live pair and one replay pair")
    # Until a band says how far a rerun moves, answers that flipped may be one passing mishap.
    paired = any(len(before.passes) > 1 and len(after.passes) > 1 for before, after in pairs)
    return [_change(before, after, paired) for before, after in pairs]


def _require_comparable(before: Results, after: Results) -> None:
    # An outage reads less, and so finds fewer faults.
    old, new = before.coverage or 0, after.coverage or 0
    if abs(old - new) > MAX_COVERAGE_GAP:
        raise InputError(
            f"{after.path}: its coverage is {new:.0%}, and that of {before.path} is {old:.0%}; "
            "the summary of the lower one says what was not read: fix that, and run it again"
        )
    if not (before.has_ids and after.has_ids) and _are_other_files(before, after):
        raise InputError(
            f"{after.path}: its rows have no ids, and are not those of {before.path} in the same "
            "order; give each answer an `id`, or name its field with --id-field"
        )


def _are_other_files(before: Results, after: Results) -> bool:
    """New answers to the same questions are no other file. With no questions, the URLs tell."""
    old, new = before.passes[0], after.passes[0]
    pairs = [(old[id][0], new[id][0]) for id in old.keys() & new.keys()]
    if same := [a.question == b.question for a, b in pairs if a.question and b.question]:
        return fmean(same) < 0.5
    shared = [not a.urls.isdisjoint(b.urls) for a, b in pairs if a.urls and b.urls]
    return bool(shared) and fmean(shared) < 0.1


def _change(before: Results, after: Results, paired: bool) -> Change:
    every = before.passes + after.passes
    keys = [key for key in every[0] if all(key in one for one in every)]
    if not keys:
        raise InputError(
            f"{after.path}: no id in common with {before.path}; check the same answers"
        )
    keys = [key for key in keys if not _differs_by_an_outage(before, after, key)]
    if not keys:
        raise InputError(f"{after.path}: no answer could be checked in both it and {before.path}")
    passed = [_means(run, keys, attrgetter("passed")) for run in (before, after)]
    old, new = ([fmean(one[key] for one in run) for key in keys] for run in passed)
    steps = [b - a for a, b in zip(old, new, strict=True)]
    # As if nothing had changed. Or else two answers that both flip would have no error at all.
    variance = fmean(step**2 for step in steps) if paired else 2 * pvariance(old + new)
    is_same_measure = before.scored_by == after.scored_by
    return Change(
        suite=before.suite,
        answers=len(keys),
        left_out=len(set().union(*every)) - len(keys),
        before=fmean(old),
        after=fmean(new),
        change=fmean(steps),
        standard_error=math.sqrt(variance / max(len(keys) - 1, 1)),
        band=_band(passed, keys),
        newly_failing=[key for key, step in zip(keys, steps, strict=True) if step == -1],
        cassette_changed=before.cassette != after.cassette,
        # A model's verdicts and overlap are different measures.
        score=_score_change(before, after, keys) if is_same_measure else None,
        changed_claims=list(_changed_claims(before, after, keys)) if is_same_measure else [],
    )


def _differs_by_an_outage(before: Results, after: Results, key: str) -> bool:
    """Whether an answer passed in one run only, and that run could not read a page of it."""
    rows = [[row for one in run.passes for row in one[key]] for run in (before, after)]
    return any(
        passing.passed and not failing.passed and passing.unread - failing.unread
        for one, other in (rows, rows[::-1])
        for passing in one
        for failing in other
    )


def _means(run: Results, keys: list[str], value: Callable[[_Row], float | None]) -> _Means:
    """For each pass, by id. An id that has no value in a pass is left out of it."""
    found = [
        {key: [v for v in map(value, one[key]) if v is not None] for key in keys}
        for one in run.passes
    ]
    return [{key: fmean(values) for key, values in one.items() if values} for one in found]


def _band(runs: list[_Means], keys: list[str]) -> float | None:
    rates = [[fmean(one[key] for key in keys) for one in run] for run in runs]
    return max((max(each) - min(each) for each in rates if len(each) > 1), default=None)


def _score_change(before: Results, after: Results, keys: list[str]) -> ScoreChange | None:
    """Paired by row and not by claim, since new answers to the same questions have new claims."""
    scores = [_means(run, keys, attrgetter("score")) for run in (before, after)]
    keys = [key for key in keys if all(key in one for run in scores for one in run)]
    if not keys:
        return None
    old, new = ([fmean(one[key] for one in run) for key in keys] for run in scores)
    steps = [b - a for a, b in zip(old, new, strict=True)]
    error = math.sqrt(fmean(step**2 for step in steps) / max(len(keys) - 1, 1))
    # A few long reports have few rows and many claims. Each claim that flipped is a trial too.
    flips = [
        (each.now in GOOD) - (each.was in GOOD)
        for each in _changed_claims(before, after, keys)
        if each.was not in NOT_SCORED and each.now not in NOT_SCORED
    ]
    if sum(flips) * fmean(steps) > 0 and abs(sum(flips)) > _Z_FOR_CLAIMS * math.hypot(*flips):
        error = min(error, abs(fmean(steps) * math.hypot(*flips) / sum(flips)))
    return ScoreChange(len(keys), fmean(old), fmean(new), fmean(steps), error, _band(scores, keys))


def _changed_claims(before: Results, after: Results, keys: list[str]) -> Iterator[ChangedClaim]:
    for key in keys:
        old, new = (run.passes[0][key][0].verdicts for run in (before, after))
        for id, (now, text) in new.items():
            if id in old and old[id][0] != now:
                yield ChangedClaim(key, id, text, old[id][0], now)


def diagnose(found: list[Change]) -> Diagnosis:
    down = {change.suite for change in found if change.direction < 0}
    if any(change.cassette_changed for change in found):
        return Diagnosis.FIXTURES
    if not down:
        return Diagnosis.IMPROVED if any(c.direction for c in found) else Diagnosis.NOISE
    if len(found) == 1:
        # Frozen pages rule out the world. A live run alone rules out nothing.
        return Diagnosis.YOUR_CHANGE if "replay" in down else Diagnosis.UNEXPLAINED
    # A suite that fell half as far as the other is not steady, though alone it might be chance.
    worse, better = sorted(change.worst for change in found)
    if len(down) == 2 or better <= worse / 2:
        return Diagnosis.YOUR_CHANGE
    return Diagnosis.WORLD if "live" in down else Diagnosis.FIXTURES
