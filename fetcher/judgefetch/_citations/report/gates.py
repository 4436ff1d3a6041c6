"""The gates on a whole run, which decide its exit status."""

from collections.abc import Iterator
from dataclasses import dataclass

from judgefetch._base.output import Exit
from judgefetch._citations.scores import Counts

MIN_COVERAGE = 0.5
_MAX_WITHOUT_CLAIMS = 0.5


@dataclass(frozen=True)
class Totals:
    """What the gates need to know of a run."""

    counts: Counts
    failed: int
    bad_rows: int
    unfinished: int
    checked_anything: bool
    answers: int
    """The rows that could be read."""
    without_claims: int


@dataclass(frozen=True)
class Objection:
    """One reason why a run does not pass."""

    gate: str
    exit: Exit
    sentence: str


@dataclass(frozen=True)
class Gates:
    min_coverage: float = MIN_COVERAGE
    min_score: float | None = None

    def objections(self, totals: Totals) -> Iterator[Objection]:
        """Yield every reason why the run does not pass. The first gives the exit status."""
        if totals.unfinished:
            sentence = f"Answers that the run could not finish: {totals.unfinished:,}."
            yield Objection("unfinished", Exit.FAILED, sentence)
        coverage = totals.counts.coverage
        if coverage is not None and coverage < self.min_coverage:
            below = f"{coverage:.1%} is below --min-coverage {self.min_coverage:g}"
            sentence = f"Too little was checked to call this run a pass: {below}."
            yield Objection("coverage", Exit.FAILED, sentence)
        if totals.bad_rows:
            sentence = f"Rows that could not be read: {totals.bad_rows:,}."
            yield Objection("input", Exit.BAD_INPUT, sentence)
        if totals.failed:
            yield Objection("answers", Exit.FOUND, f"Answers that failed: {totals.failed:,}.")
        if not totals.checked_anything:
            yield Objection("checked", Exit.FAILED, "Nothing in this run could be checked.")
        if self.min_score:
            yield from _score_objections(totals, self.min_score)

    def exit_status(self, totals: Totals) -> Exit:
        return next((objection.exit for objection in self.objections(totals)), Exit.DONE)


def _score_objections(totals: Totals, least: float) -> Iterator[Objection]:
    counts = totals.counts
    if totals.without_claims > _MAX_WITHOUT_CLAIMS * totals.answers:
        share = f"{totals.without_claims:,} of {totals.answers:,} answers have no claim"
        sentence = f"The score covers too little to compare with --min-score: {share}."
        yield Objection("score", Exit.FAILED, sentence)
        return
    if counts.score is None or counts.score_ceiling is None:
        yield Objection("score", Exit.FAILED, "There is no score to compare with --min-score.")
        return
    below = f"The score of {counts.score:.1%} is below --min-score {least:g}"
    if counts.score_ceiling < least:
        yield Objection("score", Exit.FOUND, f"{below}.")
    elif counts.score < least:
        reach = f"it may be as high as {counts.score_ceiling:.1%}"
        sentence = f"{below}, but {reach}, since some claims could not be checked."
        yield Objection("score", Exit.FAILED, sentence)
