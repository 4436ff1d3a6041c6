"""What a record is, and how it is chained to the one before it."""

import hashlib
import json
import os
import time
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from judgefetch._ledger.database import Database

ERASED_HOST = "#"
"""The prefix of a host that has been replaced by its hash."""
IS_ERASED = (
    "EXISTS (SELECT 1 FROM records AS mark"
    " WHERE mark.id IN (records.id, records.call) AND mark.kind = 'erased')"
)
"""`is_erased`, as a condition on `records`."""


@dataclass(frozen=True, slots=True)
class Record:
    """One thing that happened, before it is stored."""

    kind: str
    id: str
    call: str | None = None
    host: str | None = None
    reason: str | None = None
    facts: Mapping[str, Any] = field(default_factory=dict)
    """These are never erased, so they hold no text from an answer, a URL, a page or a model."""
    evidence: Mapping[str, bytes | str] = field(default_factory=dict)
    """By role. Stored once by content hash, and erasable."""


class Row(NamedTuple):
    """A record as it is stored, without its place in the chain."""

    id: str
    kind: str
    call: str | None
    at: float
    host: str | None
    reason: str | None
    facts: str
    evidence: str

    def link(self, previous: str) -> str:
        """The link covers only hashes of the evidence and the host, so it survives erasure."""
        fields = self._replace(host=self.host and sealed_host(self.host))
        return content_hash(json.dumps([previous, *fields]).encode())


COLUMNS = ", ".join(Row._fields)


def new_id(prefix: str) -> str:
    """Unique across machines, and in time order so that index writes stay on one page."""
    return f"{prefix}_{time.time_ns() // 1_000_000:011x}{os.urandom(7).hex()}"


def content_hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def sealed_host(host: str) -> str:
    return host if host.startswith(ERASED_HOST) else ERASED_HOST + content_hash(host.encode())


def to_bytes(evidence: bytes | str) -> bytes:
    """Models and JSON can both produce lone surrogates, and evidence keeps them."""
    return evidence if isinstance(evidence, bytes) else evidence.encode("utf-8", "surrogatepass")


def is_erased(db: Database, id: str, call: str | None) -> bool:
    """Whether an `erased` mark covers a record: one with its id, or with its call's."""
    # Two look-ups: for an IN list, SQLite would build a temporary table each time.
    mark = "SELECT 1 FROM records WHERE id = ? AND kind = 'erased'"
    query = f"{mark} UNION ALL {mark}"
    return db.execute(query, (id, call)).fetchone() is not None


def insert(db: Database, record: Record) -> None:
    """Call it inside a write transaction."""
    # A fetch or a model turn may be under way while its call is erased.
    erased = is_erased(db, record.id, record.call)
    hashes: dict[str, str] = {}
    seen: list[tuple[bytes, str]] = []
    for role, evidence in record.evidence.items():
        content = to_bytes(evidence)
        # A plain page's text is its body, and comparing is far cheaper than hashing it again.
        if not (digest := next((digest for same, digest in seen if same == content), None)):
            digest = content_hash(content) if erased else store(db, content)
            seen.append((content, digest))
        hashes[role] = digest
    row = Row(
        record.id,
        record.kind,
        record.call,
        time.time(),
        sealed_host(record.host) if erased and record.host else record.host,
        record.reason and str(record.reason),
        json.dumps(record.facts),
        json.dumps(hashes),
    )
    insert_row(db, row)


def head(db: Database) -> str | None:
    """The last record's link."""
    row = db.execute("SELECT link FROM records ORDER BY seq DESC LIMIT 1").fetchone()
    return row[0] if row else None


def count(db: Database) -> int:
    return int(db.execute("SELECT count(*) FROM records").fetchone()[0])


def insert_row(db: Database, row: Row) -> None:
    db.execute(
        f"INSERT INTO records ({COLUMNS}, link) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)",
        (*row, row.link(head(db) or "")),
    )


def store(db: Database, content: bytes) -> str:
    digest = content_hash(content)
    db.execute("INSERT OR IGNORE INTO evidence VALUES (?, ?)", (digest, content))
    return digest
