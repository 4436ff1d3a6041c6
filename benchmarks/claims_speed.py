"""Claims a second, for the local checker and for the plain `transformers` pipeline.

    python benchmarks/claims_speed.py DATA_FOLDER [--claims 100] [--threads N]

Both run the default model on the same claims and passages, in turns, so that both meet the same
load. The pipeline has its default settings and fp32 weights, and cuts its input at 512 tokens.
"""

import argparse
import random
import resource
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from statistics import fmean

import torch
from claim_sets import Labelled, read_sets
from transformers import pipeline

from judgefetch._citations.checkers.local import DEFAULT_MODEL, DEFAULT_REVISION, load
from judgefetch._citations.model import Question, Verdict


@dataclass
class Contender:
    supports: Callable[[Sequence[Question]], list[bool]]
    seconds: float = 0.0
    cpu_seconds: float = 0.0
    supported: list[bool] = field(default_factory=list)

    def run(self, questions: Sequence[Question]) -> None:
        began = time.perf_counter()
        cpu_began = time.process_time()
        self.supported += self.supports(questions)
        self.seconds += time.perf_counter() - began
        self.cpu_seconds += time.process_time() - cpu_began

    def report(self, claims: Sequence[Labelled]) -> str:
        found = list(zip(claims, self.supported, strict=True))
        true = fmean(supported for claim, supported in found if claim.is_true)
        false = fmean(supported for claim, supported in found if not claim.is_true)
        return (
            f"{len(claims) / self.seconds:.2f} claims a second, "
            f"{self.cpu_seconds / len(claims):.2f} s of CPU each, "
            f"balanced accuracy {(true + 1 - false) / 2:.3f}"
        )


def by_checker(questions: Sequence[Question]) -> list[bool]:
    return [assessment.verdict == Verdict.SUPPORTED for assessment in load().check(questions)]


def plain_pipeline() -> Callable[[Sequence[Question]], list[bool]]:
    classify = pipeline(
        "text-classification", DEFAULT_MODEL, revision=DEFAULT_REVISION, dtype=torch.float32
    )

    def by_pipeline(questions: Sequence[Question]) -> list[bool]:
        inputs = []
        for question in questions:
            passages = [text for excerpt in question.excerpts for text in excerpt.passages]
            inputs.append({"text": "\n".join(passages), "text_pair": question.claim.text})
        results = classify(inputs, truncation="only_first", max_length=512)
        return [result["label"] == "entailment" for result in results]

    return by_pipeline


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--claims", type=int, default=100, help="from each set")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    args = parser.parse_args()
    torch.set_num_threads(args.threads)
    sets = read_sets(args.data)

    began = time.process_time()
    checker = load()
    print(f"{checker.name} loads in {time.process_time() - began:.1f} s of CPU")
    warm_up = [claim.question() for claim in sets["WiCE"][: checker.batch_size]]
    by_checker(warm_up)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"Peak memory, before the pipeline is loaded: {peak:,} MB")
    by_pipeline = plain_pipeline()
    by_pipeline(warm_up[:1])

    for name in ("Symmetric FEVER", "Fool Me Twice", "WiCE"):
        claims = random.Random(0).sample(sets[name], min(args.claims, len(sets[name])))
        ours = Contender(by_checker)
        plain = Contender(by_pipeline)
        for batch in batched((claim.question() for claim in claims), checker.batch_size):
            ours.run(batch)
            plain.run(batch)
        print(
            f"{name}: {plain.seconds / ours.seconds:.1f} times as fast, "
            f"or {plain.cpu_seconds / ours.cpu_seconds:.1f} by CPU time\n"
            f"  checker:  {ours.report(claims)}\n"
            f"  pipeline: {plain.report(claims)}",
            flush=True,
        )


if __name__ == "__main__":
    main()
