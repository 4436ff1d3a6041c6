"""Check the citations of a file of answers, with no key.

Each citation of each claim is quote_found, quote_missing, fetched (nothing was quoted), dead,
wrong_reference, refused or unverifiable. With the checker extra, a local model then reads each
claim beside its sources. A run that was interrupted resumes when it is started again.
"""

import argparse

from judgefetch._base.output import Exit
from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.checkers.choice import INSTALL, choose_checker
from judgefetch._citations.run.faults import VERIFY_FAULTS
from judgefetch._cli.citation_run import add_run, check
from judgefetch_allowlist.reasons import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser, VERIFY_FAULTS)


def run(args: argparse.Namespace) -> Exit:
    def load_checker() -> Checker | None:
        checker = choose_checker(args.checker)
        if checker is None and args.min_score is not None:
            fix = f"{INSTALL}, and leave out --checker none"
            raise InputError(f"--min-score needs a score, and so a checker; {fix}")
        return checker

    return check(args, "verify", load_checker)
