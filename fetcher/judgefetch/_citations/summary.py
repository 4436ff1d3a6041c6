"""Results for people and for CI. Callers escape each line before they print it."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import cast

from judgefetch._base.junit import JUnitCase, junit_xml
from judgefetch._base.output import one_line
from judgefetch._citations.findings import OVER_CAP, Finding, Status, faults, is_complete
from judgefetch._citations.run import Result
from judgefetch_allowlist.rules.urls import host_of

_WIDTH = 300  # characters of any one piece of outside text


def lines(result: Result, fail_on: Collection[str] = ()) -> Iterator[str]:
    """An answer and its citations. Those in `fail_on` come with what explains them."""
    mark = "ERROR" if result["error"] else "ok" if result["passed"] else "FAIL"
    yield f"{mark:<6}{result['id']}{'' if result['citations'] else ' (no citations)'}"
    for finding in result["citations"]:
        for number, line in enumerate(_describe(finding, fail_on)):
            yield " " * (20 if number else 6) + line


def _describe(finding: Finding, fail_on: Collection[str]) -> Iterator[str]:
    reason = f" ({finding['reason']})" if finding.get("reason") else ""
    yield f"{finding['status']:<14}{finding['url'][:_WIDTH]}{reason}"
    details = {"not in the page": ", ".join(finding.get("missing_figures", ()))}
    if finding["status"] == Status.QUOTE_MISSING:
        details = {"quote": " | ".join(finding["quotes"]), "nearest": finding["passage"] or ""}
    elif finding["status"] in (Status.SUPPORTED, Status.UNSUPPORTED, Status.UNDECIDED):
        details |= {"claim": finding["claim"], "evidence": finding.get("evidence", "")}
        details["judge"] = finding.get("explanation", "")
    if finding["status"] in fail_on or not is_complete([finding]):
        details["hint"] = finding.get("hint", "")
    yield from (f"{name}: {text[:_WIDTH]}" for name, text in details.items() if text)


class Tally:
    def __init__(self, command: str, fail_on: Collection[str]) -> None:
        self.bad_rows = self.incomplete = self.failed = 0
        self._command, self._fail_on = command, fail_on
        self._answers: Counter[int] = Counter()
        self._passed: Counter[int] = Counter()
        self._statuses: Counter[str] = Counter()
        self._causes: Counter[str] = Counter()
        self._over_cap = 0
        self._cases: list[JUnitCase] = []

    def add(self, result: Result) -> None:
        findings = cast(list[Finding], result["citations"])
        self._answers[result["pass"]] += 1
        self._passed[result["pass"]] += result["passed"]
        self._statuses.update(finding["status"] for finding in findings)
        self._over_cap += sum(finding["reason"] == OVER_CAP for finding in findings)
        by_call = {f["judge_call_id"]: f["checks"] for f in findings if "checks" in f}
        self._causes.update(c["cause"] for checks in by_call.values() for c in checks if c["cause"])
        self.bad_rows += bool(result["error"])
        self.incomplete += not is_complete(findings)
        self.failed += not result["passed"]
        self._cases.append(self._junit_case(result, findings))

    def summary(self) -> Iterator[str]:
        for number, answers in self._answers.items():
            which = f"Pass {number}: " if len(self._answers) > 1 else ""
            yield f"{which}{self._passed[number]} of {answers} answers passed."
        if len(rates := [self._passed[n] / answers for n, answers in self._answers.items()]) > 1:
            width = (max(rates) - min(rates)) * 100
            yield f"Band: {min(rates):.1%} to {max(rates):.1%}, {width:.1f} points."
        yield f"Citations: {_counted(self._statuses) or 'none found; try --citations-field'}."
        if self._causes:
            yield f"Checks on the judge: {_counted(self._causes)}."
        if self._over_cap:
            yield f"Citations past the cap: {self._over_cap}. Raise --max-citations to check them."
        if self.bad_rows:
            yield f"Rows that could not be read: {self.bad_rows}."
        if self.incomplete:
            yield f"Answers that the run could not finish: {self.incomplete}."

    def junit(self) -> bytes:
        return junit_xml(f"judgefetch {self._command}", self._cases)

    def _junit_case(self, result: Result, findings: list[Finding]) -> JUnitCase:
        group, name = f"judgefetch.{self._command}.pass{result['pass']}", str(result["id"])
        if result["passed"]:
            return JUnitCase(group, name)
        shown = result | {"citations": [f | {"url": _reportable(f)} for f in findings]}
        details = [one_line(line) for line in lines(shown, self._fail_on)]
        if result["error"] or not is_complete(findings):
            return JUnitCase(group, name, "error", result["error"] or "not finished", details)
        found = Counter(finding["status"] for finding in faults(findings, self._fail_on))
        return JUnitCase(group, name, "failure", _counted(found), details)


def _reportable(finding: Finding) -> str:
    """CI keeps its reports, and a query or a refused URL may carry protected text."""
    if finding["status"] == Status.REFUSED:
        return host_of(finding["url"]) or "(no host)"
    return finding["url"].partition("?")[0]


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count} {name}" for name, count in counts.most_common())
