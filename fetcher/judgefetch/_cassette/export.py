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
    """List the calls to export, oldest first, and count those that were left out as erased."""
    wanted_cases = set(cases)
    wanted_ids = set(ids)
    wants_all = not (cases or ids)
    chosen = {}
    for call in reading.all_calls(db):
        case = call.facts.get("case_id")
        is_derived = call.facts.get("replayed") or call.facts.get("slot") == DRIFT_SLOT
        is_wanted = not is_derived and (wants_all or case in wanted_cases)
        if "answer" in call.evidence and (is_wanted or call.id in wanted_ids):
            chosen[call.id] = case
    unknown = (wanted_ids - chosen.keys()) | (wanted_cases - set(chosen.values()))
    if unknown:
        raise InputError(f"{min(unknown)}: no such call or case; `judgefetch log` lists them")
    unerased = [call for call in chosen if not reading.has_erasure(db, call)]
    if not unerased:
        why = "those calls were erased" if chosen else "the ledger has no recorded call"
        raise InputError(f"nothing to export: {why}")
    return unerased, len(chosen) - len(unerased)


def export(db: Database, calls: Sequence[str], folder: Path) -> Record:
    """Write a cassette, which appears whole, and only once the ledger knows of it."""
    folder = folder.resolve()
    _require_replaceable(folder)
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    # The draft (mode 0700) is inside the folder, since a rename cannot cross into another volume.
    draft = Path(tempfile.mkdtemp(prefix=".draft-", dir=folder))
    try:
        with db.snapshot():
            digest = _CassetteWriter(db, draft).write(calls)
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


class _CassetteWriter:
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
            case_id = opening.facts.get("case_id")
            answer_hash = opening.evidence["answer"]
            seen[case_id, answer_hash] += 1
            name = format.call_name(case_id, answer_hash, seen[case_id, answer_hash])
            self._save(name, [self._entry(record) for record in records])
        files = dict(sorted(self._files.items()))
        digest = format.cassette_hash(files)
        manifest = {
            "format": format.FORMAT,
            "version": format.FORMAT_VERSION,
            "hash": digest,
            "files": files,
        }
        self._save(format.MANIFEST, manifest)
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
