"""Erasing a case, a subject or everything old, and saying what is left.

An erasure appends an `erased` mark for each call that it covers, or for each record where there is
no call, and a sweep then makes the tables agree with the marks. Its `erasure` record comes next,
and a `closed` record once nothing is left for a second run to do. Nothing remains by which a second
run could find the subject, so one that finds nothing goes on with all that earlier ones left.
"""

import json
import re
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path
from typing import NamedTuple

from judgefetch._base.ledger_location import local_path
from judgefetch._ledger import copies, reading, retention, run_index, sql
from judgefetch._ledger.backend import Database, Remainder
from judgefetch._ledger.budget import end_call
from judgefetch._ledger.database import opened
from judgefetch._ledger.integrity import CUT_SHORT
from judgefetch._ledger.records import Record, content_hash, insert, new_id, to_bytes
from judgefetch._ledger.sql import IS_ERASED, fact
from judgefetch._ledger.sweeping import BATCH, IS_UNSWEPT, sweep
from judgefetch_allowlist.reasons import InputError

_GIVEN_QUERY = "SELECT value FROM json_each(CAST(? AS TEXT))"
_GIVEN = f"({_GIVEN_QUERY})"
"""The items of a list that is given as JSON."""

# A fetch through the sidecar is recorded by the proxy too, under no call. These are its records of
# the URLs that the given calls met, and that no call which stays did.
_PROXY_COPIES = f"""
    WITH urls AS (
        SELECT used.value AS hash, call, {IS_ERASED} AS erased,
            coalesce({fact("attempt")}, records.id) AS attempt
        FROM records, json_each(records.evidence) AS used
        WHERE used.key IN ('url', 'final_url') AND used.value != '' AND {fact("model")} IS NULL
    ), theirs AS (
        SELECT hash FROM urls WHERE call IN {_GIVEN}
        EXCEPT SELECT hash FROM urls WHERE call IS NOT NULL AND NOT erased
    )
    SELECT DISTINCT id, call FROM records
    WHERE call IS NULL AND coalesce({fact("attempt")}, id)
        IN (SELECT attempt FROM urls WHERE call IS NULL AND hash IN (SELECT hash FROM theirs))
"""

# A call that was opened with another's token, as in the sandbox, is part of that one.
_JOINED_CALLS = f"""
    WITH joined AS (
        SELECT call AS inner_call, {fact("sidecar_call")} AS outer_call FROM records
        WHERE kind IN ('call', 'attempt') AND facts LIKE '%"sidecar_call"%'
    ), outer_calls AS (
        SELECT outer_call FROM joined WHERE inner_call IN {_GIVEN} UNION {_GIVEN_QUERY}
    ), related AS (
        SELECT outer_call AS id FROM outer_calls
        UNION SELECT inner_call FROM joined WHERE outer_call IN (SELECT * FROM outer_calls)
    )
    SELECT id, call FROM records WHERE kind = 'call' AND id IN (SELECT id FROM related)
"""

_RELEASED = f"""
    CREATE TEMP TABLE released AS
    WITH covered AS (
        SELECT evidence FROM records WHERE id IN {_GIVEN}
        UNION ALL SELECT evidence FROM records WHERE call IN {_GIVEN}
    )
    SELECT DISTINCT used.value AS hash FROM covered, json_each(covered.evidence) AS used
"""

_WITHOUT_SUBJECT = f"""
    SELECT count(*) FILTER (WHERE kind = 'call'), count(*) FILTER (WHERE kind = 'attempt'),
        count(*) FILTER (WHERE kind = 'model')
    FROM records WHERE NOT {IS_ERASED} AND (
        kind = 'call' AND {fact("subject", "evidence")} IS NULL
        OR call IS NULL AND kind IN ('attempt', 'model'))
"""

# The receipts of version 2 hold the paths of cassettes.
_OLD_RECEIPTS = f"""
    SELECT id, call FROM records
    WHERE call IS NULL AND kind = 'erasure' AND {fact("cassettes")} != '[]'
"""


class Scope(NamedTuple):
    """What to erase, as a query that gives an `id` and its `call`."""

    by: str
    query: str
    values: tuple[object, ...]
    cutoff: float | None = None
    outer_calls: tuple[str, ...] = ()
    """Calls of another ledger. Those that joined one of them are in scope too."""


