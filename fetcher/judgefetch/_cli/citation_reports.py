"""What `verify` and `judge` make of their results: the lines that they print, and their files."""

import argparse
import json
import sys
from pathlib import Path
from typing import Never

from tqdm import tqdm

from judgefetch._base.config import Config
from judgefetch._base.output import one_line, warn
from judgefetch._citations.model import Outcome
from judgefetch._citations.report.gates import Gates
from judgefetch._citations.report.junit import JUnitReport
from judgefetch._citations.report.listing import lines
from judgefetch._citations.report.summary import Summary, Tally
from judgefetch._citations.report.terminal import TerminalReport
from judgefetch._citations.results import AnswerResult, as_line, from_line, is_finished
from judgefetch._cli.outputs import Spool, clear, own_files, require_apart
from judgefetch_allowlist.corpus.files import write_whole


class Reports:
    def __init__(self, args: argparse.Namespace, command: str, config: Config) -> None:
        """Check each output's path at once, so that a wrong one costs no run."""
        self._args = args
        self._command = command
        self._config = config
        self._gates = Gates(args.min_coverage, args.min_score)
        self.tally = Tally(self._gates)
        self._terminal = TerminalReport(config)
        self._junit = JUnitReport(command, args.fail_on)
        given = (args.answers, args.replay, getattr(args, "rubric", None))
        inputs = [*(Path(each) for each in given if each), *own_files(args.config, config)]
        reports = {"--junit": args.junit, "--html": args.html, "--summary": args.summary}
        require_apart({"-o": args.output} | reports, inputs)
        for path in filter(None, reports.values()):
            clear(path)
        self._spool = Spool(args.output or args.html)

    @property
    def copies(self) -> list[Path]:
        """The files that hold something of the rows. A summary has only their groups' names."""
        args = self._args
        paths = [args.output, args.html, args.junit, args.summary if args.group_by else None]
        return [path for path in paths if path]

    def add(self, result: AnswerResult, progress: "tqdm[Never]") -> None:
        args = self._args
        self.tally.add(result)
        self._terminal.add(result)
        if args.junit:
            self._junit.add(result)
        line = as_line(result) if args.output or args.html or args.json else ""
        self._spool.add(line)
        progress.update()
        is_amiss = result.outcome == Outcome.FAILED or result.error or not is_finished(result)
        if args.json or args.verbose or is_amiss:
            with progress.external_write_mode():
                self._print(result, line)

    def write(self) -> Summary:
        """Write each file that was asked for, whole or not at all."""
        args = self._args
        if args.output:
            write_whole(args.output, self._spool.lines())
        summary = self.tally.summary()
        if args.junit:
            write_whole(args.junit, [self._junit.xml(summary)])
        if args.summary:
            write_whole(args.summary, [json.dumps(summary.as_dict(), indent=2).encode(), b"\n"])
        if args.html:
            self._write_page(summary)
        return summary

    def print_summary(self, summary: Summary) -> None:
        for line in self._terminal.lines(summary):
            print(one_line(line), file=sys.stderr if self._args.json else sys.stdout)

    def close(self) -> None:
        self._spool.close()

    def _print(self, result: AnswerResult, line: str) -> None:
        if result.error:
            warn(result.error)
        if self._args.json:
            print(line, flush=True)
        elif not result.error:
            listing = lines(result, self._args.fail_on, verbose=self._args.verbose)
            print(*map(one_line, listing), sep="\n")

    def _write_page(self, summary: Summary) -> None:
        # Jinja is slow to import, and most runs do not need it.
        from judgefetch._citations.report.page.document import RunDetails, page

        args = self._args
        run = RunDetails(self._command, args.answers.name, args.fail_on, self._gates, self._config)
        write_whole(args.html, page(self._result_at, summary, run))

    def _result_at(self, position: int) -> AnswerResult:
        return from_line(self._spool.line(position))
