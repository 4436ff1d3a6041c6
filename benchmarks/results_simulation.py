"""How often the intervals cover the truth, and how often `compare` raises a false alarm.

    python benchmarks/results_simulation.py [--trials 200]

Everything is seeded. An answer's claims hold with a chance of its own, drawn from a beta
distribution, which gives them the stated correlation. Each run draws its answers anew, so no
question is steadily harder than another: that is the worst case for a paired test.
"""

import argparse
from pathlib import Path
from random import Random

from judgefetch._citations.model import Verdict
from judgefetch._citations.report.agreement import balanced_accuracy, kappa
from judgefetch._citations.report.compare.changes import changes
from judgefetch._citations.report.compare.runs import JudgedClaim, RowRecord, StoredRun
from judgefetch._citations.report.intervals import interval, share_interval
from judgefetch._citations.scores import Counts

ANSWERS = (1, 3, 10, 100)
FAULT = 0.1  # the chance that a claim which is not supported fails its answer


def draw(random, score, correlation, size):
    """Return how many of an answer's claims are supported, and how many it has."""
    claims = random.randint(1, 2 * size - 1)
    spread = 1 / correlation - 1
    chance = random.betavariate(score * spread, (1 - score) * spread)
    return random.binomialvariate(claims, chance), claims


def score_coverage(random, answers, score, correlation):
    low, high = share_interval([draw(random, score, correlation, 4) for _ in range(answers)])
    return low <= score <= high


def agreement_coverage(random, answers, accuracy, figure):
    chances = [0.7 * accuracy, 0.7 * (1 - accuracy), 0.3 * (1 - accuracy), 0.3 * accuracy]
    ends = None
    while ends is None:  # It needs both labels.
        cells = random.choices(range(4), chances, k=answers)
        ends = interval([tuple(n == cell for n in range(4)) for cell in cells], figure, [0, 3])
    return ends[0] <= figure(chances) <= ends[1]


def made_up_run(random, answers, score, correlation, size, groups):
    rows = {}
    wording = random.random()
    for number in range(answers):
        supported, count = draw(random, score, correlation, size)
        verdicts = [Verdict.SUPPORTED] * supported + [Verdict.UNDECIDED] * (count - supported)
        record = RowRecord(
            pass_number=1,
            failed=random.binomialvariate(count - supported, FAULT) > 0,
            counts=Counts(claims=count, supported=supported),
            claims={
                f"{wording}{n}": JudgedClaim(each, None, "") for n, each in enumerate(verdicts)
            },
            sources=frozenset(),
            unread=frozenset(),
            question="",
            groups={"group": str(number % groups)} if groups else {},
        )
        rows[str(number)] = [record]
    return StoredRun(Path(), rows, frozenset(), 1, None, "made-up", False, True, 1.0)


def alarm(random, answers, correlation, size, fall=0.0, groups=0):
    before = made_up_run(random, answers, 0.7, correlation, size, groups)
    after = made_up_run(random, answers, 0.7 - fall, correlation, size, groups)
    [change] = changes([(before, after)], allow_partial=False)
    return bool(change.moved_groups) if groups else change.shifts.direction < 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    trials = parser.parse_args().trials

    def row(name, trial, *settings, least=1):
        cells = []
        for answers in ANSWERS:
            random = Random(f"{name} {answers}")
            if answers < least:
                cells.append("")
            else:
                hits = sum(trial(random, answers, *settings) for _ in range(trials))
                cells.append(f"{hits / trials:.1%}")
        print(f"| {name} | {' | '.join(cells)} |", flush=True)

    print(f"| Answers | {' | '.join(map(str, ANSWERS))} |")
    for score, correlation in ((0.02, 0.3), (0.7, 0.3), (0.7, 0.9), (0.98, 0.3)):
        name = f"Covers a score of {score:.0%}, correlation {correlation}"
        row(name, score_coverage, score, correlation)
    row("Covers a balanced accuracy of 80%", agreement_coverage, 0.8, balanced_accuracy, least=3)
    row("Covers that checker's kappa", agreement_coverage, 0.8, kappa, least=3)
    for correlation, size in ((0.3, 4), (0.9, 4), (0.05, 40), (0.3, 40)):
        name = f"False alarm, {size} claims an answer, correlation {correlation}"
        row(name, alarm, correlation, size)
    row("Falsely names one of 10 groups", alarm, 0.3, 4, 0.0, 10, least=50)
    row("Finds a fall of 10 points, 4 claims an answer, correlation 0.3", alarm, 0.3, 4, 0.1)


if __name__ == "__main__":
    main()
