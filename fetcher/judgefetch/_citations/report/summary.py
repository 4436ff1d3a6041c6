"""A whole run's totals: the summary and the JUnit report."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace

from judgefetch._base.config import Config
from judgefetch._base.junit import JUnitCase, junit_xml
from judgefetch._base.output import Exit, one_line
from judgefetch._citations.checkers.choice import INSTALL
from judgefetch._citations.model import Outcome, Status, Verdict
from judgefetch._citations.report.gates import Gates, Totals
from judgefetch._citations.report.listing import lines
from judgefetch._citations.report.remedies import remedy
from judgefetch._citations.results import AnswerResult, CitationResult, is_finished
from judgefetch._citations.scores import Counts, counts_of
from judgefetch_allowlist.reasons import Reason
from judgefetch_allowlist.rules.urls import host_of

_UNREAD = (Status.UNVERIFIABLE, Status.REFUSED, Status.DEAD)


class Tally:
    def __init__(
        self,
        command: str,
        fail_on: Collection[str],
        config: Config,
        gates: Gates,
        *,
        keeps_cases: bool = False,
    ) -> None:
        """`keeps_cases` says that `junit` will be called."""
        self.command = command
        self.unfinished = 0
        self._fail_on = fail_on
        self._config = config
        self._gates = gates
        self._keeps_cases = keeps_cases
        self._checker: str | None = None
        self._counts = Counts()
        self._bad_rows = 0
        self._outcomes = defaultdict[int, Counter[str]](Counter)
        self._statuses = Counter[str]()
        self._unread = Counter[str]()
        self._verdicts = Counter[str]()
        self._causes = Counter[str]()
        self._cases: list[JUnitCase] = []

    def add(self, result: AnswerResult) -> None:
        citations = result.citations
        self._checker = result.checker
        self._counts += counts_of(result.claims, citations, has_checker=bool(result.checker))
        self._outcomes[result.pass_number][result.outcome] += 1
        self._statuses.update(citation.status for citation in citations)
        self._unread.update(_why_unread(each) for each in citations if each.status in _UNREAD)
        self._verdicts.update(claim.verdict for claim in result.claims)
        by_call = {each.judge_call_id: each.checks for each in citations if each.checks}
        for checks in by_call.values():
            self._causes.update(check["cause"] for check in checks if check["cause"])
        self._bad_rows += bool(result.error)
        self.unfinished += not is_finished(result)
        if self._keeps_cases:
            self._cases.append(self._junit_case(result))

    def exit_status(self) -> Exit:
        return self._gates.exit_status(self._totals())

    def summary(self) -> Iterator[str]:
        if self._config.allow_cited:
            yield "allow_cited is on: cited URLs were read on any public host."
        yield from self._answer_lines()
        yield f"Citations: {_counted(self._statuses) or 'none found; try --citations-field'}."
        if self._counts.coverage is not None:
            yield f"Coverage: {self._counts.coverage:.1%} of citations were read, dead or refused."
        if self._unread:
            yield "Not read:"
        for reason, count in self._unread.most_common():
            yield f"{count:>7,} {reason}: {remedy(reason, self._config)}"
        yield from self._claim_lines()
        if self._causes:
            yield f"Checks on the judge: {_counted(self._causes)}."
        for objection in self._gates.objections(self._totals()):
            if objection.gate != "answers":  # The first line has said so.
                yield objection.sentence

    def junit(self) -> bytes:
        """A gate on the whole run is a test of its own, and is there only if it fails."""
        group = f"judgefetch.{self.command}"
        unread = [f"{count} {reason}" for reason, count in self._unread.most_common()]
        gates = []
        for objection in self._gates.objections(self._totals()):
            if objection.gate not in ("coverage", "checked", "score"):
                continue
            if objection.exit == Exit.FOUND:
                gates.append(JUnitCase(group, objection.gate, "failure", objection.sentence))
            else:
                gates.append(JUnitCase(group, objection.gate, "error", objection.sentence, unread))
        return junit_xml(f"judgefetch {self.command}", [*self._cases, *gates])

    def _totals(self) -> Totals:
        failed = sum(outcomes[Outcome.FAILED] for outcomes in self._outcomes.values())
        checked = self._counts.covered - self._statuses[Status.REFUSED]
        return Totals(
            self._counts, failed, self._bad_rows, self.unfinished, bool(checked or failed)
        )

    def _answer_lines(self) -> Iterator[str]:
        rates = []
        for number, outcomes in self._outcomes.items():
            which = f"Pass {number}: " if len(self._outcomes) > 1 else ""
            passed = f"{outcomes[Outcome.PASSED]} of {outcomes.total()} answers passed"
            others = f"{outcomes[Outcome.FAILED]} failed, {outcomes[Outcome.UNSURE]} unsure"
            yield f"{which}{passed}. {others}."
            rates.append(outcomes[Outcome.PASSED] / outcomes.total())
        if len(rates) > 1:
            width = (max(rates) - min(rates)) * 100
            yield f"Band: {min(rates):.1%} to {max(rates):.1%}, {width:.1f} points."

    def _claim_lines(self) -> Iterator[str]:
        counts = self._counts
        if self._checker is None:
            yield "No score: with no checker, only links and quotes were checked."
            yield f"To check what the claims say, {INSTALL}, and leave out --checker none."
        elif counts.score is not None:
            verdicts = _counted(self._verdicts)
            yield f"Score: {counts.score:.1%} of {counts.claims:,} claims ({verdicts})."
            if self._verdicts[Verdict.UNCHECKED]:
                yield f"Ceiling: {counts.score_ceiling:.1%}, if the unchecked claims all hold."
            if counts.precision is not None:
                yield f"Precision: {counts.precision:.1%} of read citations support their claim."

    def _junit_case(self, result: AnswerResult) -> JUnitCase:
        group = f"judgefetch.{self.command}.pass{result.pass_number}"
        name = str(result.id)
        if result.passed:
            return JUnitCase(group, name)
        details = [one_line(line) for line in lines(_reportable(result), self._fail_on)]
        if result.error or not is_finished(result):
            return JUnitCase(group, name, "error", result.error or "not finished", details)
        if result.outcome == Outcome.FAILED:
            return JUnitCase(group, name, "failure", ", ".join(result.faults), details)
        why = Counter(_why_unread(each) for each in result.citations if each.status in _UNREAD)
        why = why or Counter(c.verdict for c in result.claims if c.verdict != Verdict.SUPPORTED)
        return JUnitCase(group, name, "skipped", f"unsure: {_counted(why) or 'no claims'}")


def _why_unread(citation: CitationResult) -> str:
    if citation.http_status:
        return f"{citation.reason} {citation.http_status}"
    return str(citation.reason)


def _reportable(result: AnswerResult) -> AnswerResult:
    """CI keeps its reports, and a claim, a query or a refused URL may carry protected text."""
    citations = [replace(each, source=_short_source(each), claim="") for each in result.citations]
    claims = [replace(each, statement="", evidence=[], explanation="") for each in result.claims]
    return replace(result, citations=citations, claims=claims)


def _short_source(citation: CitationResult) -> str:
    if citation.status == Status.REFUSED or citation.reason == Reason.CONTEXT_LEAK:
        return host_of(citation.source) or "(no host)"
    return re.split("[?#]", citation.source)[0]


def _counted(counts: Counter[str]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.most_common())
