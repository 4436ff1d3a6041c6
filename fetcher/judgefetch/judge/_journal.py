"""What an unfinished run has already paid for.

It is an SQLite file, so a killed process leaves whole entries or none. An entry's key is a hash of
all that went into it: after a change to a row, its old entries are simply not found.
"""

import glob
import hashlib
import json
import sqlite3
import threading
from pathlib import Path
from typing import Any

from judgefetch_allowlist.reasons import InputError


def digest(*values: object) -> str:
    return hashlib.sha256(json.dumps(values, sort_keys=True, default=str).encode()).hexdigest()


class Journal:
    def __init__(self, ledger: Path, job: object, settings: object, *, restart: bool) -> None:
        stem = f"{ledger.name}.run-{digest(job)[:8]}"
        self.path = ledger.with_name(f"{stem}-{digest(settings)[:8]}")
        self.others = set(ledger.parent.glob(f"{glob.escape(stem)}-{'?' * 8}")) - {self.path}
        """Unfinished runs of the same job under other settings."""
        self._lock = threading.Lock()
        self.path.touch(0o600)  # It holds passages and verdicts, as the ledger does.
        self._db = sqlite3.connect(self.path, 0, isolation_level=None, check_same_thread=False)
        try:
            self._db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE;"
                "CREATE TABLE IF NOT EXISTS done (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
                f"{'DELETE FROM done;' if restart else ''} COMMIT"
            )
            self.resumed = not self._is_empty()
        except sqlite3.Error as error:
            self._db.close()
            fix = "if the same run is under way, wait for it; if not, delete this file"
            raise InputError(f"{self.path}: {error}; {fix}") from None

    def get(self, key: str) -> Any:
        with self._lock:
            row = self._db.execute("SELECT value FROM done WHERE key = ?", (key,)).fetchone()
        return json.loads(row[0]) if row else None

    def put(self, key: str, value: object) -> None:
        with self._lock:
            self._db.execute("REPLACE INTO done VALUES (?, ?)", (key, json.dumps(value)))

    def close(self, *, keep: bool) -> None:
        with self._lock:
            keep = keep and not self._is_empty()
            self._db.close()
        if not keep:
            self.path.unlink(missing_ok=True)

    def _is_empty(self) -> bool:
        return self._db.execute("SELECT 1 FROM done").fetchone() is None
