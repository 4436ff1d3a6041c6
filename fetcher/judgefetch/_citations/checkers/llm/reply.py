"""What a judge said, as data. Nothing here is believed yet."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

FORM = (
    'Reply with one JSON object: {"verdict": the verdict, "evidence": [{"url": a page, "text": a '
    'sentence copied exactly from it}, ...], "explanation": one sentence}.'
)
"""The reply that a model is asked for."""

_VERDICTS = frozenset(
    {"supported", "partly_supported", "contradicted", "unsupported", "undecided", "unverifiable"}
)
_MAX_OBJECTS = 50
_MAX_PIECES = 20
_NAMED = re.compile(r"""verdict["'*\s]*+:["'*\s]*+(?=(\w+))""", re.I)
# Words that withdraw a `supported`, where they come after it.
_TAKEN_BACK = re.compile(
    r"\b(?:unsupported|unverifiable|not supported)\b|\bpart(?:ial)?ly.supported|\bis contradicted",
    re.I,
)
# Only the first closing tag ends a draft, since a later one may be a page's, repeated. Some chat
# templates write the opening tag themselves, and the reply then has only the closing one.
_DRAFT = re.compile(
    r"\A\s*+<(think|thinking|thought)>.*?(?:</\1>|\Z)|\A.*?^</think>", re.DOTALL | re.MULTILINE
)


class Piece(NamedTuple):
    """One piece of a judge's evidence."""

    url: str
    """The page's URL, or the chunk's label."""
    text: str


class StatedVerdict(NamedTuple):
    name: str
    pieces: list[Piece]
    """At least one, which may be empty."""
    explanation: str
    figures: Mapping[str, object]
    """For a figure of the claim that no page has, the words in which the evidence states it."""
    as_written: str


def without_draft(reply: str) -> str:
    """Return what follows the reasoning that some servers leave at the start of a reply."""
    return _DRAFT.sub("", reply, count=1)


def read_verdict(reply: str) -> StatedVerdict | None:
    """Return the reply's verdict. None if it has two that disagree: one may be a page's."""
    given = [(found, span) for found, span in _objects(reply) if "verdict" in found]
    names = {_name(found["verdict"]) for found, _ in given}
    # Also one that does not parse: cut off by the token limit, in prose, or under a repeated key.
    if names == {"supported"}:
        names |= set(map(_name, _NAMED.findall(reply))) & _VERDICTS
    if len(names) != 1 or not names <= _VERDICTS:
        return None
    [name] = names
    found, span = given[-1]
    if name == "supported" and _TAKEN_BACK.search(reply, span.stop):
        return None
    pieces = _pieces(found)
    explanation = found.get("explanation") or ""
    if pieces is None or not isinstance(explanation, str):
        return None
    figures = found.get("figures")
    if not isinstance(figures, dict):
        figures = {}
    return StatedVerdict(name, pieces, explanation.strip(), figures, reply[span])


def _name(verdict: object) -> str:
    return re.sub(r"^part(?:ial)?ly.", "partly_", str(verdict).strip().lower())


def _pieces(found: Mapping[str, object]) -> list[Piece] | None:
    """Return the evidence, or None if it is malformed. Models often give one piece as a string."""
    evidence = found.get("evidence") or ""
    listed = evidence if isinstance(evidence, list) else [{"text": evidence}]
    if len(listed) > _MAX_PIECES:
        return None
    pieces = []
    for piece in listed:
        if not isinstance(piece, dict):
            return None
        url = piece.get("url") or piece.get("label") or found.get("url") or ""
        text = piece.get("text")
        if not (isinstance(url, str | int) and isinstance(text, str)):
            return None
        pieces.append(Piece(str(url).strip(), text.strip()))
    return pieces


def _objects(reply: str) -> Iterator[tuple[Mapping[str, object], slice]]:
    """Models put prose and code fences around JSON, and line breaks inside its strings."""
    decoder = json.JSONDecoder(strict=False)
    for brace in islice(re.finditer(r'\{\s*+"', reply), _MAX_OBJECTS):
        with suppress(ValueError, RecursionError):
            found, end = decoder.raw_decode(reply, brace.start())
            yield found, slice(brace.start(), end)
