"""Joining another ledger's records to this one's chain."""

import json
from typing import NamedTuple

from judgefetch._ledger import reading
from judgefetch._ledger.database import Database
from judgefetch._ledger.erasure import erasing_transaction, sweep
from judgefetch._ledger.records import COLUMNS, Row, insert_row, is_erased, sealed_host, store


class Merged(NamedTuple):
    added: int
    already_there: int
    has_erasures: bool
    """If so, `scrub` must follow."""


def merge(db: Database, source: Database) -> Merged:
    """One transaction. `source` is in a snapshot that has passed its check."""
    added = already_there = 0
    with erasing_transaction(db):
        for fields in source.execute(f"SELECT {COLUMNS} FROM records ORDER BY seq"):
            row = Row(*fields)
            if reading.find(db, row.id, row.kind):
                already_there += 1
            else:
                _add(db, source, row)
                added += 1
        has_erasures = any(reading.select(source, "kind = 'erased'"))
        if has_erasures:
            sweep(db)
    return Merged(added, already_there, has_erasures)


def _add(db: Database, source: Database, row: Row) -> None:
    # What either side has erased is never written, not even for a moment.
    if is_erased(db, row.id, row.call):
        row = row._replace(host=row.host and sealed_host(row.host))
    elif not is_erased(source, row.id, row.call):
        for digest in json.loads(row.evidence).values():
            store(db, reading.content(source, digest) or b"")
    insert_row(db, row)
