"""What a record is, and how it is chained to the one before it."""

import json
import os
import platform
import time
from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field
from typing import Any, NamedTuple

from judgefetch._ledger import sql
from judgefetch._ledger.backend import Database
from judgefetch._ledger.evidence import Packed, Packer
from judgefetch._ledger.evidence import content_hash as content_hash

ERASED_HOST = "#"
"""The prefix of a host that has been replaced by its hash."""
_MACHINE = platform.node().encode(errors="replace").decode()
_IS_ERASED = f"SELECT {sql.is_erased('?', '?')}"


@dataclass(frozen=True, slots=True)
class Record:
    """One thing that happened. Making it hashes and compresses, so do that before any lock."""

    kind: str
    id: str
    call: str | None = None
    host: str | None = None
    reason: str | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)
    """These are never erased, so they hold no text from an answer, a URL, a page or a model."""
    evidence: Mapping[str, bytes | str] = field(default_factory=dict)
    """By role. Stored once by content hash, and erasable."""
    packer: InitVar[Packer | None] = None
    """One that has already packed some of the evidence."""
    packed: dict[str, Packed] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self, packer: Packer | None) -> None:
        packer = packer or Packer()
        for role, evidence in self.evidence.items():
            self.packed[role] = packer.pack(to_bytes(evidence))


class Row(NamedTuple):
    """A record as it is stored, without its place in the chain. These are `sql.COLUMNS`."""

    id: str
    kind: str
    call: str | None
    at: float
    host: str | None
    reason: str | None
    facts: str
    evidence: str
    machine: str | None = None
    """None in a record that format version 1 wrote."""

    def link(self, previous: str) -> str:
        """The link covers only hashes of the evidence and the host, so it survives erasure."""
        id, kind, call, at, host, reason, facts, evidence, machine = self
        fields = [previous, id, kind, call, at, host and sealed_host(host), reason, facts, evidence]
        return content_hash(json.dumps(fields if machine is None else [*fields, machine]).encode())


def new_id(prefix: str) -> str:
    """Unique across machines, and in time order so that index writes stay on one page."""
    return f"{prefix}_{time.time_ns() // 1_000_000:011x}{os.urandom(7).hex()}"


def sealed_host(host: str) -> str:
    return host if host.startswith(ERASED_HOST) else ERASED_HOST + content_hash(host.encode())


def to_bytes(evidence: bytes | str) -> bytes:
    """Models and JSON can both produce lone surrogates, and evidence keeps them."""
    return evidence if isinstance(evidence, bytes) else evidence.encode("utf-8", "surrogatepass")


def is_erased(db: Database, id: str, call: str | None) -> bool:
    return bool(db.execute(_IS_ERASED, (id, call)).fetchone()[0])


def insert(db: Database, record: Record, *, may_be_erased: bool = True) -> None:
    """Call it inside a write transaction."""
    # A fetch or a model turn may be under way while its call is erased.
    erased = may_be_erased and is_erased(db, record.id, record.call)
    if not erased:
        db.store({packed.hash: packed for packed in record.packed.values()}.values())
    row = Row(
        record.id,
        record.kind,
        record.call,
        time.time(),
        sealed_host(record.host) if erased and record.host else record.host,
        record.reason and str(record.reason),
        json.dumps(record.facts),
        json.dumps({role: packed.hash for role, packed in record.packed.items()}),
        _MACHINE,
    )
    insert_row(db, row)


def insert_row(db: Database, row: Row) -> None:
    db.append(row, row.link)
