"""How well passages are chosen, how well overlap tells supported claims, and what both cost.

    python benchmarks/claims.py DATA_FOLDER

The folder holds wice/dev.jsonl (WiCE, Kamoi et al.), answers/expertqa.jsonl (ExpertQA, Malaviya et
al.: each row's `claims` have `claim`, `evidence` and `support`) and pages/*.html.
"""

import argparse
import json
import random
import statistics
import time
from bisect import bisect_left, bisect_right
from pathlib import Path
from typing import Any, NamedTuple

from judgefetch._citations.evidence.overlap import HIGH, overlap
from judgefetch._text.extract import extract
from judgefetch._text.passages import best_passages

JOINS = {"newlines": "\n", "spaces": " "}
FOLDS = 5
SHUFFLES = 10


class Scored(NamedTuple):
    score: float
    is_supported: bool


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def holds_support(row: dict[str, Any], join: str, limit: int) -> bool:
    passages = best_passages(join.join(row["evidence"]), row["claim"], limit)
    return any(
        all(any(row["evidence"][i].strip() in passage for passage in passages) for i in whole_set)
        for whole_set in filter(None, row["supporting_sentences"])
    )


def score(claim: str, pages: list[str]) -> float:
    passages = [passage for page in pages for passage in best_passages(page, claim)]
    return overlap(claim, passages).score or 0


def auc(claims: list[Scored]) -> float:
    rest = sorted(claim.score for claim in claims if not claim.is_supported)
    return statistics.mean(
        (bisect_left(rest, claim.score) + bisect_right(rest, claim.score)) / 2 / len(rest)
        for claim in claims
        if claim.is_supported
    )


def balanced_accuracy(claims: list[Scored], threshold: float) -> float:
    return statistics.fmean(
        statistics.fmean((c.score >= threshold) == label for c in claims if c.is_supported == label)
        for label in (True, False)
    )


def cross_validated(claims: list[Scored]) -> float:
    """Balanced accuracy, with the threshold chosen on the other folds."""
    results = []
    for seed in range(SHUFFLES):
        order = random.Random(seed).sample(claims, len(claims))
        for fold in range(FOLDS):
            rest = [claim for index, claim in enumerate(order) if index % FOLDS != fold]
            _, best = max((balanced_accuracy(rest, n / 100), n / 100) for n in range(100))
            results.append(balanced_accuracy(order[fold::FOLDS], best))
    return statistics.mean(results)


def agreement(claims: list[Scored]) -> str:
    high = statistics.fmean(claim.is_supported for claim in claims if claim.score >= HIGH)
    low = statistics.fmean(claim.is_supported for claim in claims if claim.score < HIGH)
    return (
        f"{len(claims)} claims, {sum(claim.is_supported for claim in claims)} supported. "
        f"AUC {auc(claims):.3f}, balanced accuracy {balanced_accuracy(claims, HIGH):.3f}. "
        f"Supported: {high:.0%} of high_overlap, {low:.0%} of low_overlap."
    )


def print_wice(rows: list[dict[str, Any]]) -> None:
    for name, join in JOINS.items():
        print(f"WiCE, sentences joined by {name}")
        for label in ("supported", "partially_supported"):
            chosen = [row for row in rows if row["label"] == label]
            shares = (
                f"{statistics.fmean(holds_support(row, join, n) for row in chosen):.3f} in {n:,}"
                for n in (1000, 2000, 4000)
            )
            print(f"  A whole set kept, {len(chosen)} {label}: {', '.join(shares)} characters")
        claims = [
            Scored(score(row["claim"], [join.join(row["evidence"])]), row["label"] == "supported")
            for row in rows
        ]
        print(f"  {agreement(claims)}")
        print(f"  With the threshold cross-validated: {cross_validated(claims):.3f}")


def print_expertqa(rows: list[dict[str, Any]]) -> None:
    """Evidence is a line with a URL and, for some claims, the text that the experts were shown."""
    claims = []
    for claim in (claim for row in rows for claim in row["claims"]):
        texts = [text for each in claim["evidence"] if (text := each.partition("\n")[2].strip())]
        if texts and claim["support"] in ("Complete", "Partial", "Incomplete"):
            claims.append(Scored(score(claim["claim"], texts), claim["support"] == "Complete"))
    print(f"ExpertQA, Complete against Partial and Incomplete\n  {agreement(claims)}")


def print_cpu(folder: Path) -> None:
    """A page's claims are 30 words of its own, so that every word has matches to be ranked."""
    chance, times, sizes = random.Random(0), [], []
    for path in sorted(folder.glob("*.html")):
        text = extract(path.read_bytes(), "text/html").text
        words = text.split()
        sizes.append(len(text))
        for _ in range(5):
            start = chance.randrange(max(len(words) - 30, 1))
            claim = " ".join(words[start : start + 30])[:300]
            began = time.process_time()
            score(claim, [text])
            times.append((time.process_time() - began) * 1000)
    print(
        f"CPU for a claim, passages and overlap, on {len(sizes)} pages of "
        f"{statistics.mean(sizes):,.0f} characters on average\n"
        f"  median {statistics.median(times):.2f} ms, mean {statistics.mean(times):.2f} ms, "
        f"most {max(times):.1f} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    print_wice(read_rows(data / "wice/dev.jsonl"))
    print_expertqa(read_rows(data / "answers/expertqa.jsonl"))
    print_cpu(data / "pages")


if __name__ == "__main__":
    main()
