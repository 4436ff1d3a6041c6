"""What `verify` and `judge` share: their options, and a run from input file to exit status."""

import argparse
import gc
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from itertools import islice
from pathlib import Path
from typing import Never, TextIO

from tqdm import tqdm

from judgefetch._base.config_loading import config_path
from judgefetch._base.cores import on_one_core
from judgefetch._base.output import Exit, one_line, warn
from judgefetch._call.fetcher import Fetcher, runtime_of
from judgefetch._call.runtime import Runtime
from judgefetch._citations import run
from judgefetch._citations.answers import FIELDS, Answer, AnswerFile, BadRow
from judgefetch._citations.journal import Journal
from judgefetch._citations.judge import Judge
from judgefetch._citations.listing import lines
from judgefetch._citations.summary import MIN_COVERAGE, Tally, require_known_faults
from judgefetch._cli.init import web_settings
from judgefetch._cli.options import (
    add_config,
    add_json,
    add_replay,
    ledger_setting,
    open_fetcher,
    positive,
)
from judgefetch._cli.outputs import clear, own_files, require_apart, writing_to
from judgefetch._version import VERSION
from judgefetch_allowlist.corpus.files import write_whole
from judgefetch_allowlist.reasons import InputError

FAULTS = run.VERIFY_FAULTS
# More than the claims in flight hold, which would otherwise be searched again and again.
_OBJECTS_BETWEEN_COLLECTIONS = 30_000


def add_run(parser: argparse.ArgumentParser, fail_on: Sequence[str]) -> None:
    add = parser.add_argument
    add("answers", type=Path, metavar="ANSWERS", help="a JSON Lines, JSON or CSV file")
    help = "read cited URLs on any public host, with redirects and PDFs; needs no config"
    add("--web", action="store_true", help=help)
    add("-o", "--output", type=Path, metavar="FILE", help="write the results as JSON Lines")
    add("--html", type=Path, metavar="FILE", help="write a page of the claims and their passages")
    add("--junit", type=Path, metavar="FILE", help="write JUnit XML")
    add("-v", "--verbose", action="store_true", help="print every answer, citation and claim")
    help = f"the statuses or reasons that fail an answer, or none (default: {','.join(fail_on)})"
    add("--fail-on", type=_faults, default=fail_on, metavar="NAME,...", help=help)
    help = "exit 4 if a smaller share of citations was read, dead or refused (default: %(default)s)"
    add("--min-coverage", type=_share, default=MIN_COVERAGE, metavar="SHARE", help=help)
    help = "exit 1 if a smaller share of the checked claims holds"
    add("--min-score", type=_share, metavar="SHARE", help=help)
    add("--limit", type=positive, metavar="N", help="check only the first N answers")
    help = "how many citations of one answer are checked (default: %(default)s)"
    add("--max-citations", type=positive, default=run.MAX_CITATIONS, metavar="N", help=help)
    help = f"claims at once (default: {run.VERIFY_JOBS}, or {run.JUDGE_JOBS} with a model)"
    add("--jobs", type=positive, metavar="N", help=help)
    add("--passes", type=positive, default=1, metavar="N", help="run N times, and give the band")
    add("--restart", action="store_true", help="do not resume an interrupted run")
    add("--subject", metavar="ID", help="whose data the answers are, so that it can be erased")
    for role, names in FIELDS.items():
        add(f"--{role}-field", metavar="NAME", help=f"default: {', '.join(names[:3])}, ...")
    add_replay(parser)
    add_config(parser)
    add_json(parser)


