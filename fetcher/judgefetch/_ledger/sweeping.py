"""Making the tables agree with the `erased` marks, whether an erasure or a merge wrote them."""

from collections.abc import Sequence
from itertools import batched

from judgefetch._ledger.backend import Database
from judgefetch._ledger.checkpoint import last_checkpoint
from judgefetch._ledger.integrity import IN_USE, UNUSED, Placed, placed_records
from judgefetch._ledger.records import Record, insert, new_id
from judgefetch._ledger.sql import IS_ERASED, fact, is_true
from judgefetch_allowlist.reasons import Reason

BATCH = 100
"""Rows to a transaction, so that in PostgreSQL no fetch waits long for one."""

IS_UNSWEPT = f"seal IS NULL AND {IS_ERASED} AND kind NOT IN ('end', 'erased', 'closed')"

_STEPS = list(Reason)
_PAST_THE_ALLOWLIST = ", ".join(
    f"'{reason}'"
    for reason in _STEPS[_STEPS.index(Reason.PORT_NOT_ALLOWED) : _STEPS.index(Reason.TIMEOUT) + 1]
)

# Only a host that was on the call's allowlist stays. Any other is outside text, and may be the
# very data that someone tried to leak. With `allow_cited` the answer chose its hosts, and the call
# with no harness (`any_url`) outlives the settings that it was opened under. A sandboxed command
# can say what it likes of its own calls.
_KEEPS_HOST = f"""
    EXISTS (
        SELECT 1 FROM records AS opened, records AS decision
        WHERE opened.id = records.call AND opened.kind = 'call'
            AND {fact("open_web", "opened.facts")} IS NOT NULL
            AND NOT {is_true("open_web", "opened.facts")}
            AND NOT {is_true("allow_cited", "opened.facts")}
            AND NOT {is_true("any_url", "opened.facts")}
            AND NOT {is_true("sandboxed", "opened.facts")}
            AND records.kind IN ('attempt', 'outcome', 'citation', 'redirect')
            AND decision.id = records.id
            AND decision.kind =
                CASE records.kind WHEN 'attempt' THEN 'outcome' ELSE records.kind END
            AND (decision.reason IS NULL OR decision.reason IN ({_PAST_THE_ALLOWLIST})))
"""
_REDACT = (
    "UPDATE records SET id = ?, host = ?, facts = ?, evidence = ?, salt = ?, seal = ? WHERE seq = ?"
)


def sweep(db: Database) -> int:
    """Remove the private part of erased records, and the evidence that only they use.

    Call it inside `maintenance`. It returns how many pieces of evidence it removed.
    """
    # A writer that looked before the marks were committed may still be storing evidence.
    later = _LaterUses(db, db.settle())
    for records in batched(placed_records(db, IS_UNSWEPT), BATCH):
        with db.writing():
            _redact(db, records)
    removed = 0
    for batch in batched(db.stream(UNUSED), BATCH):
        later.read_up_to(db.settle())  # So that little is left to read while writers wait.
        with db.writing(alone=True):
            later.read_up_to(db.last_seq())
            unused = [digest for (digest,) in batch if digest not in later.hashes]
            if unused:
                db.execute(f"DELETE FROM evidence WHERE hash IN ({_places(unused)})", unused)
        removed += len(unused)
    return removed


def _redact(db: Database, records: Sequence[Placed]) -> None:
    numbers = [record.seq for record in records]
    query = f"SELECT seq FROM records WHERE seq IN ({_places(numbers)}) AND {_KEEPS_HOST}"
    keeping_host = {seq for (seq,) in db.execute(query, numbers)}
    restated_id = new_id("rst")
    restated_links = []
    for record in records:
        left = record.sealed.erased(keeps_host=record.seq in keeping_host, restated_by=restated_id)
        if left.salt is None:
            previous = _previous_link(db, record)
            # Nothing vouches for a record that had been edited, so a check still finds it.
            if record.sealed.link(previous) == record.link:
                restated_links.append([record.link, left.link(previous)])
        row = left.row
        db.execute(
            _REDACT, (row.id, row.host, row.facts, row.evidence, left.salt, left.seal, record.seq)
        )
    if restated_links:
        insert(db, Record("restated", restated_id, facts={"links": restated_links}))


def _previous_link(db: Database, record: Placed) -> str:
    query = f"SELECT link FROM records WHERE ({db.PLACE}) = (?, ?)"
    found = db.execute(query, (record.chain, record.place - 1)).fetchone()
    if found is None:
        return last_checkpoint(db).tip(record.chain).link
    return str(found[0])


def _places(values: Sequence[object]) -> str:
    return ", ".join("?" * len(values))


class _LaterUses:
    """Evidence is stored once, so another case may begin to use it while a sweep is under way."""

    def __init__(self, db: Database, after: int) -> None:
        self._db = db
        self._after = after
        self.hashes: set[str] = set()

    def read_up_to(self, seq: int) -> None:
        rows = self._db.execute(f"{IN_USE} AND seq > ? AND seq <= ?", (self._after, seq))
        self.hashes.update(digest for (digest,) in rows)
        self._after = seq
