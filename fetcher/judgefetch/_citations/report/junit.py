"""A run as a JUnit report: one test for each answer, and one for each gate that fails."""

import re
from collections import Counter
from collections.abc import Collection
from dataclasses import replace

from judgefetch._base.junit import JUnitCase, junit_xml
from judgefetch._base.output import Exit, one_line
from judgefetch._citations.model import Outcome, Status, Verdict
from judgefetch._citations.report.listing import lines
from judgefetch._citations.report.remedies import why_unread
from judgefetch._citations.report.summary import Summary
from judgefetch._citations.report.wording import tallied
from judgefetch._citations.results import AnswerResult, CitationResult, is_finished
from judgefetch_allowlist.reasons import Reason
from judgefetch_allowlist.rules.urls import host_of

# The other gates object to single answers, whose own tests say so.
_GATES = ("coverage", "checked", "score")


class JUnitReport:
    def __init__(self, command: str, fail_on: Collection[str]) -> None:
        self._command = command
        self._fail_on = fail_on
        self._cases: list[JUnitCase] = []
        self._unread = Counter[str]()

    def add(self, result: AnswerResult) -> None:
        self._cases.append(self._case(result))
        self._unread.update(why_unread(result))

    def xml(self, summary: Summary) -> bytes:
        group = f"judgefetch.{self._command}"
        unread = [f"{count} {reason}" for reason, count in self._unread.most_common()]
        gates = []
        for objection in summary.objections:
            if objection.gate not in _GATES:
                continue
            if objection.exit == Exit.FOUND:
                gates.append(JUnitCase(group, objection.gate, "failure", objection.sentence))
            else:
                gates.append(JUnitCase(group, objection.gate, "error", objection.sentence, unread))
        return junit_xml(f"judgefetch {self._command}", [*self._cases, *gates])

    def _case(self, result: AnswerResult) -> JUnitCase:
        group = f"judgefetch.{self._command}.pass{result.pass_number}"
        name = str(result.id)
        if result.passed:
            return JUnitCase(group, name)
        details = [one_line(line) for line in lines(_reportable(result), self._fail_on)]
        if result.error or not is_finished(result):
            return JUnitCase(group, name, "error", result.error or "not finished", details)
        if result.outcome == Outcome.FAILED:
            return JUnitCase(group, name, "failure", ", ".join(result.faults), details)
        why = Counter(why_unread(result))
        why = why or Counter(c.verdict for c in result.claims if c.verdict != Verdict.SUPPORTED)
        return JUnitCase(group, name, "skipped", f"unsure: {tallied(why) or 'no claims'}")


def _reportable(result: AnswerResult) -> AnswerResult:
    """CI keeps its reports, and a claim, a query or a refused URL may carry protected text."""
    citations = [replace(each, source=_short_source(each), claim="") for each in result.citations]
    claims = [replace(each, statement="", evidence=[], explanation="") for each in result.claims]
    return replace(result, citations=citations, claims=claims)


def _short_source(citation: CitationResult) -> str:
    if citation.status == Status.REFUSED or citation.reason == Reason.CONTEXT_LEAK:
        return host_of(citation.source) or "(no host)"
    return re.split("[?#]", citation.source)[0]
