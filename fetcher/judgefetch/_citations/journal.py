"""What an unfinished run has already paid for.

The text is evidence in the ledger, where erasure reaches it. This file only maps keys to records,
and its lock keeps a second run out. A key is a hash of all that went into the entry: after a change
to a row, or its erasure, its old entries are simply not found.
"""

import glob
import hashlib
import json
import sqlite3
import threading
from contextlib import suppress
from typing import Any

from judgefetch._citations.findings import Finding
from judgefetch._ledger import reading
from judgefetch._ledger.records import Record, new_id
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import InputError, ToolRefused


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


class Journal:
    def __init__(self, ledger: Ledger, job: object, settings: object, *, restart: bool) -> None:
        self._ledger = ledger
        stem = f"{ledger.path.name}.run-{digest(job)[:8]}"
        self.path = ledger.path.with_name(f"{stem}-{digest(settings)[:8]}")
        self.others = set(self.path.parent.glob(f"{glob.escape(stem)}-{'?' * 8}")) - {self.path}
        """Unfinished runs of the same job under other settings."""
        self._lock = threading.Lock()
        self.path.touch(0o600)
        self._db = sqlite3.connect(
            self.path, timeout=0, isolation_level=None, check_same_thread=False
        )
        try:
            self._db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE;"
                "CREATE TABLE IF NOT EXISTS done (key TEXT PRIMARY KEY, record TEXT NOT NULL);"
                f"{'DELETE FROM done;' if restart else ''} COMMIT"
            )
            self.resumed = not self._is_empty()
        except sqlite3.Error as error:
            self._db.close()
            fix = "if the same run is under way, wait for it; if not, delete this file"
            raise InputError(f"{self.path}: {error}; {fix}") from None

    def findings(self, key: str) -> Any:
        return self._evidence(key, "result", "findings")

    def response(self, key: str) -> Any:
        return self._evidence(key, "model", "response")

    def keep_findings(self, key: str, findings: list[Finding]) -> None:
        evidence = {"findings": json.dumps(findings)}
        record = Record("result", new_id("res"), findings[0]["call_id"], evidence=evidence)
        with suppress(ToolRefused):  # The findings stand; a resumed run would only redo them.
            self._ledger.append(record)
            self.keep(key, record.id)

    def keep(self, key: str, record_id: str) -> None:
        with self._lock:
            self._db.execute("REPLACE INTO done VALUES (?, ?)", (key, record_id))

    def close(self, *, keep: bool) -> None:
        with self._lock:
            keep = keep and not self._is_empty()
            self._db.close()
        if not keep:
            self.path.unlink(missing_ok=True)

    def _evidence(self, key: str, kind: str, role: str) -> Any:
        with self._lock:
            row = self._db.execute("SELECT record FROM done WHERE key = ?", (key,)).fetchone()
        if row:
            with suppress(ToolRefused), self._ledger.reading() as db:
                return json.loads(reading.text(db, reading.find(db, row[0], kind), role) or "null")
        return None

    def _is_empty(self) -> bool:
        return self._db.execute("SELECT 1 FROM done").fetchone() is None
