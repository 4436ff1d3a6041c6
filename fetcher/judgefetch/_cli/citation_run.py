"""What `verify` and `judge` share: their options, and a run from input file to exit status."""

import argparse
import json
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TextIO

from tqdm import tqdm

from judgefetch import InputError
from judgefetch._base.output import Exit, one_line, warn
from judgefetch._call.fetcher import runtime_of
from judgefetch._call.runtime import Runtime
from judgefetch._citations.answers import FIELDS, read_answers
from judgefetch._citations.findings import Status
from judgefetch._citations.journal import Journal
from judgefetch._citations.judge import Judge
from judgefetch._citations.run import Result, Run
from judgefetch._citations.summary import Tally, lines
from judgefetch._cli.options import add_config, add_json, add_replay, open_fetcher, positive
from judgefetch._version import VERSION

FAULTS = (Status.QUOTE_MISSING, Status.DEAD, Status.REFUSED)
MAX_CITATIONS = 200


def add_run(parser: argparse.ArgumentParser, fail_on: Sequence[str]) -> None:
    add = parser.add_argument
    add("answers", type=Path, metavar="ANSWERS", help="a JSON Lines, JSON or CSV file")
    add("-o", "--output", type=Path, metavar="FILE", help="write the results as JSON Lines")
    add("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    help = f"the statuses that fail an answer, or none (default: {','.join(fail_on)})"
    add("--fail-on", type=_statuses, default=fail_on, metavar="STATUS,...", help=help)
    help = "how many citations of one answer are checked (default: %(default)s)"
    add("--max-citations", type=positive, default=MAX_CITATIONS, metavar="N", help=help)
    add("--jobs", type=positive, default=8, metavar="N", help="claims at once (default: 8)")
    add("--passes", type=positive, default=1, metavar="N", help="run N times, and give the band")
    add("--restart", action="store_true", help="do not resume an interrupted run")
    for role, names in FIELDS.items():
        add(f"--{role}-field", metavar="NAME", help=f"default: {', '.join(names[:3])}, ...")
    add_replay(parser)
    add_config(parser)
    add_json(parser)


def _statuses(text: str) -> list[str]:
    names = [name for name in text.lower().replace(",", " ").split() if name != "none"]
    for name in names:
        if name not in list(Status):
            raise argparse.ArgumentTypeError(f"{name!r} is not one of none, {', '.join(Status)}")
    return names


def check(
    args: argparse.Namespace,
    command: str,
    settings: object = None,
    make_judge: Callable[[Journal], Judge] | None = None,
) -> Exit:
    """`settings` are those that change a judge's verdicts."""
    if args.replay and args.passes > 1:
        raise InputError("--passes measures a live run; leave it or --replay out")
    named = {role: name for role in FIELDS if (name := getattr(args, f"{role}_field"))}
    rows = read_answers(args.answers, named)
    tally = Tally(command, args.fail_on)
    with ExitStack() as stack:
        runtime = runtime_of(stack.enter_context(open_fetcher(args)))
        journal = stack.enter_context(_journal(args, runtime, (command, settings), tally))
        judge = make_judge(journal) if make_judge else None
        output, junit = (_create(args, path, stack) for path in (args.output, args.junit))
        pool = ThreadPoolExecutor(args.jobs)
        # After Ctrl-C, requests under way are waited for and kept: they have been paid for.
        stack.callback(pool.shutdown, cancel_futures=True)
        if judge:
            stack.callback(judge.turns.stopping.set)
        run = Run(runtime, pool, args.max_citations, args.fail_on, journal, judge)
        results = (each for n in range(args.passes) for each in run.one_pass(rows, n + 1))
        _show(results, len(rows) * args.passes, args, tally, output)
        if junit:
            junit.write(tally.junit().decode())
    for line in tally.summary():
        print(line, file=sys.stderr if args.json else sys.stdout)
    if tally.incomplete or tally.bad_rows:
        return Exit.FAILED if tally.incomplete else Exit.BAD_INPUT
    return Exit.FOUND if tally.failed else Exit.DONE


@contextmanager
def _journal(
    args: argparse.Namespace, runtime: Runtime, settings: object, tally: Tally
) -> Iterator[Journal]:
    job = args.answers.resolve()
    settings = VERSION, settings, runtime.source.provenance
    journal = Journal(runtime.ledger, job, settings, restart=args.restart)
    if journal.resumed:
        warn("resuming an interrupted run; --restart begins afresh")
    for other in [] if journal.resumed else sorted(journal.others):
        warn(f"{other} is an unfinished run with other settings, and is not resumed")
    finished = False
    try:
        yield journal
        finished = not tally.incomplete
    finally:
        journal.close(keep=not finished)


def _create(args: argparse.Namespace, path: Path | None, stack: ExitStack) -> TextIO | None:
    """Before the run, so that a wrong path costs nothing."""
    if path is None:
        return None
    if path.exists() and path.samefile(args.answers):
        raise InputError(f"{path}: this is the input; name another file to write")
    path.parent.mkdir(parents=True, exist_ok=True)
    return stack.enter_context(path.open("w", encoding="utf-8"))


def _show(
    results: Iterable[Result],
    total: int,
    args: argparse.Namespace,
    tally: Tally,
    output: TextIO | None,
) -> None:
    with tqdm(results, total=total, unit="answer", disable=None, leave=False) as progress:
        for result in progress:
            tally.add(result)
            if output:
                print(json.dumps(result), file=output, flush=True)
            with progress.external_write_mode():
                if result["error"]:
                    warn(result["error"])
                if args.json:
                    print(json.dumps(result), flush=True)
                elif not (result["error"] or (output and result["passed"])):
                    print(*map(one_line, lines(result, args.fail_on)), sep="\n")
