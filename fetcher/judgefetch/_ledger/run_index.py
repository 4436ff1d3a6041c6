"""The file beside the ledger in which an unfinished citation run maps its keys to record ids."""

import sqlite3
import threading
from pathlib import Path

from judgefetch_allowlist.reasons import InputError


class RunIndex:
    """Threads may share it. While it is open, its file lock keeps a second run out."""

    def __init__(self, path: Path, *, clear: bool) -> None:
        self._lock = threading.Lock()
        path.touch(0o600)
        self._db = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            self._db.executescript(
                "PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL;"
                "PRAGMA synchronous = NORMAL; BEGIN EXCLUSIVE;"
                "CREATE TABLE IF NOT EXISTS done (key TEXT PRIMARY KEY, record TEXT NOT NULL);"
                f"{'DELETE FROM done;' if clear else ''} COMMIT"
            )
            self.had_entries = not self.is_empty()
        except sqlite3.Error as error:
            self._db.close()
            fix = "if the same run is under way, wait for it; if not, delete this file"
            raise InputError(f"{path}: {error}; {fix}") from None

    def get(self, key: str) -> str | None:
        with self._lock:
            row = self._db.execute("SELECT record FROM done WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def put(self, key: str, record_id: str) -> None:
        with self._lock:
            self._db.execute("REPLACE INTO done VALUES (?, ?)", (key, record_id))

    def is_empty(self) -> bool:
        with self._lock:
            return self._db.execute("SELECT 1 FROM done").fetchone() is None

    def close(self) -> None:
        with self._lock:
            self._db.close()
