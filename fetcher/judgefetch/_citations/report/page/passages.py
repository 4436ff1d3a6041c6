"""What the page shows of a source beside a claim, cut into marked and unmarked pieces."""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

from judgefetch._citations.evidence.overlap import shared_words
from judgefetch._citations.results import ClaimResult
from judgefetch._text.passages import Span, merged
from judgefetch._text.terms import lowered

_SHOWN = 2  # passages of a source that gave no evidence
_AROUND = 200  # characters on each side of what is marked


class PassagePiece(NamedTuple):
    text: str
    is_marked: bool = False


class Excerpts(NamedTuple):
    passages: list[list[PassagePiece]]
    is_evidence: bool = False
    """The marks are the checker's evidence, and not just words that the claim shares."""


def excerpts(claim: ClaimResult, source: str) -> Excerpts:
    """Return the evidence in its setting, or else the passages with most of the claim's words."""
    passages = [each.text for each in claim.passages if each.source == source]
    evidence = [each.text for each in claim.evidence if each.source == source and each.text.strip()]
    if evidence:
        return Excerpts(_around_evidence(passages, evidence), is_evidence=True)
    if not passages:
        return Excerpts([])
    marks = shared_words(claim.statement, passages)
    best_first = sorted(range(len(passages)), key=lambda index: -len(marks[index]))
    shown = sorted(best_first[:_SHOWN])
    return Excerpts([_pieces(passages[index], marks[index]) for index in shown])


def _around_evidence(passages: Sequence[str], evidence: Sequence[str]) -> list[list[PassagePiece]]:
    shown = []
    found: set[str] = set()
    for passage in passages:
        spans = _spans(passage, evidence)
        found.update(spans)
        if spans:
            shown.append(_pieces(passage, spans.values()))
    # A model may have read more of the page than the passages.
    for piece in evidence:
        if piece not in found:
            shown.append(_pieces(piece, [Span(0, len(piece))]))
    return shown


def _spans(passage: str, evidence: Sequence[str]) -> dict[str, Span]:
    """Return where each piece of evidence stands that the passage has, in any case and spacing."""
    text = lowered(passage)
    spans = {}
    for piece in evidence:
        wanted = lowered(piece)
        start = text.find(wanted)
        words = wanted.split()
        if start >= 0:
            spans[piece] = Span(start, start + len(wanted))
        # A pattern takes far longer to compile than all the rest, and seldom finds anything.
        elif all(word in text for word in words):
            found = re.search(r"\s+".join(map(re.escape, words)), text)
            if found:
                spans[piece] = Span(*found.span())
    return spans


def _pieces(passage: str, marks: Iterable[Span]) -> list[PassagePiece]:
    # Marked words with only a space between them read better as one mark.
    spans = merged(Span(start, end + (passage[end : end + 1] == " ")) for start, end in marks)
    edges = [at for start, end in spans for at in (start, end - (passage[end - 1] == " "))]
    stretches = enumerate(pairwise([0, *edges, len(passage)]))
    pieces = [
        PassagePiece(passage[start:end], is_marked=bool(n % 2)) for n, (start, end) in stretches
    ]
    if len(pieces) > 1 and len(pieces[0].text) > _AROUND:
        pieces[0] = PassagePiece("… " + pieces[0].text[-_AROUND:].split(" ", 1)[-1])
    if len(pieces[-1].text) > _AROUND:
        pieces[-1] = PassagePiece(pieces[-1].text[:_AROUND].rsplit(" ", 1)[0] + " …")
    return [piece for piece in pieces if piece.text]