@dataclass
class Receipt:
    """It holds nothing of what was asked for."""

    id: str | None
    by: str
    counts: dict[str, int]
    remaining: list[Remainder] = field(default_factory=list)
    cassettes: list[dict[str, str]] = field(default_factory=list)
    failure: str | None = None
    """Why erased bytes may still be in the database's own files."""
    is_continued: bool = False
    """Nothing matched, and this went on with an earlier erasure."""

    @property
    def is_finished(self) -> bool:
        return not (self.failure or self.remaining)

    def add(self, other: "Receipt") -> None:
        """Take in the receipt of the same erasure in another ledger."""
        self.id = self.id or other.id
        for name, count in other.counts.items():
            self.counts[name] = self.counts.get(name, 0) + count
        self.remaining += other.remaining
        self.cassettes += other.cassettes
        self.failure = self.failure or other.failure
        self.is_continued &= other.is_continued


class _Covered(NamedTuple):
    id: str
    call: str | None
    was_erased: bool

    @property
    def is_call(self) -> bool:
        return self.id == self.call


def of_case(case_id: str) -> Scope:
    spellings = _spellings(case_id)
    select = f"SELECT id, id AS call FROM records WHERE {reading.OPENS_CASE}"
    values = []
    for spelling in spellings:
        values += [spelling, spelling]
    return Scope("case", " UNION ".join([select] * len(spellings)), tuple(values))


def of_subject(subject: str) -> Scope:
    hashes = [content_hash(to_bytes(spelling)) for spelling in _spellings(subject)]
    where = f"kind = 'call' AND {fact('subject', 'evidence')} IN {_GIVEN}"
    query = f"SELECT id, id AS call FROM records WHERE {where}"
    return Scope("subject", query, (json.dumps(hashes),))


def before(cutoff: float) -> Scope:
    """Cover whole calls with no activity since the cutoff, and any other record older than it.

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
    return Scope("age", query, (cutoff, cutoff), cutoff)


def _spellings(id: str) -> list[str]:
    """List an id's spellings: a column of numbers with a gap is often saved as 4711.0."""
    number = re.fullmatch(r"(-?(?:0|[1-9][0-9]*))(?:\.0)?", id)
    if number is None:
        return [id]
    return [number[1], f"{number[1]}.0"]


def erase(db: Database, scope: Scope) -> Receipt | None:
    """Erase what is in scope. Return None if no call has that case or subject."""
    sandbox_ledgers = _sandbox_ledgers(db)
    if not sandbox_ledgers:
        return _erase_in(db, scope)
    # They come first, since only this ledger can tell whose their calls are.
    calls = tuple(each.id for each in _covered(db, scope.query, *scope.values))
    inner = [_erase_in_file(path, scope._replace(outer_calls=calls)) for path in sandbox_ledgers]
    receipts = list(filter(None, [_erase_in(db, scope), *inner]))
    if not receipts:
        return None
    receipt, *others = receipts
    for other in others:
        receipt.add(other)
    return receipt


def _sandbox_ledgers(db: Database) -> list[Path]:
    """Find the second ledger that the sandbox of version 2 kept in its working folder."""
    beside = local_path(db.location)
    name = f"{beside.stem}-sandbox.db"
    paths = {beside.with_name(name).absolute(), Path.cwd() / name}
    return sorted(path for path in paths if path.is_file())


def _erase_in_file(path: Path, scope: Scope) -> Receipt | None:
    try:
        with opened(path) as db:
            return _erase_in(db, scope)
    except InputError:
        unread = Remainder("ledger", str(path), "it could not be erased; delete it")
        return Receipt(None, scope.by, {"calls": 0}, [unread])


def _erase_in(db: Database, scope: Scope) -> Receipt | None:
    with db.maintenance():
        db.prepare_to_erase()
        receipt = _erase_from_tables(db, scope)
    if receipt is None or receipt.id is None:
        return receipt
    receipt.remaining += run_index.purge_all(db)
    scrubbed = db.scrub()
    receipt.failure = scrubbed.failure
    if receipt.is_finished:
        with db.writing():
            insert(db, Record("closed", receipt.id))
    receipt.remaining += scrubbed.remaining
    return receipt


