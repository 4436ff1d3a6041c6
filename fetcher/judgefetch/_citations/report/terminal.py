"""The lines that end a run in the terminal. Callers escape each line before they print it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from judgefetch._base.config import Config
from judgefetch._citations.checkers.choice import INSTALL
from judgefetch._citations.model import Label, Outcome, Verdict
from judgefetch._citations.report import wording
from judgefetch._citations.report.agreement import Agreement
from judgefetch._citations.report.remedies import explain, why_unread
from judgefetch._citations.report.summary import Figures, Summary, worst_first
from judgefetch._citations.report.wording import tallied
from judgefetch._citations.results import AnswerResult

_GROUPS_SHOWN = 20
_GROUP_WIDTH = 30


class TerminalReport:
    """It counts what only the terminal shows, and takes the rest from the summary."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self._passes = defaultdict[int, Counter[str]](Counter)
        self._unread = Counter[str]()
        self._causes = Counter[str]()

    def add(self, result: AnswerResult) -> None:
        self._passes[result.pass_number][result.outcome] += 1
        self._unread.update(why_unread(result))
        by_call = {each.judge_call_id: each.checks for each in result.citations if each.checks}
        for checks in by_call.values():
            self._causes.update(check["cause"] for check in checks if check["cause"])

    def lines(self, summary: Summary) -> Iterator[str]:
        if self._config.allow_cited:
            yield "allow_cited is on: cited URLs were read on any public host."
        yield from self._answer_lines()
        yield f"Citations: {tallied(summary.citations) or 'none found; try --citations-field'}."
        if summary.retracted:
            yield f"Citations of a retracted paper: {summary.retracted:,}."
        if summary.coverage is not None:
            yield f"Coverage: {summary.coverage:.1%} of citations were read, dead or refused."
        if self._unread:
            yield "Not read:"
        for reason, count in self._unread.most_common():
            yield f"{count:>7,} {reason}: {explain(reason, self._config).remedy}"
        yield from _score_lines(summary)
        if summary.without_claims:
            yield f"Answers with no claim, which no score counts: {summary.without_claims:,}."
        if self._causes:
            yield f"Checks on the judge: {tallied(self._causes)}."
        for name, groups in summary.groups.items():
            yield from _group_lines(name, groups)
        if summary.agreement:
            yield from _agreement_lines(summary.agreement)
        for objection in summary.objections:
            if objection.gate != "answers":  # The first line has said so.
                yield objection.sentence

    def _answer_lines(self) -> Iterator[str]:
        rates = []
        for number, outcomes in self._passes.items():
            which = f"Pass {number}: " if len(self._passes) > 1 else ""
            passed = f"{outcomes[Outcome.PASSED]} of {outcomes.total()} answers passed"
            others = f"{outcomes[Outcome.FAILED]} failed, {outcomes[Outcome.UNSURE]} unsure"
            yield f"{which}{passed}. {others}."
            rates.append(outcomes[Outcome.PASSED] / outcomes.total())
        if len(rates) > 1:
            width = (max(rates) - min(rates)) * 100
            yield f"Band: {min(rates):.1%} to {max(rates):.1%}, {width:.1f} points."


def _score_lines(summary: Summary) -> Iterator[str]:
    if summary.checker is None:
        yield "No score: with no checker, only links and quotes were checked."
        yield f"To check what the claims say, {INSTALL}, and leave out --checker none."
    elif summary.score_interval:
        claims = sum(summary.claims.values())
        yield f"Score: {summary.score:.1%} of {claims:,} claims ({tallied(summary.claims)})."
        yield f"95% interval: {wording.percent_range(summary.score_interval)}."
        if summary.claims[Verdict.UNCHECKED]:
            yield f"Ceiling: {summary.score_ceiling:.1%}, if the unchecked claims all hold."
        if summary.precision is not None:
            yield f"Precision: {summary.precision:.1%} of read citations support their claim."


def _group_lines(name: str, groups: dict[str, Figures]) -> Iterator[str]:
    table = [[f"By {name}", *Outcome, "score", "95% interval", "ceiling", "precision", "coverage"]]
    for value, figures in worst_first(groups)[:_GROUPS_SHOWN]:
        table.append([f"  {value[:_GROUP_WIDTH]}", *wording.group_cells(figures)])
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    for first, *others in table:
        cells = map(str.rjust, others, widths[1:])
        yield "  ".join([first.ljust(widths[0]), *cells])
    if len(groups) > _GROUPS_SHOWN:
        yield f"  and {len(groups) - _GROUPS_SHOWN:,} more, which --summary and --html have"


def _agreement_lines(agreement: Agreement) -> Iterator[str]:
    yield f"Agreement with your labels on {agreement.labelled:,} {agreement.level}:"
    for label in Label:
        yield f"  labelled {label}: {_in_order(agreement.confusion[label])}"
    for sentence in wording.agreement_sentences(agreement):
        yield f"  {sentence}"


def _in_order(counts: Mapping[str, int]) -> str:
    return ", ".join(f"{count:,} {name}" for name, count in counts.items())
