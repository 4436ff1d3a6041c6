"""Reading records back."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Any, NamedTuple

from judgefetch._ledger.database import Database
from judgefetch._ledger.records import COLUMNS, ERASED_HOST, is_erased
from judgefetch_allowlist.reasons import outcome_of

UNFINISHED = "unfinished"
"""The outcome and reason of an attempt that is under way, or whose process died."""
CALLS_OF_CASE = (
    "SELECT id FROM records WHERE kind = 'call' AND json_extract(facts, '$.case_id') = ?"
)


class Stored(NamedTuple):
    id: str
    kind: str
    call: str | None
    at: float
    host: str | None
    reason: str | None
    facts: dict[str, Any]
    evidence: dict[str, str]
    """Content hashes, by role."""


def select(
    db: Database, where: str, *values: object, order: str = "seq", limit: int | None = None
) -> Iterator[Stored]:
    """Records in the order of writing. `where` is our own SQL; outside text goes in `values`."""
    query = f"SELECT {COLUMNS} FROM records WHERE {where} ORDER BY {order}"
    if limit is not None:
        query += f" LIMIT {limit:d}"
    for id, kind, call, at, host, reason, facts, evidence in db.execute(query, values):
        yield Stored(id, kind, call, at, host, reason, json.loads(facts), json.loads(evidence))


def find(db: Database, id: str | None, kind: str) -> Stored | None:
    found = list(select(db, "id = ? AND kind = ?", id, kind))
    return found[0] if found else None


def all_calls(db: Database) -> Iterator[Stored]:
    """The record that opened each call, oldest first."""
    return select(db, "kind = 'call'", order="at, seq")


def records_of_call(db: Database, call: str) -> list[Stored]:
    return list(select(db, "call = ?", call))


def records_about(db: Database, id: str) -> list[Stored]:
    """The records of a call, an attempt or a case, or else those that mention the id."""
    if find(db, id, "call"):
        return records_of_call(db, id)
    if own := list(select(db, "id = ?", id)):
        return own[:1] + notes(db, own[0]) + own[1:]
    if case := list(select(db, f"call IN ({CALLS_OF_CASE})", id)):
        return case
    # A head, a provider's request id, or the hash of a policy, a cassette or erased evidence.
    mentions = "? IN (SELECT value FROM json_each(records.{}))"
    where = f"link = ? OR {mentions.format('facts')} OR {mentions.format('evidence')}"
    return list(select(db, where, id, id, id))


def notes(db: Database, attempt: Stored) -> list[Stored]:
    """The further URLs that an attempt met: its redirects and edits."""
    # They lie between it and its outcome. `+` keeps SQLite to that range: the proxy has no calls.
    where = (
        "seq > (SELECT seq FROM records WHERE id = ? AND kind = 'attempt') AND seq <"
        " coalesce((SELECT seq FROM records WHERE id = ? AND kind = 'outcome'), 1 << 62)"
        " AND +call IS ? AND json_extract(facts, '$.attempt') = ?"
    )
    return list(select(db, where, attempt.id, attempt.id, attempt.call, attempt.id))


def content(db: Database, digest: str | None) -> bytes | None:
    """None where there never was any, or it has been erased."""
    row = db.execute("SELECT content FROM evidence WHERE hash = ?", (digest,)).fetchone()
    return bytes(row[0]) if row else None


def evidence(db: Database, record: Stored, role: str) -> bytes | None:
    """None for an erased record, even where another case keeps the same content."""
    if role not in record.evidence or is_erased(db, record.id, record.call):
        return None
    return content(db, record.evidence[role])


def has_erasure(db: Database, call: str) -> bool:
    """Whether the call, or any part of it, has been erased."""
    return any(select(db, "call = ? AND kind = 'erased'", call))


@contextmanager
def snapshot(db: Database) -> Iterator[None]:
    """Every query in the block sees the ledger as the first one did."""
    with db:
        db.execute("BEGIN")
        yield


def text(db: Database, record: Stored | None, role: str) -> str | None:
    """Evidence that was stored from a string."""
    found = evidence(db, record, role) if record else None
    return None if found is None else found.decode("utf-8", "surrogatepass")


def timestamp(at: float) -> str:
    return datetime.fromtimestamp(at, UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def shown_host(host: str | None) -> str | None:
    return "(erased)" if host and host.startswith(ERASED_HOST) else host


def filtered_log(db: Database, case_id: str | None, host: str | None) -> Iterator[dict[str, Any]]:
    """The `log_entries` of one case and one host. None matches any."""
    filters = {f"call IN ({CALLS_OF_CASE})": case_id, "host = ?": host}
    given = {condition: value for condition, value in filters.items() if value is not None}
    return log_entries(db, " AND ".join(given) or "1", *given.values())


def log_entries(db: Database, where: str = "1", *values: object) -> Iterator[dict[str, Any]]:
    """Attempts as logs may show them: no query, and of a URL that gave no page only the host."""
    # By time, since a merged ledger holds one worker's records after another's.
    for attempt in select(db, f"kind = 'attempt' AND ({where})", *values, order="at, seq"):
        outcome, call = find(db, attempt.id, "outcome"), find(db, attempt.call, "call")
        latest = outcome or find(db, attempt.id, "dialled")  # An open tunnel has an address.
        facts = latest.facts if latest else {}
        url = text(db, outcome, "final_url") if outcome and not outcome.reason else None
        yield {
            "id": attempt.id,
            "time": timestamp(attempt.at),
            "call_id": attempt.call,
            "case_id": call.facts.get("case_id") if call else None,
            "host": shown_host(attempt.host),
            "url": url and url.partition("?")[0],
            "outcome": outcome_of(outcome.reason) if outcome else UNFINISHED,
            "reason": outcome.reason if outcome else UNFINISHED,
            "address": facts.get("address"),
            "status": facts.get("status"),
            "bytes": facts.get("bytes"),
            "ms": facts.get("ms"),
            "flags": facts.get("flags", []),
            "replayed": bool(attempt.facts.get("replayed")),
            **{k: attempt.facts[k] for k in ("observed", "would_refuse") if k in attempt.facts},
        }
