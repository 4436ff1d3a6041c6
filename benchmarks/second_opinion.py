"""How often the second opinion lets a judge's `supported` stand.

    python benchmarks/second_opinion.py DATA_FOLDER [--checker NAME_OR_FOLDER]

The folder holds dev.jsonl in wice (Kamoi et al.), symmetric-fever (Schuster et al.) and
fool-me-twice (Eisenschlos et al.). With no checker, the second opinion goes by wording.
Fool Me Twice's evidence is our 400 nearest characters, and the other sets' is their own.
"""

import argparse
import json
import random
from pathlib import Path

from judgefetch._citations.checkers.choice import choose_checker
from judgefetch._citations.checkers.llm.call_record import GivenText
from judgefetch._citations.checkers.llm.second_opinion import SecondOpinion
from judgefetch._text.passages import best_passages

NEAREST = 400  # characters that stand in for Fool Me Twice's evidence, which the file does not mark


def rows_of(folder):
    return [json.loads(line) for line in (folder / "dev.jsonl").read_text().splitlines()]


def claims_in(data):
    """Yield each data set's name, and its claims with their truth, page and evidence."""
    wice = []
    for row in rows_of(data / "wice"):
        marked = row["supporting_sentences"][0] if row["supporting_sentences"] else []
        evidence = [row["evidence"][number] for number in marked]
        wice.append((row["claim"], row["label"] == "supported", row["evidence"], evidence))
    yield "WiCE", wice
    rows = rows_of(data / "symmetric-fever")
    yield "Symmetric FEVER", [(r["claim"], r["supported"], r["page"], r["page"]) for r in rows]
    fool = []
    for row in rows_of(data / "fool-me-twice"):
        evidence = best_passages("\n".join(row["page"][1:]), row["claim"], NEAREST)
        fool.append((row["claim"], row["supported"], row["page"], evidence))
    yield "Fool Me Twice", fool


def share_that_stands(opinion, cases):
    standing = sum(
        bool(opinion.claims_borne_on([claim], evidence))
        and not opinion.finds_contradiction(claim, [GivenText("page", "\n".join(page))])
        for claim, page, evidence in cases
    )
    return f"{standing / len(cases):.1%} of {len(cases)}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--checker", default="none")
    args = parser.parse_args()
    opinion = SecondOpinion(choose_checker(args.checker))
    chance = random.Random(0)
    print("| Data | True claims | False claims | With a sentence of another page |")
    for name, claims in claims_in(args.data):
        true = [(claim, page, evidence) for claim, is_true, page, evidence in claims if is_true]
        false = [
            (claim, page, evidence) for claim, is_true, page, evidence in claims if not is_true
        ]
        pages = [chance.choice(claims)[2] for _ in claims]
        other = [(c[0], page, [chance.choice(page)]) for c, page in zip(claims, pages, strict=True)]
        shares = [share_that_stands(opinion, cases) for cases in (true, false, other)]
        print(f"| {name} | {' | '.join(shares)} |")


if __name__ == "__main__":
    main()
