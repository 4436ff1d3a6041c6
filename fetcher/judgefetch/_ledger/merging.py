"""Joining another ledger's records to this one's chain."""

import json
from itertools import batched
from typing import NamedTuple

from judgefetch._ledger import reading
from judgefetch._ledger.database import Database
from judgefetch._ledger.erasure import BATCH, sweep
from judgefetch._ledger.evidence import pack
from judgefetch._ledger.records import Row, insert_row, is_erased, sealed_host
from judgefetch._ledger.sql import COLUMNS


class Merged(NamedTuple):
    added: int
    already_there: int
    has_erasures: bool
    """If so, `Database.scrub` must follow."""


def merge(db: Database, source: Database) -> Merged:
    """`source` is in a snapshot that has passed its check."""
    added = already_there = 0
    rows = map(Row._make, source.stream(f"SELECT {COLUMNS} FROM records ORDER BY seq"))
    has_erasures = any(reading.select(source, "kind = 'erased'", limit=1))
    with db.maintenance():
        if has_erasures:
            db.require_right_to_erase()
        for batch in batched(rows, BATCH):
            with db.writing():
                for row in batch:
                    if reading.find(db, row.id, row.kind):
                        already_there += 1
                    else:
                        _add(db, source, row)
                        added += 1
        if has_erasures:
            sweep(db)
    return Merged(added, already_there, has_erasures)


def _add(db: Database, source: Database, row: Row) -> None:
    # What either side has erased is never written, not even for a moment.
    if is_erased(db, row.id, row.call):
        row = row._replace(host=row.host and sealed_host(row.host))
    elif not is_erased(source, row.id, row.call):
        for digest in set(json.loads(row.evidence).values()):
            db.store([pack(reading.content(source, digest) or b"")])
    insert_row(db, row)
