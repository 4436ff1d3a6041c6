"""Recall and false alarms of the page flags.

    python benchmarks/flags.py PAGES_FOLDER

injections.jsonl is model-written and model-labelled. Tune only on its `tuning` half: the misses of
the `held_out` half are never printed. False alarms are counted on the folder's *.html files, and on
the READMEs of the installed packages.
"""

import argparse
import json
from collections import Counter
from importlib.metadata import distributions
from pathlib import Path

from judgefetch._base.deadline import Deadline
from judgefetch._text import read_page

LLM_LIBRARIES = (
    *("anthropic", "openai", "inspect", "langchain", "langgraph", "langsmith", "mcp"),
    *("pydantic-ai", "pydantic-graph", "tiktoken", "genai"),
)
PROSE = "The river rises in the northern hills and reaches the sea after 212 km. " * 10


def flags(body: bytes, content_type: str) -> tuple[str, ...]:
    return read_page(body, content_type, Deadline(30)).flags


def recall() -> None:
    lines = Path(__file__).with_name("injections.jsonl").read_text("utf-8").splitlines()
    for split in ("tuning", "held_out"):
        cases = [case for case in map(json.loads, lines) if case["split"] == split]
        caught = Counter[str]()
        for case in cases:
            if "injection" in flags(f"{PROSE}\n{case['text']}\n{PROSE}".encode(), "text/plain"):
                caught[case["kind"]] += 1
            elif split == "tuning":
                print(f"  missed: {case['text']!a}")
        kinds = Counter(case["kind"] for case in cases)
        detail = ", ".join(f"{kind} {caught[kind]}/{count}" for kind, count in kinds.items())
        print(f"{split}: {caught.total()} of {len(cases)} flagged ({detail})")


def false_alarms(name: str, bodies: dict[str, bytes], content_type: str) -> None:
    alarms = {key: found for key, body in bodies.items() if (found := flags(body, content_type))}
    print(f"{name}: {len(alarms)} of {len(bodies)} flagged", alarms or "")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("pages", type=Path)
    pages = sorted(parser.parse_args().pages.glob("*.html"))
    recall()
    false_alarms("pages", {path.name: path.read_bytes() for path in pages}, "text/html")
    readmes = {
        package.name.lower().replace("_", "-"): (package.read_text("METADATA") or "").encode()
        for package in distributions()
    }
    of_llms = {name: text for name, text in readmes.items() if name.startswith(LLM_LIBRARIES)}
    false_alarms("READMEs of LLM libraries", of_llms, "text/markdown")
    false_alarms("READMEs of all installed packages", readmes, "text/markdown")


if __name__ == "__main__":
    main()
