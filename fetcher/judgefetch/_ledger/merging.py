"""Joining another ledger's records to this one's chain."""

import json
from dataclasses import dataclass, field
from itertools import batched

from judgefetch._ledger import copies, reading
from judgefetch._ledger.chain import ERASED_HOST, ERASED_KEY, ChainRow
from judgefetch._ledger.checkpoint import last_checkpoint
from judgefetch._ledger.database import Database
from judgefetch._ledger.evidence import pack
from judgefetch._ledger.records import insert, insert_erased_row, insert_row, is_erased
from judgefetch._ledger.sql import COLUMNS
from judgefetch._ledger.sweeping import BATCH, sweep

_OF_ONE_CHAIN = ("checkpoint", "restated")
"""These say something of the source's links, and the records get new links here."""
_OF_AN_ERASURE = ("erasure", "closed")
_NEVER_TOO_OLD = ("tokens_issued", "erased", *_OF_AN_ERASURE, *copies.NOTE_KINDS)
_OLD_CALLS = """
    SELECT call FROM records WHERE call IS NOT NULL GROUP BY call
    HAVING max(at) FILTER (WHERE kind NOT IN ('end', 'erased')) <= ?
"""


@dataclass
class Merged:
    has_erasures: bool
    """If so, `Database.scrub` must follow."""
    added: int = 0
    already_there: int = 0
    too_old: int = 0
    """Records from a time that retention has removed here."""
    new_calls: list[str] = field(default_factory=list)


def merge(db: Database, source: Database) -> Merged:
    """Add the records of `source`, which is in a snapshot that has passed its check."""
    rows = map(ChainRow._make, source.stream(f"SELECT {COLUMNS} FROM records ORDER BY seq"))
    with db.maintenance():
        merger = _Merger(db, source)
        merged = merger.merged
        if merged.has_erasures:
            db.prepare_to_erase()
        for batch in batched(rows, BATCH):
            with db.writing():
                for row in batch:
                    merger.take(row)
        if merged.new_calls:
            with db.writing():
                insert(db, copies.ledger_note(source.location, merged.new_calls))
        if merged.has_erasures:
            sweep(db)
    return merged


class _Merger:
    def __init__(self, db: Database, source: Database) -> None:
        self._db = db
        self._source = source
        self.merged = Merged(any(reading.select(source, "kind = 'erased'", limit=1)))
        self._removed_until = last_checkpoint(db).until
        self._source_has_checkpoint = bool(last_checkpoint(source).tips)
        self._old_calls = {call for (call,) in source.execute(_OLD_CALLS, (self._removed_until,))}

    def take(self, row: ChainRow) -> None:
        if self._belongs_to_source(row):
            return
        if reading.find(self._db, row.id, row.kind):
            self.merged.already_there += 1
        elif self._is_too_old(row):
            self.merged.too_old += 1
        else:
            self._add(row)

    def _belongs_to_source(self, row: ChainRow) -> bool:
        if row.kind in _OF_AN_ERASURE:
            return not self.merged.has_erasures
        if row.kind == "copy":
            return bool(json.loads(row.facts).get("path") == copies.name_of(self._db.location))
        # The last records of a call that retention has removed there.
        if row.call and self._source_has_checkpoint and row.kind != "erased":
            return reading.find(self._source, row.call, "call") is None
        return row.kind in _OF_ONE_CHAIN

    def _is_too_old(self, row: ChainRow) -> bool:
        """Say whether it may be a record that was removed here, and perhaps erased before that."""
        if row.kind in _NEVER_TOO_OLD:
            return False
        if row.call is None:
            return row.at <= self._removed_until
        return row.call in self._old_calls

    def _add(self, row: ChainRow) -> None:
        # What either side has erased is never written, not even for a moment.
        is_erased_here = is_erased(self._db, row.id, row.call)
        is_erased_there = is_erased(self._source, row.id, row.call)
        if row.kind in ("end", "erased", "closed"):
            insert_row(self._db, row)
        elif is_erased_here or is_erased_there:
            # Its id is no longer unique, and it only served to find the call by a hash.
            if ERASED_KEY in row.public().id:
                return
            keeps_host = is_erased_there and not (row.host or "").startswith(ERASED_HOST)
            insert_erased_row(self._db, row, keeps_host=keeps_host)
        else:
            for digest in set(json.loads(row.evidence).values()):
                self._db.store([pack(reading.content(self._source, digest) or b"")])
            insert_row(self._db, row)
            if row.kind == "call":
                self.merged.new_calls.append(row.id)
        self.merged.added += 1
