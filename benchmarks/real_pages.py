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
from judgefetch._text import read_page
from judgefetch._text.extract import extract

BASELINE = "selectolax text()"


def decoded(body: bytes) -> str:
    return html_to_unicode("text/html", body)[1]


def readers(peers: bool) -> dict[str, Callable[[bytes], str]]:
    chosen: dict[str, Callable[[bytes], str]] = {
        BASELINE: lambda body: LexborHTMLParser(decoded(body)).text(),
        # What a worker runs, called here so that its CPU time is counted.
        "judgefetch, with flags": lambda body: extract(body, "text/html").text,
    }
    if peers:
        import markdownify
        import trafilatura

        chosen["trafilatura"] = lambda body: trafilatura.extract(decoded(body)) or ""
        chosen["markdownify"] = lambda body: markdownify.markdownify(decoded(body))
    return chosen


def spaced(text: str) -> str:
    return " ".join(text.split())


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
    longest = 0
    for name, label in labels.items():
        body = (args.pages / name).read_bytes()
        # The real path, through a worker: a refusal ends the run.
        longest = max(longest, len(read_page(body, "text/html", Deadline(5)).text.encode()))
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
    print(f"{len(labels)} pages, none refused; the longest text is {longest / 1000:.0f} KB\n")
    print(f"| Reader | Snippets found, of {snippets} | Mean size | CPU time |\n|---|---|---|---|")
    for reader in contenders:
        print(
            f"| {reader} | {found[reader]} ({found[reader] / snippets:.1%}) "
            f"| {size[reader] / len(labels) / 1000:.1f} KB | {cpu[reader] / cpu[BASELINE]:.2f} |"
        )


if __name__ == "__main__":
    main()
