"""Finding what was edited, removed or left behind."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from judgefetch._ledger.database import Database
from judgefetch._ledger.records import COLUMNS, ERASED_HOST, IS_ERASED, Row, content_hash

IN_USE = (
    "SELECT used.value FROM records, json_each(records.evidence) AS used"
    f" WHERE NOT {IS_ERASED} AND used.value IS NOT NULL"
)
"""The hashes of the evidence that must be there."""


class Problem(NamedTuple):
    problem: str
    id: str | None
    detail: str


def problems(db: Database, kept_head: str | None = None) -> Iterator[Problem]:
    """Call it inside a snapshot. Its memory does not grow with the ledger."""
    try:
        # Also finds an index that no longer matches its table, and so hides records.
        for (damage,) in db.execute("PRAGMA integrity_check(5)").fetchall():
            if damage != "ok":
                yield Problem("damaged_file", None, damage)
        yield from _chain_problems(db)
        if kept_head and not db.execute(_HAS_LINK, (kept_head,)).fetchone():
            detail = "the kept head is not in the chain: its end was cut off, or it was rewritten"
            yield Problem("head_not_found", None, detail)
        yield from _evidence_problems(db)
    except sqlite3.DatabaseError as error:
        yield Problem("damaged_file", None, f"the check could not go on: {error}")


_HAS_LINK = "SELECT 1 FROM records WHERE link = ?"


def _chain_problems(db: Database) -> Iterator[Problem]:
    previous, expected = "", 1
    for seq, link, *fields in db.execute(f"SELECT seq, link, {COLUMNS} FROM records ORDER BY seq"):
        row = Row(*fields)
        if seq != expected:
            detail = f"{seq - expected:,} missing before record {seq}"
            yield Problem("missing_record", str(row.id), detail)
        elif any(isinstance(f, bytes) for f in (previous, *row)) or link != row.link(previous):
            yield Problem("edited_record", str(row.id), f"record {seq} does not match its link")
        previous, expected = link, seq + 1
    # The chain cannot tell a host from its hash.
    hidden = f"SELECT id FROM records WHERE host LIKE '{ERASED_HOST}%' AND NOT {IS_ERASED}"
    for (id,) in db.execute(hidden):
        yield Problem("edited_record", str(id), "its host is hidden, and no erasure explains that")


def _evidence_problems(db: Database) -> Iterator[Problem]:
    for digest, content in db.execute("SELECT hash, content FROM evidence"):
        if not isinstance(content, bytes) or content_hash(content) != digest:
            yield Problem("edited_evidence", str(digest), "its content does not match its hash")
    for (digest,) in db.execute(f"{IN_USE} EXCEPT SELECT hash FROM evidence"):
        yield Problem("missing_evidence", str(digest), "it is gone, and no erasure explains that")
    for (digest,) in db.execute(f"SELECT hash FROM evidence WHERE hash NOT IN ({IN_USE})"):
        yield Problem("stray_evidence", str(digest), "it was erased, or no record refers to it")
