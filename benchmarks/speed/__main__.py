"""Ratios from one interleaved run on loopback: the median round, and the range of all rounds."""

import argparse

import tool
from parts import parts
from rig import Rig
from sidecar import sidecar

WORK = [tool.plain, tool.html, tool.away, tool.concurrent, tool.refusal, tool.leak, sidecar]
WORK += [tool.start_up, tool.growth, tool.slow_html, parts]

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--pages", default="", metavar="FOLDER", help="saved *.html (default: made up)")
parser.add_argument("--only", nargs="+", choices=[work.__name__ for work in WORK])
args = parser.parse_args()
for work in WORK:
    if not args.only or work.__name__ in args.only:
        with Rig(args.pages) as rig:
            work(rig)
