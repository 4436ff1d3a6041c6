"""Finding what was edited, removed or left behind."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from judgefetch._ledger.backend import DATABASE_ERRORS, Database
from judgefetch._ledger.evidence import content_hash, unpack
from judgefetch._ledger.records import ERASED_HOST, Row
from judgefetch._ledger.sql import COLUMNS, IS_ERASED

IN_USE = (
    "SELECT used.value FROM records, json_each(records.evidence) AS used"
    f" WHERE NOT {IS_ERASED} AND used.value IS NOT NULL"
)
"""The hashes of the evidence that must be there."""
UNUSED = f"SELECT hash FROM evidence EXCEPT {IN_USE}"


class Problem(NamedTuple):
    problem: str
    id: str | None
    detail: str


class Check:
    """`records` and `head` are known once `problems` has run to its end."""

    def __init__(self, db: Database, settled: int | None) -> None:
        self._db, self._settled = db, settled
        self.records = 0
        self.head: str | None = None

    def problems(self, kept_head: str | None = None) -> Iterator[Problem]:
        """Its memory grows only with the number of chains."""
        try:
            for damage in self._db.damage():
                yield Problem("damaged_file", None, damage)
            yield from self._chain_problems(kept_head)
            yield from _hidden_hosts(self._db)
            yield from _evidence_problems(self._db)
        except DATABASE_ERRORS as error:
            yield Problem("damaged_file", None, f"the check could not go on: {error}")

    def _chain_problems(self, kept_head: str | None) -> Iterator[Problem]:
        db, head, is_found = self._db, "", False
        tips: dict[int, tuple[int, str]] = {}
        query = f"SELECT seq, {db.PLACE}, link, {COLUMNS} FROM records ORDER BY seq"
        for seq, chain, place, link, *fields in db.stream(query):
            row, (last, previous) = Row(*fields), tips.get(chain, (0, ""))
            if place > last + 1:
                detail = f"{place - last - 1:,} missing before record {seq}"
                yield Problem("missing_record", str(row.id), detail)
            elif any(isinstance(f, bytes) for f in (previous, *row)) or link != row.link(previous):
                yield Problem("edited_record", str(row.id), f"record {seq} does not match its link")
            tips[chain] = place, link
            # With many chains, a head is a running hash of every link, so it covers them all.
            head = link if db.HAS_ONE_CHAIN else content_hash(f"{head}{link}".encode())
            is_found |= head == kept_head
            self.records += 1
            # Among later records, one that is not committed yet could still take its place.
            if self._settled is not None and seq <= self._settled:
                self.head = head
        if kept_head and not is_found:
            detail = "the kept head is not in the chain: its end was cut off, or it was rewritten"
            yield Problem("head_not_found", None, detail)


@contextmanager
def checking(db: Database) -> Iterator[Check]:
    """The block is a snapshot, so what it reads is what was checked."""
    with db.settled_snapshot() as settled:
        yield Check(db, settled)


def _hidden_hosts(db: Database) -> Iterator[Problem]:
    """The chain cannot tell a host from its hash."""
    hidden = f"SELECT id FROM records WHERE host LIKE '{ERASED_HOST}%' AND NOT {IS_ERASED}"
    for (id,) in db.stream(hidden):
        yield Problem("edited_record", str(id), "its host is hidden, and no erasure explains that")


def _evidence_problems(db: Database) -> Iterator[Problem]:
    for digest, stored, size in db.stream("SELECT hash, content, size FROM evidence", batch=50):
        if (content := unpack(stored, size)) is None or content_hash(content) != digest:
            yield Problem("edited_evidence", str(digest), "its content does not match its hash")
    for (digest,) in db.stream(f"{IN_USE} EXCEPT SELECT hash FROM evidence"):
        yield Problem("missing_evidence", str(digest), "it is gone, and no erasure explains that")
    for (digest,) in db.stream(UNUSED):
        yield Problem("stray_evidence", str(digest), "it was erased, or no record refers to it")
