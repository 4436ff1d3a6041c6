"""How much of real pages' text is read, how long it comes out, and what that costs.

    pip install . trafilatura markdownify       # in a venv of its own
    python benchmarks/real_pages.py PAGES_FOLDER

The folder holds the pages and labels.json, which maps each file to {"with": [snippets]}. Each page
goes through every reader in turn, and each reader's least CPU time for it counts.
"""

import argparse
import json
import time
from collections.abc import Callable
from pathlib import Path

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode

from judgefetch._base.deadline import Deadline
from judgefetch._citations.evidence.matching import Searchable
from judgefetch._citations.words import words
from judgefetch._text import read_page
from judgefetch._text.extract import extract
from judgefetch._text.hidden import unmarked_text
from judgefetch._text.page import STAND_IN_FLAGS
from judgefetch._text.passages import top_passage

BASELINE = "selectolax text()"


def decoded(body: bytes) -> str:
    return html_to_unicode("text/html", body)[1]


def readers(peers: bool) -> dict[str, Callable[[bytes], str]]:
    chosen: dict[str, Callable[[bytes], str]] = {
        BASELINE: lambda body: LexborHTMLParser(decoded(body)).text(),
        # What a worker runs, called here so that its CPU time is counted.
        "judgefetch, with flags": lambda body: unmarked_text(extract(body, "text/html").text),
    }
    if peers:
        import markdownify
        import trafilatura

        chosen["trafilatura"] = lambda body: trafilatura.extract(decoded(body)) or ""
        chosen["markdownify"] = lambda body: markdownify.markdownify(decoded(body))
    return chosen


def spaced(text: str) -> str:
    return " ".join(text.split())


def matching_cost(quotes: list[tuple[str, str]]) -> None:
    """Each quote meets its page for the first time, so nothing is saved from an earlier one."""
    jobs: dict[str, Callable[[str, str], object]] = {
        "splitting the whole page into words": lambda text, quote: words(text),
        "finding a quote": lambda text, quote: Searchable(text).find(quote),
        "finding the nearest passage": lambda text, quote: top_passage(text, quote),
    }
    cpu = {}
    for name, job in jobs.items():
        start = time.process_time()
        for text, quote in quotes:
            job(text, quote)
        cpu[name] = time.process_time() - start
    print("\n| Job | CPU time |\n|---|---|")
    for name, seconds in cpu.items():
        print(f"| {name} | {seconds / next(iter(cpu.values())):.2f} |")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--no-peers", action="store_true")
    args = parser.parse_args()
    labels = json.loads((args.pages / "labels.json").read_text("utf-8"))
    contenders = readers(not args.no_peers)
    found, size = dict.fromkeys(contenders, 0), dict.fromkeys(contenders, 0)
    cpu = dict.fromkeys(contenders, 0.0)
    longest = stand_ins = 0
    quotes = []
    for name, label in labels.items():
        body = (args.pages / name).read_bytes()
        # The real path, through a worker: a refusal ends the run.
        page = read_page(body, "text/html", Deadline(5))
        longest = max(longest, len(page.text.encode()))
        stand_ins += any(flag in STAND_IN_FLAGS for flag in page.flags)
        quotes += [(page.text, snippet) for snippet in label["with"]]
        for reader, read in contenders.items():
            times = []
            for _ in range(args.rounds):
                start = time.process_time()
                text = read(body)
                times.append(time.process_time() - start)
            cpu[reader] += min(times)
            size[reader] += len(text.encode())
            found[reader] += sum(spaced(snippet) in spaced(text) for snippet in label["with"])

    snippets = sum(len(label["with"]) for label in labels.values())
    print(f"{len(labels)} pages, none refused; the longest text is {longest / 1000:.0f} KB")
    print(f"{stand_ins} are flagged as stand-ins\n")
    print(f"| Reader | Snippets found, of {snippets} | Mean size | CPU time |\n|---|---|---|---|")
    for reader in contenders:
        print(
            f"| {reader} | {found[reader]} ({found[reader] / snippets:.1%}) "
            f"| {size[reader] / len(labels) / 1000:.1f} KB | {cpu[reader] / cpu[BASELINE]:.2f} |"
        )
    matching_cost(quotes)


if __name__ == "__main__":
    main()
