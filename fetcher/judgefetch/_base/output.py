"""What commands print. Outside text passes through here, so that it cannot drive a terminal."""

import json
import re
import sys
from collections.abc import Mapping
from enum import IntEnum

# Control characters but tab and newline, bidirectional overrides, and lone surrogates.
_UNSAFE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


class Exit(IntEnum):
    DONE = 0
    FOUND = 1
    BAD_INPUT = 2
    REFUSED = 3
    FAILED = 4


def inert(text: str) -> str:
    """Spell out whatever a terminal would act on, in text of any number of lines."""
    return _UNSAFE.sub(lambda match: ascii(match[0])[1:-1], text.replace("\r\n", "\n"))


def one_line(text: str) -> str:
    """Make text `inert`, and keep it from posing as a further line."""
    return inert(text).replace("\n", "\\n")


def xml_text(text: str) -> str:
    """Make text `inert`, and fit for XML 1.0."""
    return inert(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")


def say(line: str) -> None:
    print(one_line(line))


def say_json(record: Mapping[str, object]) -> None:
    print(json.dumps(record))


def warn(line: str) -> None:
    print(f"judgefetch: {one_line(line)}", file=sys.stderr)
