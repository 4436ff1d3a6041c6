"""What `verify` and `judge` share: their options, and a run from input file to exit status."""

import argparse
import gc
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Never

from tqdm import tqdm

from judgefetch._base.config_loading import config_path
from judgefetch._base.cores import on_one_core
from judgefetch._base.output import Exit, warn
from judgefetch._call.fetcher import open_runtime
from judgefetch._call.runtime import Runtime
from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.input.answers import FIELDS, AnswerFile
from judgefetch._citations.input.tags import TagFields
from judgefetch._citations.journal import Journal
from judgefetch._citations.model import Answer, BadRow
from judgefetch._citations.report.gates import MIN_COVERAGE
from judgefetch._citations.report.summary import Tally
from judgefetch._citations.run import driver
from judgefetch._citations.run.faults import require_known_faults
from judgefetch._cli.citation_reports import Reports
from judgefetch._cli.init import web_settings
from judgefetch._cli.options import (
    add_config,
    add_json,
    add_replay,
    ledger_setting,
    positive,
)
from judgefetch._ledger.copies import note_files
from judgefetch._ledger.writer import Ledger
from judgefetch._version import VERSION
from judgefetch_allowlist.reasons import InputError, ToolRefused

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
    add("--summary", type=Path, metavar="FILE", help="write the run's figures as one JSON object")
    help = "give the figures for each value of this field too; it may be repeated"
    add("--group-by", action="append", default=[], metavar="FIELD", help=help)
    help = "your own good or bad labels, for answers or claims: say how far the check agrees"
    add("--label-field", metavar="FIELD", help=help)
    add("-v", "--verbose", action="store_true", help="print every answer, citation and claim")
    help = "the statuses, verdicts, reasons or flags that fail an answer, or none"
    help += f" (default: {', '.join(fail_on)})"
    add("--fail-on", type=_faults, default=fail_on, metavar="NAME,...", help=help)
    help = "exit 4 if a smaller share of citations was read, dead or refused (default: %(default)s)"
    add("--min-coverage", type=_share, default=MIN_COVERAGE, metavar="SHARE", help=help)
    help = "exit 1 if a smaller share of claims is supported, or 4 if that cannot be told"
    add("--min-score", type=_share, metavar="SHARE", help=help)
    help = "the local entailment model, or none (default: ours, if the checker extra is installed)"
    add("--checker", metavar="NAME_OR_FOLDER", help=help)
    add("--limit", type=positive, metavar="N", help="check only the first N answers")
    help = "how many of one answer's pages are read (default: %(default)s)"
    add("--max-citations", type=positive, default=driver.MAX_CITATIONS, metavar="N", help=help)
    help = f"work at once (default: {driver.VERIFY_JOBS} pages, or {driver.JUDGE_JOBS} for judge)"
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
    load_checker: Callable[[], Checker | None],
    settings: object = None,
    on_journal: Callable[[Journal], None] | None = None,
) -> Exit:
    """Check the file of answers. `settings` are those that change the checker's verdicts."""
    if args.replay and args.passes > 1:
        raise InputError("--passes measures a live run; leave it or --replay out")
    named = {role: name for role in FIELDS if (name := getattr(args, f"{role}_field"))}
    answers = AnswerFile(args.answers, named)
    _tag_fields(args).require_usable(answers.with_rows())
    with ExitStack() as stack:
        runtime = stack.enter_context(closing(_open_runtime(args, answers)))
        driver.require_something_allowed(runtime, _rows(answers, args))
        reports = stack.enter_context(closing(Reports(args, command, runtime.config)))
        checker = load_checker()
        settings = command, settings, checker and checker.name
        journal = stack.enter_context(_journal(args, runtime, settings, reports.tally))
        if on_journal:
            on_journal(journal)
        total = min(answers.count, args.limit or answers.count) * args.passes
        progress = stack.enter_context(tqdm(total=total, unit="answer", disable=None, leave=False))
        calls: list[str] = []
        run = driver.Run(
            runtime,
            checker,
            args.fail_on,
            args.jobs or (driver.JUDGE_JOBS if command == "judge" else driver.VERIFY_JOBS),
            args.max_citations,
            journal,
            stack.enter_context(_claims_bar(checker)).update,
            calls.append if reports.copies else None,
        )
        stack.enter_context(_two_interrupts())
        if checker is None:  # A checker needs every core, or mostly waits.
            stack.enter_context(_at_full_speed())
        for number in range(1, args.passes + 1):
            with closing(run.one_pass(_rows(answers, args), number)) as results:
                for result in results:
                    reports.add(result, progress)
        # A write may fail, so the old files' notes are replaced only once the files are.
        _note_copies(runtime.ledger, reports.copies, calls, appended=True)
        summary = reports.write()
        _note_copies(runtime.ledger, reports.copies, calls, appended=False)
    reports.print_summary(summary)
    return Exit(summary.exit)


