"""The file beside the ledger in which an unfinished citation run maps its keys to record ids."""

import glob
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

from judgefetch._base.ledger_location import local_path
from judgefetch._ledger import reading
from judgefetch._ledger.backend import Database, Remainder
from judgefetch._ledger.checkpoint import last_checkpoint
from judgefetch._ledger.records import is_erased, made_at
from judgefetch_allowlist.reasons import InputError

_SET_UP = """
    PRAGMA locking_mode = EXCLUSIVE;
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = NORMAL;
    BEGIN EXCLUSIVE;
    CREATE TABLE IF NOT EXISTS done (key TEXT PRIMARY KEY, record TEXT NOT NULL);
    CREATE TABLE IF NOT EXISTS erased (entries INTEGER NOT NULL);
    COMMIT;
"""


class RunIndex:
    """Threads may share it. While it is open, its file lock keeps a second run out."""

    def __init__(self, path: Path, *, clear: bool) -> None:
        self._lock = threading.Lock()
        path.touch(0o600)
        self._db = sqlite3.connect(path, timeout=0, isolation_level=None, check_same_thread=False)
        try:
            self._db.executescript(_SET_UP)
            if clear:
                self._db.execute("DELETE FROM done")
                self._wipe()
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

    def forget_erased(self, ledger: Database) -> int:
        """Drop the entries whose records were erased, and count all that this run has lost so.

        A key is a hash of a row, so it goes too. Only the count is kept.
        """
        removed_until = last_checkpoint(ledger).until
        with self._lock:
            entries = self._db.execute("SELECT key, record FROM done").fetchall()
            keys = [(key,) for key, id in entries if _was_erased(ledger, id, removed_until)]
            if keys:
                with self._db:
                    self._db.execute("BEGIN")
                    self._db.executemany("DELETE FROM done WHERE key = ?", keys)
                    self._db.execute("INSERT INTO erased VALUES (?)", (len(keys),))
                self._wipe()
            return int(self._db.execute("SELECT total(entries) FROM erased").fetchone()[0])

    def is_empty(self) -> bool:
        with self._lock:
            return self._db.execute("SELECT 1 FROM done").fetchone() is None

    def close(self) -> None:
        with self._lock:
            self._db.close()

    def _wipe(self) -> None:
        """Leave no byte of a deleted entry in the file or in its -wal file."""
        self._db.execute("VACUUM")
        self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def purge_all(ledger: Database) -> list[Remainder]:
    """Drop erased entries from each index beside the ledger, and name those that are in use."""
    beside = local_path(ledger.location)
    remaining = []
    for path in sorted(beside.parent.glob(f"{glob.escape(beside.name)}.run-*")):
        if path.name.endswith(("-wal", "-shm", "-journal")):
            continue
        try:
            with closing(RunIndex(path, clear=False)) as index:
                index.forget_erased(ledger)
        except (InputError, OSError, sqlite3.Error):
            advice = "a run may be using it, and storing those rows; erase again once it has ended"
            remaining.append(Remainder("run_index", str(path.resolve()), advice))
    return remaining


def _was_erased(ledger: Database, id: str, removed_until: float) -> bool:
    record = next(reading.select(ledger, "id = ?", id, limit=1), None)
    if record is None:  # Unless retention removed it, this is the index of another ledger.
        return made_at(id) <= removed_until
    return is_erased(ledger, record.id, record.call)
