"""A comparison as lines for a terminal, as JSON, and as Markdown for a pull request."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import asdict
from typing import Any

from judgefetch._base.output import one_line
from judgefetch._citations.report.compare.changes import (
    ChangedClaim,
    Diagnosis,
    MovedGroup,
    RunChange,
    Shifts,
)
from judgefetch._citations.report.compare.significance import Shift
from judgefetch._citations.report.compare.stored import UNNAMED_MODEL
from judgefetch._citations.report.remedies import EXPLANATIONS, explain

_MEANING = {
    Diagnosis.NOISE: "no change stands out from chance",
    Diagnosis.IMPROVED: "fewer answers fail, or the score is up",
    Diagnosis.WORLD: "the replay is steady and the live run is down, so pages have changed",
    Diagnosis.YOUR_CHANGE: "results are down on frozen pages too",
    Diagnosis.FIXTURES: "the replay alone is down, or its cassette is another one",
    Diagnosis.UNEXPLAINED: "the live run is down; add a pair of replays to learn why",
    Diagnosis.INCONCLUSIVE: "much less was checked, so a regression cannot be ruled out",
}
_NAMES = {
    "not_failed": "not failed",
    "score": "score",
    "score_ceiling": "ceiling",
    "cited": "claims cited",
}
_SHOWN = 10
_SHOWN_IN_MARKDOWN = 20
_WIDTH = 200  # characters of any one piece of outside text

type _Escape = Callable[[str], str]


def as_json(diagnosis: Diagnosis, found: Sequence[RunChange]) -> dict[str, Any]:
    suites = []
    for change in found:
        suite = asdict(change)
        shifts = suite.pop("shifts")
        suite["moved_groups"] = [
            {"field": group.field, "value": group.value, "direction": _way(group)}
            | asdict(group.shifts)
            for group in change.moved_groups
        ]
        suites.append(suite | (shifts.pop("not_failed") or {}) | shifts)
    return {"diagnosis": diagnosis, "suites": suites}


def terminal_lines(diagnosis: Diagnosis, found: Sequence[RunChange]) -> Iterator[str]:
    """Callers escape each line before they print it."""
    for change in found:
        yield f"{change.suite}:"
        for line in _terminal_change(change):
            yield f"  {line}"
    yield f"{diagnosis}: {_MEANING[diagnosis]}"


def _terminal_change(change: RunChange) -> Iterator[str]:
    for name, each in _named(change.shifts):
        band = "not measured" if each.band is None else f"{each.band * 100:.1f}"
        yield (
            f"{name}: {each.before:.1%} to {each.after:.1%} of {each.answers} answers, "
            f"{_points(each.change)} points; standard error {each.standard_error * 100:.1f}, "
            f"band {band}; 95% interval {_interval(each)}"
        )
    if change.newly_failing:
        yield f"newly failing: {_some(change.newly_failing, _SHOWN, _cut)}"
    claims = change.changed_claims
    if claims:
        more = f" (the first {_SHOWN}; --json has all)" if len(claims) > _SHOWN else ""
        yield f"unchanged claims whose verdict changed: {len(claims)}{more}"
    for claim in claims[:_SHOWN]:
        yield f"  {_cut(claim.row)}: {claim.was} -> {claim.now}: {_cut(claim.text)}"
    yield from _group_lines(change, _cut, "  ", len(change.moved_groups))
    yield from _notes(change, _cut)


def markdown_lines(diagnosis: Diagnosis, found: Sequence[RunChange]) -> Iterator[str]:
    yield f"### Citation check: `{diagnosis}`"
    yield ""
    yield f"{_MEANING[diagnosis].capitalize()}."
    yield ""
    yield "| Run | Figure | Before | After | Change, in points | 95% interval |"
    yield "|---|---|--:|--:|--:|--:|"
    for change in found:
        for name, each in _named(change.shifts):
            points = _points(each.change)
            if each.direction:
                points = f"**{points}**"
            figures = f"{each.before:.1%} | {each.after:.1%} | {points} | {_interval(each)}"
            yield f"| {change.suite} | {name} | {figures} |"
    for change in found:
        yield from ("", f"#### The {change.suite} runs, on {change.shared:,} answers")
        yield from _markdown_change(change)


def _markdown_change(change: RunChange) -> Iterator[str]:
    for note in _notes(change, _code):
        yield from ("", note)
    if change.groups_tested:
        yield ""
        yield from _group_lines(change, _code, "- ", _SHOWN_IN_MARKDOWN)
    ids = _some(change.newly_failing, _SHOWN_IN_MARKDOWN, _code)
    yield from ("", f"Answers that newly fail: {ids or 'none'}.")
    claims = change.newly_failing_claims
    if claims:
        yield from ("", f"Claims that newly fail or lack support: {len(claims):,}.", "")
    for claim in claims[:_SHOWN_IN_MARKDOWN]:
        yield _markdown_claim(claim)
    if len(claims) > _SHOWN_IN_MARKDOWN:
        yield f"- and {len(claims) - _SHOWN_IN_MARKDOWN:,} more"


def _markdown_claim(claim: ChangedClaim) -> str:
    was = f"was `{claim.was}`" if claim.was else "new"
    line = f"- Answer {_code(claim.row)}, `{claim.now}` ({was}): {_code(claim.text)}"
    if claim.reason in EXPLANATIONS:
        line += f" {explain(claim.reason).sentence}."
    return line


def _group_lines(change: RunChange, quote: _Escape, bullet: str, most: int) -> Iterator[str]:
    moved = change.moved_groups
    if change.groups_tested:
        yield f"Groups that moved, of {change.groups_tested:,} tested: {len(moved) or 'none'}."
    for group in moved[:most]:
        figures = [
            f"{name} {each.before:.1%} to {each.after:.1%}"
            for name, each in _named(group.shifts)
            if each.direction
        ]
        name = quote(f"{group.field}={group.value}")
        yield f"{bullet}{name} is {_way(group)}: {', '.join(figures)}"


def _notes(change: RunChange, quote: _Escape) -> Iterator[str]:
    old, new = (quote(name or "none") for name in change.checkers)
    score = change.shifts.score
    if not change.has_one_checker:
        yield f"The runs used different checkers ({old}, {new}), so only their faults are compared."
    elif UNNAMED_MODEL in change.checkers:
        yield "Older results do not name their model, so both runs are taken to have had the same."
    if change.fail_on_differs:
        names = _some(change.fail_on_differs, _SHOWN, quote)
        yield f"The runs used different --fail-on, so these fail an answer in both: {names}."
    if score and score.direction and change.shifts.is_outage:
        yield "The score moved mostly with what could be checked, so that is not counted."
    if change.emptied:
        yield f"More answers have no claim, and so are not in the score: {change.emptied:,}."
    if change.left_out:
        why = "they are not in both runs or were not read in both"
        yield f"Left out of the share that failed, as {why}: {change.left_out:,}."
    if change.cassette_changed:
        yield "The cassette's hash has changed."


def _named(shifts: Shifts) -> Iterator[tuple[str, Shift]]:
    for field, each in vars(shifts).items():
        repeats_the_score = field == "score_ceiling" and each == shifts.score
        if each and not repeats_the_score:
            yield _NAMES[field], each


def _way(group: MovedGroup) -> str:
    return "down" if group.shifts.direction < 0 else "up"


def _points(share: float) -> str:
    return f"{share * 100:+z.1f}"


def _interval(each: Shift) -> str:
    return " to ".join(map(_points, each.interval))


def _some(texts: Sequence[str], most: int, quote: _Escape) -> str:
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(map(quote, texts[:most])) + more


def _cut(text: str) -> str:
    return text[:_WIDTH]


def _code(text: str) -> str:
    """Return outside text as a code span, in which it can link to nothing and mention nobody."""
    text = one_line(" ".join(_cut(text).split()))
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    if "`" in text or not text:
        text = f" {text} "
    return f"{fence}{text}{fence}"
