"""Reading records back."""

import json
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from typing import Any

from judgefetch._ledger import sql
from judgefetch._ledger.backend import Database, LedgerError
from judgefetch._ledger.chain import ERASED_HOST, Columns
from judgefetch._ledger.evidence import unpack
from judgefetch._ledger.sql import COLUMNS, fact
from judgefetch_allowlist.reasons import outcome_of

UNFINISHED = "unfinished"
"""The outcome and reason of an attempt that is under way, or whose process died."""
OPENS_CASE = f"kind = 'call' AND {sql.CASE_PREFIX} = substr(?, 1, 200) AND {fact('case_id')} = ?"
"""A condition that takes the case id twice."""
_OF_CASE = f"call IN (SELECT id FROM records WHERE {OPENS_CASE})"


class Stored(Columns[dict[str, Any], dict[str, str]]):
    """A record that was read back, with its JSON parsed."""

    __slots__ = ()


def select(
    db: Database, where: str, *values: object, order: str = "seq", limit: int | None = None
) -> Iterator[Stored]:
    """Read records in the order of writing. `where` is our SQL; outside text goes in `values`."""
    query = f"SELECT {COLUMNS} FROM records WHERE {where} ORDER BY {order}"
    if limit is not None:
        query += f" LIMIT {limit:d}"
    return map(_stored, db.execute(query, values))


def scan(db: Database, where: str, order: str = "seq") -> Iterator[Stored]:
    """Stream what `select` would read, for more records than memory holds."""
    return map(_stored, db.stream(f"SELECT {COLUMNS} FROM records WHERE {where} ORDER BY {order}"))


def _stored(row: Sequence[Any]) -> Stored:
    id, kind, call, at, host, reason, facts, hashes, machine = row
    return Stored(id, kind, call, at, host, reason, json.loads(facts), json.loads(hashes), machine)


def find(db: Database, id: str | None, kind: str) -> Stored | None:
    """Find a record. Inside a write transaction, this also locks its id against other writers."""
    if id is None:
        return None
    db.lock(id)
    found = db.execute(f"SELECT {COLUMNS} FROM records WHERE id = ? AND kind = ?", (id, kind))
    return next(map(_stored, found.fetchall()), None)


def all_calls(db: Database) -> Iterator[Stored]:
    """Read the record that opened each call, oldest first."""
    return scan(db, "kind = 'call'", order="at, seq")


def records_of_call(db: Database, call: str) -> list[Stored]:
    return list(select(db, "call = ?", call))


def records_about(db: Database, id: str) -> list[Stored]:
    """List the records of a call, an attempt or a case, or else those that mention the id."""
    if find(db, id, "call"):
        return records_of_call(db, id)
    own_records = list(select(db, "id = ?", id))
    if own_records:
        first, *later = own_records
        return [first, *notes(db, first), *later]
    if case := list(select(db, _OF_CASE, id, id)):
        return case
    # A head, a provider's request id, or the hash of a policy or a cassette.
    mentions = "? IN (SELECT value FROM json_each(records.{}))"
    where = f"link = ? OR {mentions.format('facts')} OR {mentions.format('evidence')}"
    return list(select(db, where, id, id, id))


def notes(db: Database, attempt: Stored) -> list[Stored]:
    """List the further URLs that an attempt met: its redirects and edits."""
    # They lie between it and its outcome. The range matters for the proxy, which has no calls.
    of_call, call = sql.of_call(attempt.call)
    began = "(SELECT seq FROM records WHERE id = ? AND kind = 'attempt')"
    ended = "(SELECT seq FROM records WHERE id = ? AND kind = 'outcome')"
    where = (
        f"{of_call} AND kind IN ('redirect', 'edit') AND seq > {began}"
        f" AND seq < coalesce({ended}, {2**62}) AND {fact('attempt')} = ?"
    )
    return list(select(db, where, *call, attempt.id, attempt.id, attempt.id))


def content(db: Database, digest: str | None) -> bytes | None:
    """Read evidence by its hash. Return None if there never was any, or it has been erased."""
    row = db.execute("SELECT content, size FROM evidence WHERE hash = ?", (digest,)).fetchone()
    return _unpacked(*row) if row else None


