"""Finding the call in which a model has already judged a claim."""

from judgefetch._ledger import reading
from judgefetch._ledger.database import Database
from judgefetch._ledger.records import Record, new_id


def verdict_record(call: str, key: str) -> Record:
    """Its id begins with the key, a hash of what was judged, so that the index of ids finds it."""
    return Record("verdict", new_id(f"ver_{key}"), call)


def kept_responses(db: Database, key: str) -> list[str]:
    """The model's responses in the latest such call. None are given if any has been erased."""
    where = "id > ? AND id < ? AND kind = 'verdict'"
    found = list(reading.select(db, where, f"ver_{key}", f"ver_{key}_z", order="id DESC", limit=1))
    if not (found and (call := found[0].call)) or reading.has_erasure(db, call):
        return []
    turns = list(reading.select(db, "call = ? AND kind = 'model'", call))
    return [reading.text(db, turn, "response") or "null" for turn in turns]
