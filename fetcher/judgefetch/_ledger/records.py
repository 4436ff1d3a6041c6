"""What a record is, and how one is added to the ledger."""

import json
import os
import platform
import time
from collections.abc import Mapping
from dataclasses import InitVar, dataclass, field
from typing import Any

from judgefetch._ledger import sql
from judgefetch._ledger.backend import Database
from judgefetch._ledger.chain import ChainRow, SealedRow
from judgefetch._ledger.evidence import Packed, Packer
from judgefetch._ledger.evidence import content_hash as content_hash
from judgefetch._ledger.forwarding import forward

MACHINE = platform.node().encode(errors="replace").decode()
_IS_ERASED = f"SELECT {sql.is_erased(':id', ':call')}"


@dataclass(frozen=True, slots=True)
class Record:
    """One thing that happened. Making it hashes and compresses, so do that before any lock."""

    kind: str
    id: str
    call: str | None = None
    host: str | None = None
    reason: str | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)
    """These outlast erasure, so they hold no text from an answer, a URL, a page or a model."""
    evidence: Mapping[str, bytes | str] = field(default_factory=dict)
    """By role. Stored once by content hash, and erasable."""
    packer: InitVar[Packer | None] = None
    """One that has already packed some of the evidence."""
    packed: dict[str, Packed] = field(default_factory=dict, init=False, repr=False, compare=False)

    def __post_init__(self, packer: Packer | None) -> None:
        packer = packer or Packer()
        for role, evidence in self.evidence.items():
            self.packed[role] = packer.pack(to_bytes(evidence))


def new_id(prefix: str) -> str:
    """Unique across machines, and in time order so that index writes stay on one page."""
    return f"{prefix}_{time.time_ns() // 1_000_000:011x}{os.urandom(7).hex()}"


def made_at(id: str) -> float:
    """Read the Unix time out of an id that `new_id` made."""
    return int(id.rpartition("_")[2][:11], 16) / 1000


def to_bytes(evidence: bytes | str) -> bytes:
    """Models and JSON can both produce lone surrogates, and evidence keeps them."""
    return evidence if isinstance(evidence, bytes) else evidence.encode("utf-8", "surrogatepass")


def is_erased(db: Database, id: str, call: str | None) -> bool:
    return bool(db.execute(_IS_ERASED, {"id": id, "call": call}).fetchone()[0])


def insert(db: Database, record: Record, *, may_be_erased: bool = True) -> None:
    """Add a record and its evidence. Call it inside a write transaction."""
    row = ChainRow(
        id=record.id,
        kind=record.kind,
        call=record.call,
        at=time.time(),
        host=record.host,
        reason=record.reason and str(record.reason),
        facts=json.dumps(record.facts),
        evidence=json.dumps({role: packed.hash for role, packed in record.packed.items()}),
        machine=MACHINE,
    )
    forward(row._asdict(), record.evidence)
    # A fetch or a model turn may be under way while its call is erased.
    if may_be_erased and is_erased(db, record.id, record.call):
        insert_erased_row(db, row, keeps_host=False)
    else:
        db.store({packed.hash: packed for packed in record.packed.values()}.values())
        insert_row(db, row)


def insert_row(db: Database, row: ChainRow) -> None:
    db.append(SealedRow.new(row))


def insert_erased_row(db: Database, row: ChainRow, *, keeps_host: bool) -> None:
    db.append(SealedRow.new(row).erased(keeps_host=keeps_host))
