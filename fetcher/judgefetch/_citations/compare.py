"""Whether a change in results is noise and, if not, whose doing it is."""

import math
from enum import StrEnum
from pathlib import Path
from statistics import fmean, pvariance
from typing import NamedTuple

from judgefetch._citations.findings import MODEL_ERROR
from judgefetch_allowlist.corpus.rows import read_rows
from judgefetch_allowlist.reasons import InputError, Reason

_Z = 1.96  # 95%, two-sided
_UNFINISHED = (MODEL_ERROR, Reason.AUDIT_FAILED, Reason.INTERNAL_ERROR)


class Diagnosis(StrEnum):
    NOISE = "noise"
    IMPROVED = "improved"
    WORLD = "world"
    YOUR_CHANGE = "your_change"
    FIXTURES = "fixtures"
    UNEXPLAINED = "unexplained"


class Results(NamedTuple):
    path: Path
    cassette: str | None
    passes: list[dict[str, float]]
    """By id. Rows that share one, as epochs do, are not independent: they count as their mean."""

    @property
    def suite(self) -> str:
        return "replay" if self.cassette else "live"


class Change(NamedTuple):
    suite: str
    answers: int
    left_out: int
    """Answers that are not in both runs."""
    before: float
    after: float
    change: float
    standard_error: float
    band: float | None
    newly_failing: list[str]
    cassette_changed: bool

    @property
    def direction(self) -> int:
        real = abs(self.change) > max(_Z * self.standard_error, self.band or 0) + 1e-9
        return (1 if self.change > 0 else -1) if real else 0


def read_results(path: Path) -> Results:
    passes: dict[int, dict[str, list[bool]]] = {}
    cassettes = set()
    for place, row in read_rows(path, ["passed"]):
        if not (
            isinstance(row, dict)
            and "id" in row
            and isinstance(row.get("passed"), bool)
            and isinstance(number := row.get("pass", 1), int)
        ):
            raise InputError(
                f"{place}: not a result; give a file that `verify -o` or `judge -o` wrote"
            )
        # An outage of the model says nothing of the pages, nor of the change.
        if reason := _why_unfinished(row.get("citations")):
            raise InputError(f"{place}: not finished ({reason}); start that run again to resume it")
        passes.setdefault(number, {}).setdefault(str(row["id"]), []).append(row["passed"])
        cassettes.add(str(row.get("cassette") or ""))
    if len(cassettes) != 1:
        fault = "it mixes runs" if cassettes else "it holds no results"
        raise InputError(f"{path}: {fault}; give the results of one run")
    means = [{id: fmean(rows) for id, rows in one.items()} for one in passes.values()]
    if any(one.keys() != means[0].keys() for one in means):
        raise InputError(f"{path}: a pass is cut short; start that run again to resume it")
    return Results(path, cassettes.pop() or None, means)


def _why_unfinished(citations: object) -> object:
    found = citations if isinstance(citations, list) else []
    reasons = (each.get("reason") for each in found if isinstance(each, dict))
    return next((reason for reason in reasons if reason in _UNFINISHED), None)


def changes(pairs: list[tuple[Results, Results]]) -> list[Change]:
    for before, after in pairs:
        if before.suite != after.suite:
            fix = "compare live with live, and replay with replay"
            raise InputError(f"{after.path}: a {after.suite} run, unlike {before.path}; {fix}")
    if len({before.suite for before, _ in pairs}) < len(pairs):
        raise InputError("two pairs are of the same suite; give one live pair and one replay pair")
    # Until a band says how far a rerun moves, answers that flipped may be one passing mishap.
    paired = any(len(before.passes) > 1 and len(after.passes) > 1 for before, after in pairs)
    return [_change(before, after, paired) for before, after in pairs]


def _change(before: Results, after: Results, paired: bool) -> Change:
    every = before.passes + after.passes
    keys = [key for key in every[0] if all(key in one for one in every)]
    if not keys:
        raise InputError(
            f"{after.path}: no id in common with {before.path}; check the same answers"
        )
    old, new = ([fmean(one[key] for one in run.passes) for key in keys] for run in (before, after))
    steps = [b - a for a, b in zip(old, new, strict=True)]
    # As if nothing had changed. Or else two answers that both flip would have no error at all.
    variance = fmean(step**2 for step in steps) if paired else 2 * pvariance(old + new)
    rates = [[fmean(one[key] for key in keys) for one in run.passes] for run in (before, after)]
    return Change(
        suite=before.suite,
        answers=len(keys),
        left_out=len(set().union(*every)) - len(keys),
        before=fmean(old),
        after=fmean(new),
        change=fmean(steps),
        standard_error=math.sqrt(variance / max(len(keys) - 1, 1)),
        band=max((max(each) - min(each) for each in rates if len(each) > 1), default=None),
        newly_failing=[key for key, step in zip(keys, steps, strict=True) if step == -1],
        cassette_changed=before.cassette != after.cassette,
    )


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
    worse, better = sorted(change.change for change in found)
    if len(down) == 2 or better <= worse / 2:
        return Diagnosis.YOUR_CHANGE
    return Diagnosis.WORLD if "live" in down else Diagnosis.FIXTURES
