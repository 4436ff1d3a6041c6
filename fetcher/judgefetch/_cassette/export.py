"""Writing calls from the ledger to a cassette."""

import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from judgefetch._cassette import format
from judgefetch._ledger import reading
from judgefetch._ledger.database import Database
from judgefetch._ledger.records import Record, content_hash, insert, new_id
from judgefetch_allowlist.reasons import InputError

DRIFT_SLOT = "drift"
"""Marks the calls that `ledger drift` makes, which grade nothing."""
_LONGEST_INLINE = 2_000


def choose(db: Database, cases: Sequence[str], ids: Sequence[str]) -> tuple[list[str], int]:
    """The calls to export, oldest first, and how many more were left out as erased."""
    wanted_cases = set(cases)
    wanted_ids = set(ids)
    chosen = {}
    for call in reading.all_calls(db):
        case = call.facts.get("case_id")
        derived = call.facts.get("replayed") or call.facts.get("slot") == DRIFT_SLOT
        wanted = not derived and (case in wanted_cases or not (cases or ids))
        if "answer" in call.evidence and (wanted or call.id in wanted_ids):
            chosen[call.id] = case
    if unknown := (wanted_ids - chosen.keys()) | (wanted_cases - set(chosen.values())):
        raise InputError(f"{min(unknown)}: no such call or case; `judgefetch log` lists them")
    unerased = [call for call in chosen if not reading.has_erasure(db, call)]
    if not unerased:
        why = "those calls were erased" if chosen else "the ledger has no recorded call"
        raise InputError(f"nothing to export: {why}")
    return unerased, len(chosen) - len(unerased)


def export(db: Database, calls: Sequence[str], folder: Path) -> Record:
    """All or nothing: the cassette appears only once the ledger knows of it."""
    folder = folder.resolve()
    _require_replaceable(folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The draft (mode 0700) is inside the folder, since a rename cannot cross into another volume.
    draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=folder))
    try:
        with db.snapshot():
            digest = _Writer(db, draft).write(calls)
        facts = {"path": str(folder), "hash": digest, "calls": list(calls)}
        record = Record("export", new_id("exp"), facts=facts)
        with db.maintenance(), db.writing():
            # That erasure's receipt could not have named this cassette.
            if any(reading.has_erasure(db, call) for call in calls):
                raise InputError(f"{folder}: a call was erased meanwhile; export again")
            insert(db, record)
        _move(draft, folder)
        return record
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def _require_replaceable(folder: Path) -> None:
    with suppress(OSError):  # Other tools have a cassette.json too.
        if f'"{format.FORMAT}"'.encode() in (folder / format.MANIFEST).read_bytes():
            return
    if folder.exists() and (not folder.is_dir() or any(folder.glob("[!.]*"))):
        raise InputError(f"{folder}: exists and is not a cassette; name a new or empty folder")


def _move(draft: Path, folder: Path) -> None:
    """Replace only an earlier cassette's own files, and not a README beside them."""
    for name in (*format.FOLDERS, format.MANIFEST):
        if os.path.lexists(folder / name):
            (folder / name).rename(draft / f"old-{name}")
        (draft / name).rename(folder / name)


class _Writer:
    def __init__(self, db: Database, folder: Path) -> None:
        self._db = db
        self._folder = folder
        self._files: dict[str, str] = {}

    def write(self, calls: Sequence[str]) -> str:
        for name in format.FOLDERS:
            (self._folder / name).mkdir(mode=0o700)
        seen: Counter[tuple[str | None, str]] = Counter()
        for call in calls:
            records = reading.records_of_call(self._db, call)
            opening = next(record for record in records if record.kind == "call")
            key = (opening.facts.get("case_id"), opening.evidence["answer"])
            seen[key] += 1
            self._save(format.call_name(*key, seen[key]), list(map(self._entry, records)))
        files = dict(sorted(self._files.items()))
        digest = format.cassette_hash(files)
        known = {"format": format.FORMAT, "version": format.FORMAT_VERSION}
        self._save(format.MANIFEST, {**known, "hash": digest, "files": files})
        return digest

    def _entry(self, record: reading.Stored) -> dict[str, Any]:
        return {
            "kind": record.kind,
            "id": record.id,
            "time": reading.timestamp(record.at),
            "host": record.host,
            "reason": record.reason,
            "facts": record.facts,
            "evidence": {
                role: self._evidence(digest)
                for role, digest in record.evidence.items()
                if role != "protect"  # An MCP token's protected text. No replay needs it.
            },
        }

    def _evidence(self, digest: str) -> list[str] | dict[str, str]:
        name = format.evidence_name(digest)
        if name not in self._files:
            content = reading.content(self._db, digest)
            # Also keeps a forged hash from becoming a path.
            if content is None or content_hash(content) != digest:
                fix = "run `judgefetch ledger check`"
                raise InputError(f"evidence {digest} is missing or was edited; {fix}")
            if len(content) <= _LONGEST_INLINE:
                return format.to_lines(content)
            self._save(name, format.to_lines(content))
        return {"sha256": digest}

    def _save(self, name: str, value: object) -> None:
        content = format.encode(value)
        if len(content) > format.MAX_FILE_BYTES:
            raise InputError(f"{name} would be over {format.MAX_FILE_BYTES:,} bytes; export less")
        path = self._folder / name
        path.touch(mode=0o600)
        path.write_bytes(content)
        self._files[name] = format.file_hash(content)
