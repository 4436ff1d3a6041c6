"""Verdicts and figures in words, for a reader who need not be an engineer."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from judgefetch._citations.model import Verdict
from judgefetch._citations.report.agreement import Agreement, AgreementFigures
from judgefetch._citations.report.summary import Figures


class VerdictWords(NamedTuple):
    name: str
    symbol: str  # so that colour is not the only signal
    meaning: str


# The worst comes first.
VERDICTS = {
    Verdict.CONTRADICTED: VerdictWords("Contradicted", "≠", "A cited source says otherwise."),
    Verdict.UNSUPPORTED: VerdictWords("Unsupported", "✕", "Its sources do not back it."),
    Verdict.PARTLY_SUPPORTED: VerdictWords(
        "Partly supported", "½", "Its sources back some of it, but not all."
    ),
    Verdict.UNDECIDED: VerdictWords("Undecided", "?", "The checker could not tell."),
    Verdict.UNCITED: VerdictWords("Uncited", "∅", "No citation covers it."),
    Verdict.UNCHECKED: VerdictWords("Unchecked", "…", "It could not be checked. It may be right."),
    Verdict.SUPPORTED: VerdictWords("Supported", "✓", "A cited source says so."),
}


def percent(share: float | None) -> str:
    """Return a whole percentage, which rounding never makes look like all or none."""
    if share is None:
        return "–"
    rounded = round(share * 100)
    if 0 < share < 1:
        rounded = min(max(rounded, 1), 99)
    return f"{rounded}%"


def percent_range(ends: Sequence[float] | None) -> str:
    return " to ".join(map(percent, ends)) if ends else "–"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def tallied(counts: Mapping[str, int]) -> str:
    """Return the counts that are not zero, the largest first."""
    return ", ".join(f"{count:,} {name}" for name, count in Counter(counts).most_common() if count)


def group_cells(figures: Figures) -> list[str]:
    """Return a group's row: its outcomes, score, interval, ceiling, precision and coverage."""
    return [
        *(f"{count:,}" for count in figures.answers.values()),
        percent(figures.score),
        percent_range(figures.score_interval),
        percent(figures.score_ceiling),
        percent(figures.precision),
        percent(figures.coverage),
    ]


def agreement_sentences(agreement: Agreement) -> Iterator[str]:
    if any(outcomes["unsure"] for outcomes in agreement.confusion.values()):
        yield f"With the unsure ones left out: {_agreement(agreement)}."
        yield f"With them counted as failed: {_agreement(agreement.unsure_as_failed)}."
    else:
        yield f"None was unsure: {_agreement(agreement)}."
    if agreement.unmatched:
        yield f"Labelled claims that match none of ours, and are left out: {agreement.unmatched:,}."


def _agreement(figures: AgreementFigures) -> str:
    if figures.kappa_interval is None:
        return "there is no figure, since that takes both good and bad labels"
    accuracy = percent(figures.balanced_accuracy)
    accuracy_range = percent_range(figures.balanced_accuracy_interval)
    low, high = figures.kappa_interval
    kappa = f"{figures.kappa:.2f} ({low:.2f} to {high:.2f})"
    return f"balanced accuracy {accuracy} (95% interval {accuracy_range}), kappa {kappa}"
