"""Erasing evidence. Records stay, so counts, reasons and the chain do.

An erasure appends an `erased` mark for each call that it covers, or for each record where there is
no call. `sweep` then makes the file agree with the marks, which is also how a merge carries them.
"""

import json
import sqlite3
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from judgefetch._ledger import reading
from judgefetch._ledger.budget import end_call
from judgefetch._ledger.database import Database, write_transaction
from judgefetch._ledger.integrity import IN_USE
from judgefetch._ledger.records import (
    ERASED_HOST,
    IS_ERASED,
    Record,
    content_hash,
    insert,
    is_erased,
    new_id,
    sealed_host,
    to_bytes,
)
from judgefetch_allowlist.reasons import Reason

_STEPS = list(Reason)
_PAST_THE_ALLOWLIST = {
    None,
    *_STEPS[_STEPS.index(Reason.PORT_NOT_ALLOWED) : _STEPS.index(Reason.TIMEOUT) + 1],
}

# A fetch through the sidecar is recorded by the proxy too, under no call. These are its records of
# the URLs that the given calls met, and that no call which stays did.
_PROXY_COPIES = f"""
    WITH urls AS (
        SELECT used.value AS hash, call, {IS_ERASED} AS erased,
            coalesce(json_extract(facts, '$.attempt'), records.id) AS attempt
        FROM records, json_each(records.evidence) AS used WHERE used.key IN ('url', 'final_url')
            AND json_extract(facts, '$.model') IS NULL
    ), theirs AS (
        SELECT hash FROM urls WHERE call IS NOT NULL GROUP BY hash
        HAVING min(erased) AND max(call IN (SELECT value FROM json_each(?)))
    )
    SELECT DISTINCT id, call FROM records
    WHERE call IS NULL AND coalesce(json_extract(facts, '$.attempt'), id)
        IN (SELECT attempt FROM urls WHERE call IS NULL AND hash IN theirs)
"""
type _Covered = list[tuple[str, str | None]]


class Scope(NamedTuple):
    """What to erase, as a query that gives an id and its call."""

    by: str
    query: str
    values: tuple[object, ...]


def of_case(case_id: str) -> Scope:
    return Scope("case", f"SELECT id, id FROM ({reading.CALLS_OF_CASE})", (case_id,))


def of_subject(subject: str) -> Scope:
    """It matches by hash, so it finds the same calls after the subject has been erased."""
    query = (
        "SELECT id, id FROM records WHERE kind = 'call' AND json_extract(evidence, '$.subject') = ?"
    )
    return Scope("subject", query, (content_hash(to_bytes(subject)),))


def before(cutoff: float) -> Scope:
    """Whole calls with no activity since the cutoff, and any other record older than it.

    A call whose budget renews is never over, however long it has been idle.
    """
    query = """
        WITH old AS (
            SELECT call FROM records WHERE call IS NOT NULL GROUP BY call
            HAVING max(at) FILTER (WHERE kind NOT IN ('end', 'erased')) < ?
                AND count(json_extract(facts, '$.window_s')) = 0
        )
        SELECT call, call FROM old
        UNION SELECT id, call FROM records
        WHERE at < ? AND id IS NOT call AND (call IS NULL OR call NOT IN old)
            AND (evidence != '{}' OR host IS NOT NULL)
    """
    return Scope("age", query, (cutoff, cutoff))


@contextmanager
def erasing_transaction(db: Database) -> Iterator[None]:
    """A write transaction in which deleted rows are overwritten with zeros."""
    db.execute("PRAGMA secure_delete = ON")
    with write_transaction(db):
        yield


def erase(db: Database, scope: Scope) -> dict[str, Any] | None:
    """The receipt, or None if nothing is in scope. `scrub` must follow."""
    with erasing_transaction(db):
        covered = db.execute(scope.query, scope.values).fetchall()
        if not covered:
            return None
        erasure = new_id("era")
        new = _mark(db, erasure, covered)
        calls = json.dumps([call for id, call in covered if id == call])
        copies = _mark(db, erasure, db.execute(_PROXY_COPIES, (calls,)).fetchall())
        removed = sweep(db)
        facts = {
            "by": scope.by,
            "calls": sum(id == call for id, call in new),
            "other_records": sum(id != call for id, call in new) + len(copies),
            "already_erased": len(covered) - len(new),
            "evidence_removed": removed,
            "evidence_shared": _count_shared_evidence(db, erasure),
            "cassettes": _cassettes_holding(db, {call for _, call in covered}),
        }
        insert(db, Record("erasure", erasure, facts=facts))
    return {"id": erasure, **facts}


def _mark(db: Database, erasure: str, covered: _Covered) -> _Covered:
    """Mark as erased, and return, those that were not erased already."""
    new = [(id, call) for id, call in covered if not is_erased(db, id, call)]
    for id, call in new:
        # Otherwise the call could go on fetching with no evidence kept.
        if id == call:
            end_call(db, id)
        insert(db, Record("erased", id, call, facts={"erasure": erasure}))
    return new


def sweep(db: Database) -> int:
    """In a write transaction, remove the evidence that only erased records use, and count it."""
    hosted = f"SELECT seq FROM records WHERE host NOT LIKE '{ERASED_HOST}%' AND {IS_ERASED}"
    for (seq,) in db.execute(hosted).fetchall():
        (record,) = reading.select(db, "seq = ?", seq)
        if record.host and not _was_allowlisted(db, record):
            db.execute("UPDATE records SET host = ? WHERE seq = ?", (sealed_host(record.host), seq))
    return db.execute(f"DELETE FROM evidence WHERE hash NOT IN ({IN_USE})").rowcount


def scrub(db: Database) -> str | None:
    """Leave no deleted byte in the file or its log. If that fails, return the cause."""
    try:
        # Deleting zeroes a row, but not the stale copies that earlier page splits left.
        db.execute("VACUUM")
        busy = db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    except sqlite3.OperationalError as error:
        return str(error)
    return "another process is in the middle of reading the ledger" if busy else None


def _was_allowlisted(db: Database, record: reading.Stored) -> bool:
    """Any other host is outside text, and may be the very data that someone tried to leak."""
    call = reading.find(db, record.call, "call")
    # The call with no harness outlives the settings that it was opened under.
    if call is None or call.facts.get("open_web") is not False or call.facts.get("any_url"):
        return False
    if call.facts.get("allow_cited"):  # The answer chose its hosts.
        return False
    decision = reading.find(db, record.id, "outcome") if record.kind == "attempt" else record
    if decision is None or decision.kind not in ("outcome", "citation", "redirect"):
        return False
    return decision.reason in _PAST_THE_ALLOWLIST


def _count_shared_evidence(db: Database, erasure: str) -> int:
    query = """
        WITH marks AS (
            SELECT id FROM records WHERE kind = 'erased' AND json_extract(facts, '$.erasure') = ?
        )
        SELECT count(*) FROM evidence WHERE hash IN (
            SELECT used.value FROM records, json_each(records.evidence) AS used
            WHERE records.id IN marks OR records.call IN marks
        )
    """
    return int(db.execute(query, (erasure,)).fetchone()[0])


def _cassettes_holding(db: Database, calls: set[str]) -> list[dict[str, str]]:
    exports = reading.select(db, "call IS NULL AND kind = 'export'")
    holding = (each.facts for each in exports if calls.intersection(each.facts["calls"]))
    named = dict.fromkeys((facts["path"], facts["hash"]) for facts in holding)
    return [{"path": path, "hash": digest} for path, digest in named]
