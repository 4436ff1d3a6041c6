"""Erasing evidence. Records stay, so counts, reasons and the chain do.

An erasure appends an `erased` mark for each call that it covers, or for each record where there is
no call. `sweep` then makes the tables agree with the marks, which is also how a merge carries them.
"""

import json
from itertools import batched
from typing import Any, NamedTuple

from judgefetch._ledger import reading, sql
from judgefetch._ledger.budget import end_call
from judgefetch._ledger.database import Database
from judgefetch._ledger.integrity import IN_USE, UNUSED
from judgefetch._ledger.records import (
    ERASED_HOST,
    Record,
    content_hash,
    insert,
    new_id,
    sealed_host,
    to_bytes,
)
from judgefetch._ledger.sql import IS_ERASED, fact, is_true
from judgefetch_allowlist.reasons import Reason

BATCH = 100
"""Rows to a transaction, so that in PostgreSQL no fetch waits long for one."""

_STEPS = list(Reason)
_PAST_THE_ALLOWLIST = ", ".join(
    f"'{reason}'"
    for reason in _STEPS[_STEPS.index(Reason.PORT_NOT_ALLOWED) : _STEPS.index(Reason.TIMEOUT) + 1]
)

# Only a host that was on the call's allowlist stays. Any other is outside text, and may be the
# very data that someone tried to leak. With `allow_cited` the answer chose its hosts, and the call
# with no harness (`any_url`) outlives the settings that it was opened under.
_HOSTS_TO_SEAL = f"""
    SELECT seq, host FROM records
    WHERE host NOT LIKE '{ERASED_HOST}%' AND {IS_ERASED} AND NOT EXISTS (
        SELECT 1 FROM records AS opened, records AS decision
        WHERE opened.id = records.call AND opened.kind = 'call'
            AND {fact("open_web", "opened.facts")} IS NOT NULL
            AND NOT {is_true("open_web", "opened.facts")}
            AND NOT {is_true("allow_cited", "opened.facts")}
            AND NOT {is_true("any_url", "opened.facts")}
            AND records.kind IN ('attempt', 'outcome', 'citation', 'redirect')
            AND decision.id = records.id
            AND decision.kind =
                CASE records.kind WHEN 'attempt' THEN 'outcome' ELSE records.kind END
            AND (decision.reason IS NULL OR decision.reason IN ({_PAST_THE_ALLOWLIST})))
"""

# A fetch through the sidecar is recorded by the proxy too, under no call. These are its records of
# the URLs that the given calls met, and that no call which stays did.
_PROXY_COPIES = f"""
    WITH urls AS (
        SELECT used.value AS hash, call, {IS_ERASED} AS erased,
            coalesce({fact("attempt")}, records.id) AS attempt
        FROM records, json_each(records.evidence) AS used WHERE used.key IN ('url', 'final_url')
            AND json_extract(facts, '$.model') IS NULL
    ), theirs AS (
        SELECT hash FROM urls WHERE call IN (SELECT value FROM json_each(CAST(? AS TEXT)))
        EXCEPT SELECT hash FROM urls WHERE call IS NOT NULL AND NOT erased
    )
    SELECT DISTINCT id, call FROM records
    WHERE call IS NULL AND coalesce({fact("attempt")}, id)
        IN (SELECT attempt FROM urls WHERE call IS NULL AND hash IN (SELECT hash FROM theirs))
"""

_SHARED_EVIDENCE = f"""
    WITH marks AS (SELECT id FROM records WHERE kind = 'erased' AND {fact("erasure")} = ?),
    covered AS (
        SELECT evidence FROM records WHERE id IN (SELECT id FROM marks)
        UNION ALL SELECT evidence FROM records WHERE call IN (SELECT id FROM marks)
    )
    SELECT count(*) FROM evidence
    WHERE hash IN (SELECT used.value FROM covered, json_each(covered.evidence) AS used)
"""


class Scope(NamedTuple):
    """What to erase, as a query that gives an `id` and its `call`."""

    by: str
    query: str
    values: tuple[object, ...]


class _Covered(NamedTuple):
    id: str
    call: str | None
    was_erased: bool


def of_case(case_id: str) -> Scope:
    query = f"SELECT id, id AS call FROM records WHERE {reading.OPENS_CASE}"
    return Scope("case", query, (case_id, case_id))


def of_subject(subject: str) -> Scope:
    """It matches by hash, so it finds the same calls after the subject has been erased."""
    where = f"kind = 'call' AND {fact('subject', 'evidence')} = ?"
    query = f"SELECT id, id AS call FROM records WHERE {where}"
    return Scope("subject", query, (content_hash(to_bytes(subject)),))


