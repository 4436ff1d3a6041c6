"""What a judge said, as data. Nothing here is believed yet."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from typing import NamedTuple

_VERDICTS = ("supported", "unsupported", "unverifiable")
_MAX_OBJECTS = 50


class Verdict(NamedTuple):
    verdict: str
    url: str
    evidence: str
    explanation: str


def read_verdict(reply: str) -> Verdict | None:
    """None also for verdicts that disagree: one of them may be a page's, repeated."""
    given = [found for found in _objects(reply) if "verdict" in found]
    names = {str(found["verdict"]).strip().lower() for found in given}
    if len(names) != 1 or (name := names.pop()) not in _VERDICTS:
        return None
    fields = [given[-1].get(key) or "" for key in Verdict._fields[1:]]
    texts = [field.strip() for field in fields if isinstance(field, str)]
    return Verdict(name, *texts) if len(texts) == len(fields) else None


def _objects(reply: str) -> Iterator[Mapping[str, object]]:
    """Models put prose and code fences around JSON, and line breaks inside its strings."""
    decoder = json.JSONDecoder(strict=False)
    for brace in islice(re.finditer(r'\{\s*+"', reply), _MAX_OBJECTS):
        with suppress(ValueError, RecursionError):
            yield decoder.raw_decode(reply, brace.start())[0]
