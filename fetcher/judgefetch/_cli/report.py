"""Write the ledger as one HTML page: outcomes, refusals, latency, tokens and each call's story."""

import argparse
import math
from pathlib import Path

from judgefetch._analysis.report.page import render
from judgefetch._base.output import Exit, say, say_json
from judgefetch._cli import options
from judgefetch._cli.alerts import add_window, window_of
from judgefetch._ledger import copies
from judgefetch._ledger.window import analysis_snapshot
from judgefetch_allowlist.reasons import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-o", "--output", metavar="FILE", type=Path, required=True, help="the page to write")
    help = "how many calls get a timeline (default: %(default)s)"
    add("--calls", metavar="N", type=options.positive, default=200, help=help)
    add_window(parser, default="everything")
    options.add_ledger(parser)
    options.add_json(parser)


def run(args: argparse.Namespace) -> Exit:
    window = window_of(args, default_s=math.inf)
    ledger = options.ledger_location(args)
    is_file = isinstance(ledger, Path) and ledger.exists()
    if is_file and args.output.exists() and args.output.samefile(str(ledger)):
        raise InputError(f"{args.output}: that is the ledger; give -o another name")
    with options.open_ledger(args) as db:
        with analysis_snapshot(db):
            report = render(db, window, min(args.calls, 2**31))
        page = report.html.encode()
        args.output.parent.mkdir(parents=True, exist_ok=True)
        args.output.write_bytes(page)
        copies.add_if_writable(db, copies.file_note(args.output, report.calls))
    if args.json:
        say_json({"path": str(args.output), "bytes": len(page)})
    else:
        say(f"wrote {args.output} ({math.ceil(len(page) / 1000):,} KB)")
    return Exit.DONE
