"""Check the citations of a file of answers, with no model.

Each citation of each claim is quote_found, quote_missing, fetched (nothing was quoted), dead,
refused or unverifiable. Each claim gets passages from its pages, and a verdict from how many of its
words they hold. A run that was interrupted resumes when it is started again.
"""

import argparse

from judgefetch._base.output import Exit
from judgefetch._cli.citation_run import FAULTS, add_run, check


def configure(parser: argparse.ArgumentParser) -> None:
    add_run(parser, FAULTS)


def run(args: argparse.Namespace) -> Exit:
    return check(args, "verify")