def evidence(db: Database, record: Stored, role: str) -> bytes | None:
    """Read a record's evidence. An erased one has none, even where another case keeps the same."""
    if role not in record.evidence:
        return None
    is_erased = sql.is_erased(":id", ":call")
    query = f"SELECT content, size FROM evidence WHERE hash = :hash AND NOT {is_erased}"
    values = {"hash": record.evidence[role], "id": record.id, "call": record.call}
    row = db.execute(query, values).fetchone()
    return _unpacked(*row) if row else None


def _unpacked(stored: object, size: object) -> bytes:
    found = unpack(stored, size)
    if found is None:
        raise LedgerError("a piece of evidence is damaged")
    return found


def has_erasure(db: Database, call: str) -> bool:
    """Say whether the call, or any part of it, has been erased or removed."""
    if any(select(db, "call = ? AND kind = 'erased'", call)):
        return True
    return bool(db.execute(f"SELECT {sql.is_removed('?')}", (call,)).fetchone()[0])


def text(db: Database, record: Stored | None, role: str) -> str | None:
    """Read evidence that was stored from a string."""
    if record is None:
        return None
    found = evidence(db, record, role)
    if found is None:
        return None
    return found.decode("utf-8", "surrogatepass")


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def shown_host(host: str | None) -> str | None:
    if host and host.startswith(ERASED_HOST):
        return "(erased)"
    return host


def filtered_log(
    db: Database, case_id: str | None, host: str | None, reason: str | None, last: int | None
) -> Iterator[dict[str, Any]]:
    """List the `last` `log_entries` of one case, host and reason. None matches any."""
    outcome = "SELECT 1 FROM records AS done WHERE done.id = records.id AND done.kind = 'outcome'"
    where = "TRUE"
    values: list[object] = []
    if case_id is not None:
        where += f" AND {_OF_CASE}"
        values += [case_id, case_id]
    if host is not None:
        where += " AND host = ?"
        values.append(host)
    if reason == UNFINISHED:
        where += f" AND NOT EXISTS ({outcome})"
    elif reason is not None:
        where += f" AND EXISTS ({outcome} AND done.reason = ?)"
        values.append(reason)
    if last is not None:
        where += f" ORDER BY at DESC, seq DESC LIMIT {last:d}"
    return _log(db, where, values)


def log_entries(db: Database) -> Iterator[dict[str, Any]]:
    """List attempts as logs may show them: no query, and only the host if there was no page."""
    return _log(db, "TRUE", ())


def _log(db: Database, choice: str, values: Sequence[object]) -> Iterator[dict[str, Any]]:
    # By time, since a merged ledger holds one worker's records after another's.
    query = f"""
        SELECT tried.id, tried.at, tried.call, tried.host, tried.machine, tried.facts,
            opened.facts, done.facts, dialled.facts, done.reason, url.content, url.size
        FROM (SELECT seq, {COLUMNS} FROM records WHERE kind = 'attempt' AND {choice}) AS tried
        LEFT JOIN records AS opened ON opened.id = tried.call AND opened.kind = 'call'
        LEFT JOIN records AS done ON done.id = tried.id AND done.kind = 'outcome'
        LEFT JOIN records AS dialled ON dialled.id = tried.id AND dialled.kind = 'dialled'
        LEFT JOIN evidence AS url ON url.hash = {fact("final_url", "done.evidence")}
            AND done.reason IS NULL AND NOT {sql.is_erased("done.id", "done.call")}
        ORDER BY tried.at, tried.seq
    """
    return map(_log_entry, db.stream(query, values))


def _log_entry(row: Sequence[Any]) -> dict[str, Any]:
    id, at, call, host, machine, tried, opened, done, dialled, reason, stored_url, size = row
    asked = json.loads(tried)
    # An open tunnel has no outcome yet, and has an address.
    facts = json.loads(done or dialled or "{}")
    url = stored_url and _unpacked(stored_url, size).decode("utf-8", "surrogatepass")
    return {
        "id": id,
        "time": timestamp(at),
        "call_id": call,
        "case_id": json.loads(opened or "{}").get("case_id"),
        "host": shown_host(host),
        "url": url and url.partition("?")[0],
        "outcome": outcome_of(reason) if done else UNFINISHED,
        "reason": reason if done else UNFINISHED,
        "address": facts.get("address"),
        "status": facts.get("status"),
        "bytes": facts.get("bytes"),
        "ms": facts.get("ms"),
        "flags": facts.get("flags", []),
        "replayed": bool(asked.get("replayed")),
        "machine": machine,
        **{name: asked[name] for name in ("observed", "would_refuse") if name in asked},
    }