def _erase_from_tables(db: Database, scope: Scope) -> Receipt | None:
    covered = _covered(db, scope.query, *scope.values)
    is_by_age = scope.cutoff is not None
    if not is_by_age:
        named = json.dumps([*scope.outer_calls, *(each.id for each in covered)])
        covered = _covered(db, _JOINED_CALLS, named, named)
    is_continued = not covered and (_is_open(db, scope.by) or _has_left_copies(db))
    if not (covered or is_continued or is_by_age):
        return None
    calls = {each.id for each in covered if each.is_call}
    calls |= _calls_of_earlier_runs(db, is_continued)
    found = copies.of_calls(db, calls)
    new = [each for each in covered if not each.was_erased]
    ids = json.dumps([each.id for each in new])
    db.execute("DROP TABLE IF EXISTS released")
    db.execute(_RELEASED, (ids, ids))

    erasure = new_id("era")
    records_removed = 0
    proxy_copies = []
    if scope.cutoff is None:
        _mark(db, erasure, new)
        proxy_copies = _covered(db, _PROXY_COPIES, json.dumps(sorted(calls)))
        proxy_copies = _mark(db, erasure, proxy_copies)
    else:
        records_removed = retention.remove_before(db, scope.cutoff)
        if not (new or records_removed or is_continued or _has_unswept(db)):
            return Receipt(None, scope.by, {"calls": 0}, found.remaining, found.cassettes)
        _mark(db, erasure, _covered(db, scope.query, *scope.values))
    stale = f"SELECT id, call FROM records WHERE id IN {_GIVEN} UNION {_OLD_RECEIPTS}"
    _mark(db, erasure, _covered(db, stale, json.dumps(found.stale_notes)))

    counts = {
        "calls": sum(each.is_call for each in new),
        "other_records": sum(not each.is_call for each in new) + len(proxy_copies),
        "already_erased": len(covered) - len(new),
        "records_removed": records_removed,
        "evidence_removed": sweep(db),
        "evidence_shared": _count_shared(db),
    }
    if not is_by_age:
        counts |= _count_without_subject(db)
    with db.writing():
        insert(db, Record("erasure", erasure, facts={"by": scope.by, **counts}))
    return Receipt(
        erasure, scope.by, counts, found.remaining, found.cassettes, is_continued=is_continued
    )


def _covered(db: Database, query: str, *values: object) -> list[_Covered]:
    was_erased = sql.is_erased("scope.id", "scope.call")
    rows = db.execute(f"SELECT id, call, {was_erased} FROM ({query}) AS scope", values)
    return list(map(_Covered._make, rows))


def _is_open(db: Database, by: str) -> bool:
    """Say whether the last erasure was interrupted, or was of this sort and left something."""
    if db.execute(f"{CUT_SHORT} LIMIT 1").fetchone():
        return True
    erasures = reading.select(db, "call IS NULL AND kind = 'erasure'", order="seq DESC", limit=1)
    last = next(erasures, None)
    # Versions 1 and 2 removed no records, and closed no erasures.
    if last is None or "records_removed" not in last.facts:
        return False
    return last.facts["by"] == by and reading.find(db, last.id, "closed") is None


def _has_left_copies(db: Database) -> bool:
    """Say whether any erasure has left a copy, or its note. Later ones may have been closed."""
    left = copies.of_calls(db, _calls_of_earlier_runs(db, is_continued=True))
    return bool(left.remaining or left.stale_notes)


def _calls_of_earlier_runs(db: Database, is_continued: bool) -> set[str]:
    """Find the erased calls whose copies this receipt must name too.

    A run that matched nothing cannot tell which erasure it repeats, so it answers for them all.
    """
    query = CUT_SHORT
    if is_continued:
        query = "SELECT id, call FROM records WHERE kind = 'erased'"
    return {id for id, call in db.execute(query) if id == call}


def _has_unswept(db: Database) -> bool:
    """Say whether an erasure by an earlier release has left case ids and hashes behind."""
    return db.execute(f"SELECT 1 FROM records WHERE {IS_UNSWEPT} LIMIT 1").fetchone() is not None


def _mark(db: Database, erasure: str, covered: list[_Covered]) -> list[_Covered]:
    """Mark as erased, and return, those that were not erased already."""
    new = [each for each in covered if not each.was_erased]
    for batch in batched(new, BATCH):
        with db.writing():
            for each in batch:
                # Otherwise the call could go on fetching with no evidence kept.
                if each.is_call:
                    end_call(db, each.id)
                mark = Record("erased", each.id, each.call, facts={"erasure": erasure})
                insert(db, mark, may_be_erased=False)
    return new


def _count_shared(db: Database) -> int:
    """Count the evidence of the erased records that stays, since other records use it."""
    query = "SELECT count(*) FROM released JOIN evidence ON evidence.hash = released.hash"
    (count,) = db.execute(query).fetchone()
    db.execute("DELETE FROM released")
    return int(count)


def _count_without_subject(db: Database) -> dict[str, int]:
    """Count what may be about the same person, and that no subject can find."""
    calls, attempts, turns = db.execute(_WITHOUT_SUBJECT).fetchone()
    return {
        "calls_without_subject": calls,
        "attempts_without_subject": attempts,
        "model_turns_without_subject": turns,
    }
