"""Say whether results changed by more than noise, and whose doing it is.

Give the results of `verify -o` or `judge -o` before and after. To tell the world from your change,
give two pairs: one of live runs and one of replays.
"""

import argparse
from pathlib import Path

from judgefetch._base.output import Exit, say, say_json
from judgefetch._citations.report.compare import (
    Change,
    Diagnosis,
    ScoreChange,
    changes,
    diagnose,
    read_results,
)
from judgefetch._cli.options import add_json
from judgefetch_allowlist.reasons import InputError

_MEANING = {
    Diagnosis.NOISE: "no change stands out from chance",
    Diagnosis.IMPROVED: "more answers pass, or the score is up",
    Diagnosis.WORLD: "the replay is steady and the live run is down, so pages have changed",
    Diagnosis.YOUR_CHANGE: "results are down on frozen pages too",
    Diagnosis.FIXTURES: "the replay alone is down, or its cassette is another one",
    Diagnosis.UNEXPLAINED: "the live run is down; add a pair of replays to learn why",
}
_IDS_SHOWN = 10


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("files", nargs="+", type=Path, metavar="BEFORE AFTER")
    add_json(parser)


def run(args: argparse.Namespace) -> Exit:
    if len(args.files) not in (2, 4):
        raise InputError("give BEFORE AFTER, or that twice: for the live runs and for the replays")
    results = list(map(read_results, args.files))
    found = changes(list(zip(results[::2], results[1::2], strict=True)))
    diagnosis = diagnose(found)
    if args.json:
        say_json({"diagnosis": diagnosis, "suites": list(map(_as_json, found))})
    else:
        for change in found:
            _describe(change)
        say(f"{diagnosis}: {_MEANING[diagnosis]}")
    return Exit.DONE if diagnosis in (Diagnosis.NOISE, Diagnosis.IMPROVED) else Exit.FOUND


def _as_json(change: Change) -> dict[str, object]:
    claims = [claim._asdict() for claim in change.changed_claims]
    return change._asdict() | {
        "score": change.score and change.score._asdict(),
        "changed_claims": claims,
    }


def _figures(name: str, change: Change | ScoreChange) -> str:
    band = "not measured" if change.band is None else f"{change.band * 100:.1f}"
    return (
        f"{name}: {change.before:.1%} to {change.after:.1%} of {change.answers} answers, "
        f"{change.change * 100:+.1f} points; standard error {change.standard_error * 100:.1f}, "
        f"band {band}"
    )


def _describe(change: Change) -> None:
    say(_figures(change.suite, change))
    if change.score:
        say(_figures("  score", change.score))
    if ids := change.newly_failing:
        more = f" and {len(ids) - _IDS_SHOWN} more" if len(ids) > _IDS_SHOWN else ""
        say(f"  newly failing: {', '.join(ids[:_IDS_SHOWN])}{more}")
    if claims := change.changed_claims:
        more = f" (the first {_IDS_SHOWN}; --json has all)" if len(claims) > _IDS_SHOWN else ""
        say(f"  unchanged claims whose verdict changed: {len(claims)}{more}")
    for claim in claims[:_IDS_SHOWN]:
        say(f"    {claim.row}: {claim.was} -> {claim.now}: {str(claim.text)[:200]}")
    if change.left_out:
        say(f"  left out, as they are not in both runs or were not read in both: {change.left_out}")
    if change.cassette_changed:
        say("  the cassette's hash has changed")
