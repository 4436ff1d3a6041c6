"""Marks on the turns of a model that led to a verdict, by which `--reuse` finds them."""

from judgefetch._ledger import reading
from judgefetch._ledger.database import Database
from judgefetch._ledger.records import Record, new_id


def verdict_record(call: str, turn: str, key: str) -> Record:
    """Mark one `model` record. The key is a hash of personal data, so it is erasable evidence."""
    return Record("verdict", new_id("ver"), call, facts={"turn": turn}, evidence={"key": key})


def marked_turns(db: Database) -> dict[str, str]:
    """Return the id of the latest marked turn for each key, by the key's content hash."""
    marks = reading.scan(db, "kind = 'verdict'")
    return {mark.evidence["key"]: mark.facts["turn"] for mark in marks if mark.evidence.get("key")}


def response_in(db: Database, turn: str) -> str | None:
    """Return the response in a `model` record, unless any part of its call has been erased."""
    record = reading.find(db, turn, "model")
    if record is None or (record.call and reading.has_erasure(db, record.call)):
        return None
    return reading.text(db, record, "response")
