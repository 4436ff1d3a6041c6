"""Say whether results changed by more than noise, and whose doing it is.

Give the results of `verify -o` or `judge -o` before and after. To tell the world from your change,
give two pairs: one of live runs and one of replays.
"""

import argparse
from pathlib import Path

from judgefetch._base.output import Exit, say, say_json
from judgefetch._citations.report.compare.changes import Diagnosis, changes, diagnose
from judgefetch._citations.report.compare.runs import read_run
from judgefetch._citations.report.compare.text import as_json, markdown_lines, terminal_lines
from judgefetch._cli.options import add_json
from judgefetch_allowlist.reasons import InputError

_EXITS = {
    Diagnosis.NOISE: Exit.DONE,
    Diagnosis.IMPROVED: Exit.DONE,
    Diagnosis.INCONCLUSIVE: Exit.FAILED,
}


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", nargs="+", type=Path, metavar="BEFORE AFTER")
    add("--markdown", action="store_true", help="print a comment for a pull request")
    help = "go on even if the runs share under nine tenths of their answers"
    add("--allow-partial", action="store_true", help=help)
    add_json(parser)


def run(args: argparse.Namespace) -> Exit:
    if len(args.files) not in (2, 4):
        raise InputError("give BEFORE AFTER, or that twice: for the live runs and for the replays")
    if args.json and args.markdown:
        raise InputError("--json and --markdown both say what to print; leave one out")
    runs = list(map(read_run, args.files))
    pairs = list(zip(runs[::2], runs[1::2], strict=True))
    found = changes(pairs, allow_partial=args.allow_partial)
    diagnosis = diagnose(found)
    if args.json:
        say_json(as_json(diagnosis, found))
    else:
        lines = markdown_lines if args.markdown else terminal_lines
        for line in lines(diagnosis, found):
            say(line)
    return _EXITS.get(diagnosis, Exit.FOUND)
