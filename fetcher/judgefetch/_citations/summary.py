"""A whole run's totals: the summary, the gates and the JUnit report."""

from collections import Counter
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from typing import cast

from judgefetch._base.config import Config
from judgefetch._base.junit import JUnitCase, junit_xml
from judgefetch._base.output import Exit, one_line
from judgefetch._citations.checks import Cause
from judgefetch._citations.findings import (
    REASONS,
    Finding,
    Status,
    coverage_of,
    faults,
    is_complete,
)
from judgefetch._citations.listing import is_unchecked, lines
from judgefetch._citations.remedies import remedy
from judgefetch._citations.run import Result
from judgefetch._citations.statements import NOT_SCORED, Verdict, score_of
from judgefetch_allowlist.reasons import InputError
from judgefetch_allowlist.rules.urls import host_of

MIN_COVERAGE = 0.5
_UNREAD = (Status.UNVERIFIABLE, Status.REFUSED, Status.DEAD)


@dataclass
class Tally:
    command: str
    fail_on: Collection[str]
    config: Config
    min_coverage: float = MIN_COVERAGE
    min_score: float | None = None
    keeps_cases: bool = False
    """Whether `junit` will be called."""

    incomplete: int = 0
    _bad_rows: int = 0
    _failed: int = 0
    _answers: Counter[int] = field(default_factory=Counter)
    _passed: Counter[int] = field(default_factory=Counter)
    _unchecked: Counter[int] = field(default_factory=Counter)
    _statuses: Counter[str] = field(default_factory=Counter)
    _unread: Counter[str] = field(default_factory=Counter)
    _verdicts: Counter[str] = field(default_factory=Counter)
    _causes: Counter[str] = field(default_factory=Counter)
    _cases: list[JUnitCase] = field(default_factory=list)

    def add(self, result: Result) -> None:
        findings, number = cast(list[Finding], result["citations"]), result["pass"]
        self._answers[number] += 1
        self._unchecked[number] += is_unchecked(result)
        self._passed[number] += result["passed"] and not is_unchecked(result)
        self._statuses.update(finding["status"] for finding in findings)
        self._unread.update(_why_unread(f) for f in findings if f["status"] in _UNREAD)
        self._verdicts.update(claim["verdict"] for claim in result["claims"])
        by_call = {f["judge_call_id"]: f["checks"] for f in findings if "checks" in f}
        self._causes.update(c["cause"] for checks in by_call.values() for c in checks if c["cause"])
        self._bad_rows += bool(result["error"])
        self.incomplete += not _is_finished(result)
        self._failed += not result["passed"]
        if self.keeps_cases:
            self._cases.append(self._junit_case(result))

    def exit_status(self) -> Exit:
        if self.incomplete or self._coverage_fault():
            return Exit.FAILED
        if self._bad_rows:
            return Exit.BAD_INPUT
        if self._failed or (self._score_fault() and score_of(self._verdicts) is not None):
            return Exit.FOUND
        return Exit.FAILED if self._score_fault() else Exit.DONE

    def summary(self) -> Iterator[str]:
        if self.config.allow_cited:
            yield "allow_cited is on: cited URLs were read on any public host."
        yield from self._answer_lines()
        yield f"Citations: {_counted(self._statuses) or 'none found; try --citations-field'}."
        if (coverage := coverage_of(self._statuses)) is not None:
            yield f"Coverage: {coverage:.1%} of citations were read, dead or refused."
        if self._unread:
            yield "Not read:"
        for reason, count in self._unread.most_common():
            yield f"{count:>7,} {reason}: {remedy(reason, self.config)}"
        yield from self._claim_lines()
        if self._causes:
            yield f"Checks on the judge: {_counted(self._causes)}."
        if self._bad_rows:
            yield f"Rows that could not be read: {self._bad_rows}."
        if self.incomplete:
            yield f"Answers that the run could not finish: {self.incomplete}."
        yield from filter(None, (self._coverage_fault(), self._score_fault()))

    def junit(self) -> bytes:
        """A gate on the whole run is a test of its own, and is there only if it fails."""
        group, gates = f"judgefetch.{self.command}", []
        if fault := self._coverage_fault():
            why = [f"{count} {reason}" for reason, count in self._unread.most_common()]
            gates.append(JUnitCase(group, "coverage", "error", fault, why))
        if fault := self._score_fault():
            gates.append(JUnitCase(group, "score", "failure", fault))
        return junit_xml(f"judgefetch {self.command}", [*self._cases, *gates])

    def _answer_lines(self) -> Iterator[str]:
        for number, answers in self._answers.items():
            which = f"Pass {number}: " if len(self._answers) > 1 else ""
            line = f"{which}{self._passed[number]} of {answers} answers passed."
            if unchecked := self._unchecked[number]:
                line += f" {unchecked} unchecked: none of their citations could be checked."
            yield line
        if len(rates := [self._passed[n] / answers for n, answers in self._answers.items()]) > 1:
            width = (max(rates) - min(rates)) * 100
            yield f"Band: {min(rates):.1%} to {max(rates):.1%}, {width:.1f} points."

    def _claim_lines(self) -> Iterator[str]:
        verdicts = self._verdicts
        if not verdicts:
            return
        scored = Counter({v: count for v, count in verdicts.items() if v not in NOT_SCORED})
        beside = ", ".join(f"{verdicts[verdict]:,} {verdict}" for verdict in NOT_SCORED)
        if (score := score_of(verdicts)) is None:
            yield f"Score: none, as no claim could be checked; {beside}."
        else:
            yield f"Score: {score:.1%} of {scored.total():,} claims ({_counted(scored)}); {beside}."
        if verdicts[Verdict.HIGH_OVERLAP] or verdicts[Verdict.LOW_OVERLAP]:
            yield "Overlap is triage: it compares words, and cannot see a negation."

    def _coverage_fault(self) -> str | None:
        coverage = coverage_of(self._statuses)
        if coverage is None or coverage >= self.min_coverage:
            return None
        below = f"{coverage:.1%} is below --min-coverage {self.min_coverage:g}"
        return f"Too little was checked to call this run a pass: {below}."

    def _score_fault(self) -> str | None:
        score = score_of(self._verdicts)
        if not self.min_score or (score is not None and score >= self.min_score):
            return None
        if score is None:
            return "There is no score to compare with --min-score."
        return f"The score of {score:.1%} is below --min-score {self.min_score:g}."

    def _junit_case(self, result: Result) -> JUnitCase:
        group, name = f"judgefetch.{self.command}.pass{result['pass']}", str(result["id"])
        findings = result["citations"]
        if is_unchecked(result):
            why = _counted(Counter(map(_why_unread, findings)))
            return JUnitCase(group, name, "skipped", f"unchecked: {why}")
        if result["passed"]:
            return JUnitCase(group, name)
        shown = result | {"citations": [f | {"url": _reportable(f)} for f in findings]}
        details = [one_line(line) for line in lines(shown, self.fail_on)]
        if result["error"] or not _is_finished(result):
            return JUnitCase(group, name, "error", result["error"] or "not finished", details)
        found = Counter(finding["status"] for finding in faults(findings, self.fail_on))
        return JUnitCase(group, name, "failure", _counted(found), details)


def require_known_faults(names: Collection[str]) -> list[str]:
    """A misspelt name would otherwise fail no answer."""
    for name in names:
        if name not in (*Status, *REASONS, *Cause):
            known = f"a status ({', '.join(Status)}) nor a reason, such as no_url"
            raise InputError(f"{name!r} is neither {known}")
    return list(names)


def _is_finished(result: Result) -> bool:
    return is_complete([*result["citations"], *result["claims"]])


def _why_unread(finding: Finding) -> str:
    status = finding.get("http_status")
    return f"{finding['reason']} {status}" if status else str(finding["reason"])


def _reportable(finding: Finding) -> str:
    """CI keeps its reports, and a query or a refused URL may carry protected text."""
    if finding["status"] == Status.REFUSED:
        return host_of(finding["url"]) or "(no host)"
    return finding["url"].partition("?")[0]


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
