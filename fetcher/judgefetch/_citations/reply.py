"""What a judge said, as data. Nothing here is believed yet."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

_VERDICTS = ("supported", "unsupported", "unverifiable")
_MAX_OBJECTS = 50
_NAMED = re.compile(r"""verdict["'*\s]*+:["'*\s]*+(supported|unsupported|unverifiable)\b""", re.I)
_TAKEN_BACK = re.compile(r"\b(?:unsupported|unverifiable|not supported)\b", re.I)


class Verdict(NamedTuple):
    verdict: str
    url: str
    evidence: str
    explanation: str
    as_written: str


def read_verdict(reply: str) -> Verdict | None:
    """None also for verdicts that disagree: one of them may be a page's, repeated."""
    given = [each for each in _objects(reply) if "verdict" in each[0]]
    names = {str(found["verdict"]).strip().lower() for found, _ in given}
    # Also one that does not parse: cut off by the token limit, in prose, or under a repeated key.
    if names == {"supported"}:
        names.update(name.lower() for name in _NAMED.findall(reply))
    if not given or len(names) != 1 or (name := names.pop()) not in _VERDICTS:
        return None
    found, span = given[-1]
    if name == "supported" and _TAKEN_BACK.search(reply, span.stop):
        return None
    match [found.get(key) or "" for key in ("url", "evidence", "explanation")]:
        case [str(url), str(evidence), str(explanation)]:
            return Verdict(name, url.strip(), evidence.strip(), explanation.strip(), reply[span])
    return None


def _objects(reply: str) -> Iterator[tuple[Mapping[str, object], slice]]:
    """Models put prose and code fences around JSON, and line breaks inside its strings."""
    decoder = json.JSONDecoder(strict=False)
    for brace in islice(re.finditer(r'\{\s*+"', reply), _MAX_OBJECTS):
        with suppress(ValueError, RecursionError):
            found, end = decoder.raw_decode(reply, brace.start())
            yield found, slice(brace.start(), end)
