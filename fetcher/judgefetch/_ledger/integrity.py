"""Finding what was edited, removed or left behind."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any, NamedTuple

from judgefetch._ledger import reading
from judgefetch._ledger.backend import DATABASE_ERRORS, Database
from judgefetch._ledger.chain import ERASED_HOST, ChainRow, SealedRow
from judgefetch._ledger.checkpoint import Tip, last_checkpoint
from judgefetch._ledger.evidence import content_hash, unpack
from judgefetch._ledger.sql import COLUMNS, IS_ERASED

IN_USE = (
    "SELECT used.value FROM records, json_each(records.evidence) AS used"
    f" WHERE NOT {IS_ERASED} AND used.value != ''"
)
"""The hashes of the evidence that must be there."""
UNUSED = f"SELECT hash FROM evidence EXCEPT {IN_USE}"
CUT_SHORT = """
    SELECT id, call FROM records WHERE kind IN ('erased', 'checkpoint')
        AND seq > (
            SELECT coalesce(max(seq), 0) FROM records WHERE call IS NULL AND kind = 'erasure')
"""
"""What an erasure wrote before it was interrupted. Its own record comes last."""


class Problem(NamedTuple):
    problem: str
    id: str | None
    detail: str


class Placed(NamedTuple):
    """A stored record, with its place in its chain."""

    seq: int
    chain: int
    place: int
    link: str
    sealed: SealedRow


def placed_records(db: Database, where: str = "TRUE", *values: object) -> Iterator[Placed]:
    """Stream records in the order of writing. `where` is our own SQL."""
    columns = f"seq, {db.PLACE}, link, {db.seal_columns}, {COLUMNS}"
    rows = db.stream(f"SELECT {columns} FROM records WHERE {where} ORDER BY seq", values)
    return map(_placed, rows)


def _placed(columns: Sequence[Any]) -> Placed:
    seq, chain, place, link, salt, seal, *fields = columns
    return Placed(seq, chain, place, link, SealedRow(ChainRow(*fields), salt, seal))


class ChainWalk:
    """It follows the links from the last checkpoint, one record at a time."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._restated_links = lru_cache(maxsize=256)(self._read_restated_links)
        self.state = last_checkpoint(db)

    def problem_with(self, record: Placed) -> Problem | None:
        """Say why the record cannot come next, if it cannot."""
        tip = self.state.tip(record.chain)
        id = str(record.sealed.row.id)
        missing = record.place - tip.place - 1
        if missing > 0:
            return Problem("missing_record", id, f"{missing:,} missing before record {record.seq}")
        if missing < 0 or not self._follows(record, tip.link):
            return Problem("edited_record", id, f"record {record.seq} does not match its link")
        return None

    def advance(self, record: Placed) -> None:
        self.state.tips[record.chain] = Tip(record.place, record.link)
        if self._db.HAS_ONE_CHAIN:
            self.state.head = record.link
        else:  # A running hash of every link covers all the chains.
            self.state.head = content_hash(f"{self.state.head}{record.link}".encode())

    def _follows(self, record: Placed, previous: str) -> bool:
        sealed = record.sealed
        texts = (previous, record.link, sealed.salt, sealed.seal, *sealed.row)
        if any(isinstance(value, bytes) for value in texts):
            return False
        if sealed.salt is None and sealed.seal is not None:
            return [record.link, sealed.link(previous)] in self._restated_links(sealed.seal)
        return record.link == sealed.link(previous)

    def _read_restated_links(self, id: str) -> list[object]:
        restated = reading.find(self._db, id, "restated")
        return list(restated.facts.get("links", ())) if restated else []


class LedgerCheck:
    """`records`, `head` and `removed_until` are known once `problems` has run to its end."""

    def __init__(self, db: Database, settled: int | None) -> None:
        self._db = db
        self._settled = settled
        self.records = 0
        self.head: str | None = None
        self.removed_until: str | None = None

    def problems(self, kept_head: str | None = None) -> Iterator[Problem]:
        """Yield every problem. Its memory grows only with the number of chains."""
        try:
            for damage in self._db.damage():
                yield Problem("damaged_file", None, damage)
            yield from self._chain_problems(kept_head)
            yield from _unexplained_erasures(self._db)
            yield from _evidence_problems(self._db)
        except DATABASE_ERRORS as error:
            yield Problem("damaged_file", None, f"the check could not go on: {error}")

    def _chain_problems(self, kept_head: str | None) -> Iterator[Problem]:
        walk = ChainWalk(self._db)
        if walk.state.tips:
            self.removed_until = reading.timestamp(walk.state.until)
        is_found = walk.state.head == kept_head
        for record in placed_records(self._db):
            if problem := walk.problem_with(record):
                yield problem
            walk.advance(record)
            is_found |= walk.state.head == kept_head
            self.records += 1
            # Among later records, one that is not committed yet could still take its place.
            if self._settled is not None and record.seq <= self._settled:
                self.head = walk.state.head
        if kept_head and not is_found:
            detail = "the kept head is not in the chain: its end was cut off, or it was rewritten"
            if self.removed_until:
                detail += f", or retention removed it with the records up to {self.removed_until}"
            yield Problem("head_not_found", None, detail)


@contextmanager
def checking(db: Database) -> Iterator[LedgerCheck]:
    """Check the ledger in a snapshot, so that what the block reads is what was checked."""
    with db.settled_snapshot() as settled:
        yield LedgerCheck(db, settled)


def _unexplained_erasures(db: Database) -> Iterator[Problem]:
    """Find records that lack their private part with no erasure. Their links do not show it."""
    query = f"""
        WITH sealed (id, call, host, salt, seal) AS (
            SELECT id, call, host, {db.seal_columns} FROM records)
        SELECT id FROM sealed AS records
        WHERE (host LIKE '{ERASED_HOST}%' OR seal IS NOT NULL) AND NOT {IS_ERASED}
    """
    for (id,) in db.stream(query):
        detail = "part of it is hidden, and no erasure explains that"
        yield Problem("edited_record", str(id), detail)


def _evidence_problems(db: Database) -> Iterator[Problem]:
    for digest, stored, size in db.stream("SELECT hash, content, size FROM evidence", batch=50):
        content = unpack(stored, size)
        if content is None or content_hash(content) != digest:
            yield Problem("edited_evidence", str(digest), "its content does not match its hash")
    for (digest,) in db.stream(f"{IN_USE} EXCEPT SELECT hash FROM evidence"):
        yield Problem("missing_evidence", str(digest), "it is gone, and no erasure explains that")
    if db.execute(f"{CUT_SHORT} LIMIT 1").fetchone():
        detail = "an erasure was interrupted; run the same `judgefetch ledger erase` or merge again"
        yield Problem("unfinished_erasure", None, detail)
        return
    for (digest,) in db.stream(UNUSED):
        detail = "it was erased, or no record refers to it; any `ledger erase` removes it"
        yield Problem("stray_evidence", str(digest), detail)
