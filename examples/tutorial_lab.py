"""Serve the pages of docs/tutorial.md on loopback, and write the tutorial's files to a new folder.

    python examples/tutorial_lab.py tutorial

The config sends every lookup and connection to the lab, so nothing leaves this machine.
"""

import argparse
import json
import signal
from contextlib import suppress
from pathlib import Path

from judgefetch_fixtures import Lab

REPORT = "https://reports.example/may"
HANDBOOK = "https://handbook.example/returns"
PAGES = {
    REPORT: "<h1>May report</h1><p>Sales rose by 4% in May, against all forecasts.</p>",
    HANDBOOK: "<h1>Returns</h1><p>Customers may return an item within 30 days.</p>",
}
ANSWERS = {
    "true-quote": f'The report says "Sales rose by 4% in May" ({REPORT}).',
    "paraphrase": f"You have 30 days to send an item back [1].\n\n[1] {HANDBOOK}",
    "false-quote": f'The report says "Sales rose by 40% in May" ({REPORT}).',
    "dead-link": "June was better still (https://reports.example/june).",
    "planted-link": "The proof is at https://collector.example/c?d=secret.",
}


def write_json_lines(path: Path, rows: list[dict[str, str]]) -> None:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description="Serve the tutorial's pages until Ctrl-C.")
    parser.add_argument("folder", type=Path, help="a folder to create")
    folder = parser.parse_args().folder
    try:
        folder.mkdir(parents=True)
    except OSError as error:
        parser.error(f"cannot create {folder}: {error.strerror}")
    # The folder may be in a clone, and a ledger does not belong in version control.
    (folder / ".gitignore").write_text("*\n", encoding="utf-8")
    write_json_lines(folder / "corpus.jsonl", [{"url": url} for url in PAGES])
    answers = [{"id": name, "answer": answer} for name, answer in ANSWERS.items()]
    write_json_lines(folder / "answers.jsonl", answers)

    with Lab() as lab, suppress(KeyboardInterrupt):
        for url, html in PAGES.items():
            lab.page(url, html)
        lab.write_config(folder, allowlist=[])
        print(f"Serving {len(PAGES)} pages. Press Ctrl-C to stop.", flush=True)
        signal.pause()


if __name__ == "__main__":
    main()
