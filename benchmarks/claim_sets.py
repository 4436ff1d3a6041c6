"""The labelled claims that benchmarks/claims.py and benchmarks/claims_speed.py measure on."""

import json
import re
import runpy
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from judgefetch._citations.evidence.examine import examine
from judgefetch._citations.model import Chunk, Claim, Excerpt, Question, Source

OTHER_LANGUAGES = Path(__file__).parents[1] / "tests/checker/other_languages.jsonl"
_LONG_CLAIMS = Path(__file__).parents[1] / "tests/long_claims.py"

_MARKER = re.compile(r"\s*\[\d+\]")


class Labelled(NamedTuple):
    claim: str
    pages: list[str]
    is_true: bool
    evidence: Sequence[str] = ()
    """The sentences that the set's annotators chose, if it has them."""

    def question(self) -> Question:
        """Return what `verify` would ask a checker."""
        chunks = tuple(Chunk(f"[{number}]", page) for number, page in enumerate(self.pages, 1))
        claim = Claim(self.claim, chunks)
        [evidence] = examine([claim], {chunk: Source(chunk, chunk.text) for chunk in chunks})
        excerpts = []
        for chunk in chunks:
            finding = evidence.findings[chunk.label]
            excerpts.append(Excerpt(chunk, finding.passages, finding.title))
        return Question(claim, tuple(excerpts))


def read_rows(path: Path) -> list[dict[str, Any]]:
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def read_sets(folder: Path) -> dict[str, list[Labelled]]:
    return {
        "Symmetric FEVER": list(with_a_page(folder / "symmetric-fever/dev.jsonl")),
        "Fool Me Twice": list(with_a_page(folder / "fool-me-twice/dev.jsonl")),
        "WiCE": list(_wice(folder / "wice/dev.jsonl")),
        "ExpertQA": list(_expertqa(folder / "answers/expertqa.jsonl")),
    }


def with_a_page(path: Path) -> Iterator[Labelled]:
    for row in read_rows(path):
        evidence = row["page"] if len(row["page"]) == 1 else ()
        yield Labelled(row["claim"], ["\n".join(row["page"])], row["supported"], evidence)


def changed_copies() -> Iterator[Labelled]:
    written = runpy.run_path(str(_LONG_CLAIMS))
    for copies in written["COPIES"]:
        for kind in written["KINDS"]:
            yield Labelled(copies.claim(kind), [copies.page(kind)], kind in written["TRUE_KINDS"])


def _wice(path: Path) -> Iterator[Labelled]:
    for row in read_rows(path):
        evidence = [row["evidence"][index] for index in row["supporting_sentences"][0]]
        page = "\n".join(row["evidence"])
        yield Labelled(row["claim"], [page], row["label"] == "supported", evidence)


def _expertqa(path: Path) -> Iterator[Labelled]:
    """Evidence is a line with a URL and, for some claims, the text that the experts were shown."""
    for row in read_rows(path):
        for claim in row["claims"]:
            texts = (evidence.partition("\n")[2].strip() for evidence in claim["evidence"])
            pages = list(filter(None, texts))
            if pages and claim["support"] in ("Complete", "Partial", "Incomplete"):
                text = _MARKER.sub("", claim["claim"])
                yield Labelled(text, pages, claim["support"] == "Complete")