def before(cutoff: float) -> Scope:
    """Whole calls with no activity since the cutoff, and any other record older than it.

    A call whose budget renews is never over, however long it has been idle.
    """
    query = f"""
        WITH old AS (
            SELECT call FROM records WHERE call IS NOT NULL GROUP BY call
            HAVING max(at) FILTER (WHERE kind NOT IN ('end', 'erased')) < ?
                AND count({fact("window_s")}) FILTER (WHERE kind = 'call') = 0
        )
        SELECT call AS id, call FROM old
        UNION SELECT id, records.call FROM records LEFT JOIN old ON old.call = records.call
        WHERE at < ? AND old.call IS NULL AND id != coalesce(records.call, '')
            AND (evidence != '{{}}' OR host IS NOT NULL)
    """
    return Scope("age", query, (cutoff, cutoff))


def erase(db: Database, scope: Scope) -> dict[str, Any] | None:
    """The receipt, or None if nothing is in scope. `Database.scrub` must follow."""
    with db.maintenance():
        db.require_right_to_erase()
        covered = _covered(db, scope.query, scope.values)
        if not covered:
            return None
        erasure = new_id("era")
        new = _mark(db, erasure, covered)
        calls = json.dumps([each.id for each in covered if each.id == each.call])
        copies = _mark(db, erasure, _covered(db, _PROXY_COPIES, (calls,)))
        removed = sweep(db)
        facts = {
            "by": scope.by,
            "calls": sum(each.id == each.call for each in new),
            "other_records": sum(each.id != each.call for each in new) + len(copies),
            "already_erased": len(covered) - len(new),
            "evidence_removed": removed,
            "evidence_shared": db.execute(_SHARED_EVIDENCE, (erasure,)).fetchone()[0],
            "cassettes": _cassettes_holding(db, {each.call for each in covered}),
        }
        with db.writing():
            insert(db, Record("erasure", erasure, facts=facts))
    return {"id": erasure, **facts}


def _covered(db: Database, query: str, values: tuple[object, ...]) -> list[_Covered]:
    was_erased = sql.is_erased("scope.id", "scope.call")
    rows = db.execute(f"SELECT id, call, {was_erased} FROM ({query}) AS scope", values)
    return list(map(_Covered._make, rows))


def _mark(db: Database, erasure: str, covered: list[_Covered]) -> list[_Covered]:
    """Mark as erased, and return, those that were not erased already."""
    new = [each for each in covered if not each.was_erased]
    for batch in batched(new, BATCH):
        with db.writing():
            for id, call, _ in batch:
                # Otherwise the call could go on fetching with no evidence kept.
                if id == call:
                    end_call(db, id)
                mark = Record("erased", id, call, facts={"erasure": erasure})
                insert(db, mark, may_be_erased=False)
    return new


def sweep(db: Database) -> int:
    """Inside `maintenance`, remove the evidence that only erased records use, and count it."""
    # A writer that looked before the marks were committed may still be storing evidence.
    later = _LaterUses(db, db.settle())
    for hosts in batched(db.stream(_HOSTS_TO_SEAL), BATCH):
        with db.writing():
            for seq, host in hosts:
                db.execute("UPDATE records SET host = ? WHERE seq = ?", (sealed_host(host), seq))
    removed = 0
    for batch in batched(db.stream(UNUSED), BATCH):
        later.read_up_to(db.settle())  # So that little is left to read while writers wait.
        with db.writing(alone=True):
            later.read_up_to(db.last_seq())
            if unused := [digest for (digest,) in batch if digest not in later.hashes]:
                marks = ", ".join("?" * len(unused))
                db.execute(f"DELETE FROM evidence WHERE hash IN ({marks})", unused)
        removed += len(unused)
    return removed


class _LaterUses:
    """Evidence is stored once, so another case may begin to use it while a sweep is under way."""

    def __init__(self, db: Database, after: int) -> None:
        self._db, self._after = db, after
        self.hashes: set[str] = set()

    def read_up_to(self, seq: int) -> None:
        rows = self._db.execute(f"{IN_USE} AND seq > ? AND seq <= ?", (self._after, seq))
        self.hashes.update(digest for (digest,) in rows)
        self._after = seq


def _cassettes_holding(db: Database, calls: set[str | None]) -> list[dict[str, str]]:
    exports = reading.select(db, "call IS NULL AND kind = 'export'")
    holding = (each.facts for each in exports if calls.intersection(each.facts["calls"]))
    named = dict.fromkeys((facts["path"], facts["hash"]) for facts in holding)
    return [{"path": path, "hash": digest} for path, digest in named]
