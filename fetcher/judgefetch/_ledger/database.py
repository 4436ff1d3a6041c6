"""The file: its tables, its version and how it is opened."""

import os
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

from judgefetch_allowlist.reasons import InputError

FORMAT_VERSION = 1
LOCK_WAIT_S = 10.0
_APPLICATION_ID = int.from_bytes(b"jfch")
type Database = sqlite3.Connection

_SCHEMA = (
    """CREATE TABLE records (
        seq INTEGER PRIMARY KEY,
        id TEXT NOT NULL,
        kind TEXT NOT NULL,
        call TEXT,
        at REAL NOT NULL,
        host TEXT,
        reason TEXT,
        facts TEXT NOT NULL,
        evidence TEXT NOT NULL,
        link TEXT NOT NULL
    )""",
    "CREATE UNIQUE INDEX records_by_id ON records (id, kind)",
    "CREATE INDEX records_by_call ON records (call, kind)",
    "CREATE TABLE evidence (hash TEXT PRIMARY KEY, content BLOB NOT NULL)",
    f"PRAGMA application_id = {_APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
)


def connect(path: Path, *, create: bool = False) -> sqlite3.Connection:
    """An autocommit connection to a ledger of a version that we know."""
    db = None
    try:
        if create:
            _create_private(path)
        elif not path.exists():
            raise InputError(f"{path}: there is no ledger here; the first fetch makes one")
        db = sqlite3.connect(
            path, timeout=LOCK_WAIT_S, isolation_level=None, check_same_thread=False
        )
        if create and _is_blank(db):
            _lay_out(db)
        _require_known(db, path)
        if create:
            _write_ahead(db)
        # A commit then survives a killed process; only power loss can take the last few.
        db.execute("PRAGMA synchronous = NORMAL")
        return db
    except BaseException as error:
        if db is not None:
            db.close()
        if isinstance(error, sqlite3.Error | OSError):
            fix = "set `ledger` to a ledger, or a new file in a writable folder"
            raise InputError(f"{path}: cannot open the ledger ({error}); {fix}") from error
        raise


def _create_private(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Exclusive, since closing a descriptor of a live database would drop SQLite's locks on it.
    with suppress(FileExistsError):
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def _is_blank(db: sqlite3.Connection) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _lay_out(db: sqlite3.Connection) -> None:
    with db:
        db.execute("BEGIN IMMEDIATE")
        if _is_blank(db):  # Another process may have got here first.
            for statement in _SCHEMA:
                db.execute(statement)


def _write_ahead(db: sqlite3.Connection) -> None:
    give_up = time.monotonic() + LOCK_WAIT_S
    while True:
        try:
            db.execute("PRAGMA journal_mode = WAL")
            return
        except sqlite3.OperationalError as error:
            # The switch ignores the busy timeout when two processes race for it.
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > give_up:
                raise
            time.sleep(0.01)


def _require_known(db: sqlite3.Connection, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path}: not a judgefetch ledger; set `ledger` to another file")
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: ledger format version {version} is newer than {FORMAT_VERSION}, "
            "which this judgefetch reads; upgrade judgefetch"
        )
