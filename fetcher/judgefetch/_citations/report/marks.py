"""Answers and passages, cut into the pieces that the results page marks. No HTML is made here."""

import heapq
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from judgefetch._text.passages import Span, merged
from judgefetch._text.terms import lowered

# Just enough Markdown to read by. A full renderer would lose the claims' offsets.
_MARKDOWN = re.compile(
    r"^\#{1,6}[ ](?P<heading>.+)|\*\*(?P<bold>[^*\n]{1,500}+)\*\*"
    r"|(?<=\])\(https?://(?:[^\s()]|\([^\s()]{0,200}+\)){1,2000}+\)",
    re.MULTILINE,
)


class Piece(NamedTuple):
    """A stretch of an answer. Claims are named by their index."""

    text: str
    is_bold: bool
    claim: int | None
    """The shortest of the claims that cover it."""
    starting: list[int]
    ending: list[int]


class Run(NamedTuple):
    """A stretch of a passage."""

    text: str
    is_marked: bool


def answer_pieces(answer: str, claims: Sequence[Span]) -> Iterator[Piece]:
    """Claims may nest or overlap. One whose offsets are not in the answer is passed over."""
    starting: dict[int, list[int]] = defaultdict(list)
    ending: dict[int, list[int]] = defaultdict(list)
    for index, (start, end) in enumerate(claims):
        if 0 <= start < end <= len(answer):
            starting[start].append(index)
            ending[end].append(index)
    styles = _styles(answer)
    style = "plain"
    covering: list[tuple[int, int]] = []
    for start, end in pairwise(sorted({0, len(answer), *starting, *ending, *styles})):
        style = styles.get(start, style)
        for index in starting[start]:
            heapq.heappush(covering, (claims[index].end - start, index))
        while covering and claims[covering[0][1]].end <= start:
            heapq.heappop(covering)
        text = "" if style == "hidden" else answer[start:end]
        claim = covering[0][1] if covering else None
        yield Piece(text, style == "bold", claim, starting[start], ending[end])


def _styles(answer: str) -> dict[int, str]:
    """The style that begins at each offset."""
    styles = {}
    for match in _MARKDOWN.finditer(answer):
        styles[match.start()] = "hidden"
        if match.lastgroup:
            styles[match.start(match.lastgroup)] = "bold"
            styles[match.end(match.lastgroup)] = "hidden"
        styles[match.end()] = "plain"
    return styles


def evidence_span(passage: str, evidence: str) -> Span | None:
    """Whatever its case and spacing."""
    words = lowered(evidence).split()
    found = re.search(r"\s+".join(map(re.escape, words)), lowered(passage)) if words else None
    return Span(*found.span()) if found else None


def passage_runs(passage: str, marks: Iterable[Span]) -> list[Run]:
    # Marked words with only a space between them read better as one mark.
    spans = merged(Span(start, end + (passage[end : end + 1] == " ")) for start, end in marks)
    edges = [at for start, end in spans for at in (start, end - (passage[end - 1] == " "))]
    stretches = enumerate(pairwise([0, *edges, len(passage)]))
    return [Run(passage[start:end], bool(n % 2)) for n, (start, end) in stretches if start < end]


def plain(markdown: str) -> str:
    return "".join(piece.text for piece in answer_pieces(markdown, []))
