"""Removing the oldest records, behind a checkpoint from which the chain can still be checked.

Only the start of the chain is ever removed. If a record could go from its middle, then whoever can
edit the tables could hide one fetch, and a kept head would not show it.
"""

import json

from judgefetch._ledger import copies
from judgefetch._ledger.backend import Database
from judgefetch._ledger.chain import ChainRow
from judgefetch._ledger.integrity import ChainWalk, placed_records
from judgefetch._ledger.issued_tokens import mark_tokens_issued
from judgefetch._ledger.records import Record, insert, insert_row, new_id
from judgefetch._ledger.sql import fact

_BOOKKEEPING = {"end", "erased", "erasure", "closed", "restated", "checkpoint", *copies.NOTE_KINDS}
_LASTING = {"tokens_issued"}

# A call that is still active keeps all of its records, since its budget is counted in them. One
# whose budget renews is always active, and needs only its opening record.
_FIRST_TO_STAY = f"""
    SELECT min(seq) FROM (
        SELECT min(seq) AS seq FROM records WHERE at >= :cutoff
        UNION ALL
        SELECT min(seq) FROM records WHERE call IS NOT NULL GROUP BY call
        HAVING max(at) FILTER (WHERE kind NOT IN ('end', 'erased')) >= :cutoff
            AND count({fact("window_s")}) FILTER (WHERE kind = 'call') = 0
    ) AS staying
"""


def remove_before(db: Database, cutoff: float) -> int:
    """Remove the start of the chain as far as it is old and intact, and count the records.

    Call it inside `maintenance`. A sweep must follow.
    """
    end = db.settle() + 1
    (first_to_stay,) = db.execute(_FIRST_TO_STAY, {"cutoff": cutoff}).fetchone()
    walk = ChainWalk(db)
    lasting_notes = copies.lasting_notes(db)
    carried: list[ChainRow] = []
    last_seq = 0
    count = 0
    is_intact = True
    has_token = False
    for record in placed_records(db, "seq < ?", min(end, first_to_stay or end)):
        # A checkpoint would make an edited record disappear from every later check.
        is_intact = is_intact and walk.problem_with(record) is None
        if not is_intact:
            continue
        walk.advance(record)
        last_seq = record.seq
        row = record.sealed.row
        if lasting := _lasting_form(row, lasting_notes):
            carried.append(lasting)
            continue
        count += 1
        has_token |= row.kind == "token"
        if row.kind not in _BOOKKEEPING:
            walk.state.until = max(walk.state.until, row.at)
    if not count:
        return 0
    with db.writing():
        if has_token:
            mark_tokens_issued(db)
        insert(db, Record("checkpoint", new_id("cpt"), facts=walk.state.as_facts()))
        db.execute("DELETE FROM records WHERE seq <= ?", (last_seq,))
        for row in carried:
            insert_row(db, row)
    return count


def _lasting_form(row: ChainRow, lasting_notes: set[str]) -> ChainRow | None:
    """Return what must be written again at the chain's end, for a record that is still needed."""
    if row.kind in _LASTING:
        return row
    if row.kind == "call" and json.loads(row.facts).get("window_s") is not None:
        return row
    if row.kind in copies.NOTE_KINDS and row.id in lasting_notes:
        facts = json.loads(row.facts) | {"calls": [], "expired": True}
        return row._replace(facts=json.dumps(facts))
    return None