def _faults(text: str) -> list[str]:
    names = [name for name in text.lower().replace(",", " ").split() if name != "none"]
    try:
        return require_known_faults(names)
    except InputError as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _share(text: str) -> float:
    with suppress(ValueError):
        share = float(text[:-1]) / 100 if text.endswith("%") else float(text)
        if 0 <= share <= 1:
            return share
    raise argparse.ArgumentTypeError(f"{text!r} is not a share from 0 to 1, such as 0.8 or 80%")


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
    answers = AnswerFile(args.answers, named)
    with ExitStack() as stack:
        runtime = runtime_of(stack.enter_context(_open_fetcher(args)))
        run.require_something_allowed(runtime)
        gates = args.min_coverage, args.min_score
        tally = Tally(command, args.fail_on, runtime.config, *gates, keeps_cases=bool(args.junit))
        journal = stack.enter_context(_journal(args, runtime, (command, settings), tally))
        judge = make_judge(journal) if make_judge else None
        output = _open_outputs(args, runtime, stack)
        jobs = args.jobs or (run.JUDGE_JOBS if judge else run.VERIFY_JOBS)
        checker = run.Run(runtime, jobs, args.max_citations, args.fail_on, journal, judge)
        total = min(answers.count, args.limit or answers.count) * args.passes
        progress = stack.enter_context(tqdm(total=total, unit="answer", disable=None, leave=False))
        if not judge:  # With a model, the run mostly waits.
            stack.enter_context(_at_full_speed())
        for_page = []
        for number in range(1, args.passes + 1):
            with closing(checker.one_pass(_rows(answers, args), number)) as results:
                for result in results:
                    tally.add(result)
                    _show(result, args, output, progress)
                    for_page += [result] if args.html else []
        _write_reports(args, tally, for_page)
    for line in tally.summary():
        print(line, file=sys.stderr if args.json else sys.stdout)
    return tally.exit_status()


@contextmanager
def _at_full_speed() -> Iterator[None]:
    """Settings of the whole process, which `verify` as a Python function leaves to its caller."""
    thresholds = gc.get_threshold()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    try:
        with on_one_core():
            yield
    finally:
        gc.set_threshold(*thresholds)


def _open_fetcher(args: argparse.Namespace) -> Fetcher:
    path = config_path(args.config)
    if args.replay or args.config or path != Path("judgefetch.toml") or path.exists():
        return open_fetcher(args, **(web_settings() if args.web else {}))
    if args.web:
        return Fetcher(**web_settings(), **ledger_setting(args))
    raise InputError(
        f"there is no {path}; pass --web to read the cited URLs on any public host, or run "
        "`judgefetch init` and `judgefetch allowlist build --citations ANSWERS -o allowlist.txt`"
    )


def _rows(answers: AnswerFile, args: argparse.Namespace) -> Iterator[Answer | BadRow]:
    for row in islice(answers, args.limit):
        # A field that only happens to be called `subject` must not hide rows from an erasure.
        if isinstance(row, Answer) and args.subject and not (args.subject_field and row.subject):
            row = row._replace(subject=args.subject)
        yield row


@contextmanager
def _journal(
    args: argparse.Namespace, runtime: Runtime, settings: object, tally: Tally
) -> Iterator[Journal]:
    job = args.answers.resolve()
    settings = VERSION, settings, runtime.source.provenance, args.limit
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


def _open_outputs(args: argparse.Namespace, runtime: Runtime, stack: ExitStack) -> TextIO | None:
    """Before the run, so that a wrong path costs nothing."""
    given = (args.answers, args.replay, getattr(args, "rubric", None))
    inputs = [*(Path(each) for each in given if each), *own_files(args.config, runtime.config)]
    require_apart({"-o": args.output, "--junit": args.junit, "--html": args.html}, inputs)
    for path in filter(None, (args.junit, args.html)):
        clear(path)
    if args.output is None:
        return None
    args.output.parent.mkdir(parents=True, exist_ok=True)
    output: TextIO = args.output.open("w", encoding="utf-8")

    @stack.callback
    def close() -> None:
        with writing_to(args.output):
            output.close()

    return output


def _show(
    result: run.Result, args: argparse.Namespace, output: TextIO | None, progress: "tqdm[Never]"
) -> None:
    line = json.dumps(result) if output or args.json else ""
    if output:
        with writing_to(args.output):
            print(line, file=output, flush=True)
    progress.update()
    if args.json or args.verbose or not result["passed"]:
        with progress.external_write_mode():
            if result["error"]:
                warn(result["error"])
            if args.json:
                print(line, flush=True)
            elif not result["error"]:
                print(*map(one_line, lines(result, args.fail_on, verbose=args.verbose)), sep="\n")


def _write_reports(args: argparse.Namespace, tally: Tally, results: list[run.Result]) -> None:
    if args.junit:
        write_whole(args.junit, [tally.junit()])
    if args.html:
        from judgefetch._citations.results_page import render

        page = render(results, command=tally.command)
        write_whole(args.html, [page.encode(errors="replace")])