def _tag_fields(args: argparse.Namespace) -> TagFields:
    return TagFields(args.group_by, args.label_field)


def _claims_bar(checker: Checker | None) -> "tqdm[Never]":
    """One report can keep a checker busy for a minute, so its progress is shown by claim."""
    return tqdm(desc="checked", unit=" claims", disable=None if checker else True, leave=False)


@contextmanager
def _two_interrupts() -> Iterator[None]:
    """Say what the first Ctrl-C waits for, and let the second end the process."""

    def stop_in_order(*_: object) -> None:
        signal.signal(signal.SIGINT, lambda *_: os._exit(130))
        warn("stopping once the requests under way end; Ctrl-C again stops at once")
        raise KeyboardInterrupt

    is_ours = signal.getsignal(signal.SIGINT) is signal.default_int_handler
    if not is_ours or threading.current_thread() is not threading.main_thread():
        yield
        return
    signal.signal(signal.SIGINT, stop_in_order)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, signal.default_int_handler)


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


def _open_runtime(args: argparse.Namespace, answers: AnswerFile) -> Runtime:
    path = config_path(args.config)
    settings = ledger_setting(args)
    if args.web:
        settings |= web_settings()
    if args.config or path != Path("judgefetch.toml") or path.exists():
        return open_runtime(path, settings, args.replay)
    if args.replay or args.web:
        return open_runtime(None, settings, args.replay)
    if not driver.cite_a_page(_rows(answers, args)):
        return open_runtime(None, {"allowlist": (), **settings})
    raise InputError(
        f"there is no {path}; pass --web to read the cited URLs on any public host, or run "
        "`judgefetch init` and `judgefetch allowlist build --citations ANSWERS -o allowlist.txt`"
    )


def _rows(answers: AnswerFile, args: argparse.Namespace) -> Iterator[Answer | BadRow]:
    for row in islice(_tag_fields(args).tagged(answers.with_rows()), args.limit):
        # A field that only happens to be called `subject` must not hide rows from an erasure.
        if args.subject and not (args.subject_field and row.subject):
            row = replace(row, subject=args.subject)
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
    if journal.has_lost_rows():
        warn(
            f"part of this run was erased since it stopped. Rows that are still in {args.answers} "
            "are checked and stored again, so remove them from it and erase again"
        )
    for other in [] if journal.resumed else sorted(journal.others):
        warn(f"{other} is an unfinished run with other settings, and is not resumed")
    finished = False
    try:
        yield journal
        finished = not tally.unfinished
    finally:
        journal.close(keep=not finished)


def _note_copies(ledger: Ledger, paths: list[Path], calls: list[str], *, appended: bool) -> None:
    """Note in the ledger which files hold these calls' rows, so that an erasure can name them."""
    try:
        note_files(ledger, paths, calls, appended=appended)
    except ToolRefused as refusal:
        if appended:  # Or else the first notes stand, and name too much at worst.
            warn(f"an erasure will not know of the files that this run writes: {refusal.hint}")
