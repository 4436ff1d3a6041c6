"""False and missed alarms of the spike test, on seeded simulated runs.

python benchmarks/alerts_simulation.py [RUNS]
"""

import random
import sys

from judgefetch._analysis.alerts.spikes import Series, find_spike


def steady(rng, cases, rate):
    return [int(rng.random() < rate) for _ in range(cases)]


def reports(rng, cases, rate):
    """One bad case in five is a long report, with up to 17 refused URLs: up to 4 counts."""
    return [
        hit and (rng.randint(1, 4) if rng.random() < 0.2 else 1) for hit in steady(rng, cases, rate)
    ]


def bursts(rng, cases, rate):
    """Bad cases come up to 8 in a row, as when neighbouring questions share a topic."""
    hits = []
    while len(hits) < cases:
        hits += [1] * rng.randint(1, 8) if rng.random() < rate / 4.5 else [0]
    return hits[:cases]


def injected(rng, cases, rate):
    """Twenty cases in a row, somewhere in the window."""
    hits, at = steady(rng, cases, rate), rng.randrange(cases - 20)
    return hits[:at] + [1] * 20 + hits[at + 20 :]


def attacked(rng, cases, rate):
    return steady(rng, cases - 60, rate) + [1] * 60


# Name; the history; the window. Each of those is a shape, a number of cases and a rate.
QUIET = [
    ("steady 0.5%", (steady, 2000, 0.005), (steady, 200, 0.005)),
    ("steady 5%", (steady, 2000, 0.05), (steady, 200, 0.05)),
    ("steady 30%", (steady, 2000, 0.3), (steady, 200, 0.3)),
    ("steady 5%, ten times the traffic", (steady, 2000, 0.05), (steady, 2000, 0.05)),
    ("5% with long reports", (reports, 2000, 0.05), (reports, 200, 0.05)),
    ("5% in bursts", (bursts, 2000, 0.05), (bursts, 200, 0.05)),
    ("steady 5%, no history", (steady, 0, 0), (steady, 200, 0.05)),
    ("5% with long reports, no history", (steady, 0, 0), (reports, 200, 0.05)),
    ("5% in bursts, no history", (steady, 0, 0), (bursts, 200, 0.05)),
]
SPIKES = [
    ("0.5% to 10%", (steady, 2000, 0.005), (steady, 200, 0.1)),
    ("5% to 10%", (steady, 2000, 0.05), (steady, 200, 0.1)),
    ("5% to 15%", (steady, 2000, 0.05), (steady, 200, 0.15)),
    ("5% to 25%", (steady, 2000, 0.05), (steady, 200, 0.25)),
    ("5% in bursts to 40%", (bursts, 2000, 0.05), (steady, 200, 0.4)),
    ("5%, and 20 in a row among 2,000", (steady, 2000, 0.05), (injected, 2000, 0.05)),
    ("the same, after an earlier attack", (attacked, 2000, 0.05), (injected, 2000, 0.05)),
    ("5%, and 20 in a row, no history", (steady, 0, 0), (injected, 200, 0.05)),
]


def series(rng, shape, cases, rate):
    made = Series()
    for hits in shape(rng, cases, rate):
        made.add(hits, max(hits, 1))
    return made


def main(runs):
    for label, wrong, table in (("false alarms", True, QUIET), ("missed", False, SPIKES)):
        for name, history, window in table:
            rng = random.Random(name)
            found = (find_spike(series(rng, *history), series(rng, *window)) for _ in range(runs))
            errors = sum(bool(spike) == wrong for spike in found)
            print(f"{name:<36} {label} {errors / runs:.1%}", flush=True)


if __name__ == "__main__":
    main(int(sys.argv[1]) if sys.argv[1:] else 200)
