"""How many real citations `verify` finds, and how well it matches quotes on real pages.

    python benchmarks/citations.py DATA_FOLDER

The folder holds answers/*.jsonl, and pages/ with a labels.json that maps each file to
{"with": [snippets]}. Nothing leaves this machine: the answers' hosts are not on the allowlist, and
the pages are served by the lab under a name of its own.

The reference is ExpertQA's `attribution` list and, for the reports, the numbered lines that end in
a URL. It keeps an `&amp;` or some Markdown in a few. A snippet loses its first and last word, which
the labels sometimes cut. It is then falsified by replacing a word, adding "not", changing a digit
or starting inside a word.
"""

import argparse
import json
import re
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from judgefetch_fixtures import Lab

# Written apart from the product's reader: a numbered line with a URL, as a link or bare.
ENTRY = re.compile(r"^\s*(?:\[\d+\]|\d+\.).*?(?:\]\((http\S+)\)|\b(https?://[!-~]+))\s*$", re.M)


def verify(lab: Lab, answers: Path, *options: str) -> list[dict[str, Any]]:
    config = lab.write_config(answers.parent, ["pages.example"], timeout_s=60.0)
    command = ["verify", str(answers), "--json", "--config", str(config), *options]
    done = subprocess.run([sys.executable, "-m", "judgefetch", *command], capture_output=True)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr.decode())
    return [json.loads(line) for line in done.stdout.splitlines()]


def listed(row: dict[str, Any]) -> set[str]:
    if "attribution" in row:
        return {entry.split()[1] for entry in row["attribution"]}
    return {link or bare for link, bare in ENTRY.findall(row["answer"])}


def citations(lab: Lab, path: Path, scratch: Path) -> None:
    text = path.read_text("utf-8")
    (scratch / path.name).write_text(text, "utf-8")
    rows = [json.loads(line) for line in text.split("\n") if line]
    count: Counter[str] = Counter()
    for row, result in zip(rows, verify(lab, scratch / path.name), strict=True):
        found = result["citations"]
        count["listed"] += len(listed(row))
        count["found"] += len(listed(row) & {each["url"] for each in found})
        count["tied to a claim"] += len(listed(row) & {c["url"] for c in found if c["claim"]})
        count["past the cap"] += sum(each["reason"] == "over_cap" for each in found)
        count["markers with no URL"] += sum(each["reason"] == "no_url" for each in found)
    print(f"{path.name}, {len(rows)} answers: {dict(count)}")


def variants(snippet: str) -> Iterator[tuple[str, str]]:
    """The labels sometimes cut a snippet's first and last word, so those are left out."""
    words = snippet.split()[1:-1]
    changeable = [n for n, word in enumerate(words) if re.search(r"\w", word)]
    if not changeable:
        return
    quote = " ".join(words)
    yield "as labelled", quote
    middle = changeable[len(changeable) // 2]
    yield "a word replaced", " ".join([*words[:middle], "zebra", *words[middle + 1 :]])
    if len(words) > 1:
        yield "a negation added", " ".join([words[0], "not", *words[1:]])
    if digit := re.search(r"\d", quote):
        changed = str((int(digit[0]) + 1) % 10)
        yield "a digit changed", quote[: digit.start()] + changed + quote[digit.end() :]
    if len(words) > 2 and re.match(r"[^\W\d]{5}", quote):
        yield "begun inside a word", quote[2:]


def quotes(lab: Lab, pages: Path, scratch: Path) -> None:
    rows: list[dict[str, Any]] = []
    for name, label in json.loads((pages / "labels.json").read_text("utf-8")).items():
        url = f"https://pages.example/{name}"
        lab.page(url, (pages / name).read_bytes(), content_type="text/html")
        for snippet in label["with"]:
            for kind, quote in variants(snippet):
                answer = f"The page says 「{quote}」 [1]."
                rows.append({"id": kind, "answer": answer, "citations": [url]})
    path = scratch / "quotes.jsonl"
    path.write_text("".join(f"{json.dumps(row)}\n" for row in rows), "utf-8")
    statuses: dict[str, Counter[str]] = {}
    for row, result in zip(rows, verify(lab, path), strict=True):
        status = result["citations"][0]["status"]
        statuses.setdefault(row["id"], Counter())[status] += 1
        if (status == "quote_found") != (row["id"] == "as labelled"):
            print(f"  {row['id']}, yet {status}: {row['answer']} {row['citations'][0]}")
    for kind, count in statuses.items():
        print(f"{kind}: {count['quote_found']} of {count.total()} found; {dict(count)}")
    print(f"{len(lab.requests)} requests for {len(rows)} answers")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    with Lab() as lab, tempfile.TemporaryDirectory() as scratch:
        for path in sorted((data / "answers").glob("*.jsonl")):
            citations(lab, path, Path(scratch))
        quotes(lab, data / "pages", Path(scratch))


if __name__ == "__main__":
    main()
