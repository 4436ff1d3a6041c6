"""A cassette's files: what they hold, how they are named and how they are hashed.

Every file is ASCII JSON with a page's lines as a list, so a diff shows the lines that changed and
no line ending inside a page is at git's mercy.
"""

import json
import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import BaseModel, Field

from judgefetch._ledger.records import content_hash
from judgefetch_allowlist.reasons import Reason

FORMAT = "judgefetch-cassette"
FORMAT_VERSION = 1
MANIFEST = "cassette.json"
FOLDERS = ("calls", "evidence")
MAX_FILE_BYTES = 256_000_000

Hash = Annotated[str, Field(pattern=r"^[0-9a-f]{64}$")]
# No name can leave the folder.
_FileName = Annotated[str, Field(pattern=r"^(calls|evidence)/[0-9a-z_-]{1,100}\.json$")]


class Manifest(BaseModel):
    hash: Hash
    files: dict[_FileName, Hash]


class Elsewhere(BaseModel):
    """Evidence too long to stand in a call's file."""

    sha256: Hash


class CassetteRecord(BaseModel):
    """A ledger's record."""

    kind: str
    id: str
    reason: Reason | str | None
    facts: dict[str, Any]
    evidence: dict[str, Elsewhere | list[Any]]
    """Lines are `Any` since pydantic's `str` refuses a lone surrogate."""


def encode(value: object) -> bytes:
    return json.dumps(value, indent=1).encode() + b"\n"


def file_hash(content: bytes) -> str:
    """Hash a file, with the same result after git has turned its line endings into Windows's."""
    return content_hash(content.replace(b"\r\n", b"\n"))


def cassette_hash(files: Mapping[str, str]) -> str:
    return content_hash(json.dumps([FORMAT_VERSION, sorted(files.items())]).encode())


def to_lines(content: bytes) -> list[str]:
    return content.decode(errors="surrogateescape").split("\n")


def from_lines(lines: list[str]) -> bytes:
    return "\n".join(lines).encode(errors="surrogateescape")


def evidence_name(digest: str) -> str:
    return f"evidence/{digest}.json"


def call_name(case_id: str | None, answer_hash: str, number: int) -> str:
    """Name a call's file by what a replay matches on, so a second recording has the same names."""
    readable = re.sub(r"[^0-9a-z]+", "-", (case_id or "call").lower()[:40]).strip("-")
    key = content_hash(json.dumps([case_id, answer_hash]).encode())[:32]
    return f"calls/{readable}_{key}_{number}.json"
