"""What the page shows of a source beside a claim, cut into marked and unmarked pieces."""

import re
from collections.abc import Sequence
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
        # A model may have read more of the page than the passages.
        passages += [piece for piece in evidence if not any(_span(p, piece) for p in passages)]
        marks = [[span for piece in evidence if (span := _span(p, piece))] for p in passages]
        shown = [index for index, spans in enumerate(marks) if spans]
    else:
        marks = shared_words(claim.statement, passages) if passages else []
        shown = sorted(sorted(range(len(marks)), key=lambda index: -len(marks[index]))[:_SHOWN])
    return Excerpts([_pieces(passages[index], marks[index]) for index in shown], bool(evidence))


def _span(passage: str, evidence: str) -> Span | None:
    """Find the evidence, whatever its case and spacing."""
    text = lowered(passage)
    wanted = lowered(evidence)
    if wanted in text:
        return Span(text.index(wanted), text.index(wanted) + len(wanted))
    found = re.search(r"\s+".join(map(re.escape, wanted.split())), text)
    return Span(*found.span()) if found else None


def _pieces(passage: str, marks: Sequence[Span]) -> list[PassagePiece]:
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
