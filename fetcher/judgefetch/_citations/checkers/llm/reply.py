"""What a judge said, as data. Nothing here is believed yet."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

_MAX_OBJECTS = 50
_MAX_PIECES = 20
_NAMED = re.compile(r"""verdict["'*\s]*+:["'*\s]*+(?=(\w+))""", re.I)


class Form(NamedTuple):
    """The reply that a model is asked for."""

    wording: str
    verdicts: tuple[str, ...]
    taken_back: re.Pattern[str]
    """Words that withdraw a `supported`, where they come after it."""
    takes_lists: bool


FIRST_FORM = Form(
    'Reply with one JSON object: {"verdict": "supported" or "unsupported" or "unverifiable", '
    '"url": the page that you rely on, "evidence": a sentence copied exactly from that page, '
    '"explanation": one sentence}.',
    ("supported", "unsupported", "unverifiable"),
    re.compile(r"\b(?:unsupported|unverifiable|not supported)\b", re.I),
    takes_lists=False,
)
FORM = Form(
    'Reply with one JSON object: {"verdict": the verdict, "evidence": [{"url": a page, "text": a '
    'sentence copied exactly from it}, ...], "explanation": one sentence}.',
    (*FIRST_FORM.verdicts, "partly_supported", "contradicted", "undecided"),
    re.compile(
        rf"{FIRST_FORM.taken_back.pattern}|\bpart(?:ial)?ly.supported|\bis contradicted", re.I
    ),
    takes_lists=True,
)
"""It also takes every reply in the first form."""


class Evidence(NamedTuple):
    url: str
    text: str


class Verdict(NamedTuple):
    verdict: str
    pieces: list[Evidence]
    """At least one, which may be empty."""
    explanation: str
    figures: Mapping[str, object]
    """For a figure of the claim that no page has, the words in which the evidence states it."""
    as_written: str


def read_verdict(reply: str, form: Form) -> Verdict | None:
    """None also for verdicts that disagree: one of them may be a page's, repeated."""
    given = [each for each in _objects(reply) if "verdict" in each[0]]
    names = {_name(found["verdict"]) for found, _ in given}
    # Also one that does not parse: cut off by the token limit, in prose, or under a repeated key.
    if names == {"supported"}:
        names |= set(map(_name, _NAMED.findall(reply))) & set(form.verdicts)
    if not given or len(names) != 1 or (name := names.pop()) not in form.verdicts:
        return None
    found, span = given[-1]
    if name == "supported" and form.taken_back.search(reply, span.stop):
        return None
    pieces, explanation = _pieces(found, form), found.get("explanation") or ""
    if pieces is None or not isinstance(explanation, str):
        return None
    figures = said if isinstance(said := found.get("figures"), dict) else {}
    return Verdict(name, pieces, explanation.strip(), figures, reply[span])


def _name(verdict: object) -> str:
    return re.sub(r"^part(?:ial)?ly.", "partly_", str(verdict).strip().lower())


def _pieces(found: Mapping[str, object], form: Form) -> list[Evidence] | None:
    evidence = found.get("evidence") or ""
    listed = evidence if form.takes_lists and isinstance(evidence, list) else [{"text": evidence}]
    pieces = []
    for piece in listed:
        match piece:
            case {"text": str(text)} if isinstance(
                url := piece.get("url") or found.get("url") or "", str
            ):
                pieces.append(Evidence(url.strip(), text.strip()))
            case _:
                return None
    return pieces if len(pieces) <= _MAX_PIECES else None


def _objects(reply: str) -> Iterator[tuple[Mapping[str, object], slice]]:
    """Models put prose and code fences around JSON, and line breaks inside its strings."""
    decoder = json.JSONDecoder(strict=False)
    for brace in islice(re.finditer(r'\{\s*+"', reply), _MAX_OBJECTS):
        with suppress(ValueError, RecursionError):
            found, end = decoder.raw_decode(reply, brace.start())
            yield found, slice(brace.start(), end)
