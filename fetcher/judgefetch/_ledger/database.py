"""The database file: its tables, its version, how it is opened, and its transactions."""

import json
import os
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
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


def connect(path: Path, *, create: bool = False) -> Database:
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
        if create and _is_empty(db):
            _create_tables(db)
        _require_known_format(db, path)
        if create:
            _enable_wal(db)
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


@contextmanager
def opened(path: Path, *, create: bool = False) -> Iterator[Database]:
    """A connection for one command. A database error inside the block becomes an `InputError`."""
    try:
        with closing(connect(path, create=create)) as db:
            yield db
    except UnicodeEncodeError as error:  # SQLite accepts only text that UTF-8 can encode.
        raise InputError("an argument is not UTF-8; check the terminal's encoding") from error
    except (sqlite3.Error, json.JSONDecodeError) as error:
        fix = "check for room on its disk and in $TMPDIR, and run `judgefetch ledger check`"
        raise InputError(f"{path}: {error}; {fix}") from error


@contextmanager
def write_transaction(db: Database) -> Iterator[None]:
    """No other writer overlaps the block. It commits at the end, or rolls back on an exception."""
    with db:
        db.execute("BEGIN IMMEDIATE")
        yield


def ledger_files(path: Path) -> list[Path]:
    """The ledger, and the files that SQLite keeps beside it."""
    return [path, *(_beside(path, ending) for ending in ("-wal", "-shm", "-journal"))]


@contextmanager
def keeping_files(path: Path) -> Iterator[None]:
    """Create all of `ledger_files`, and keep them in existence until the block ends."""
    # SQLite keeps the -wal and -shm files for as long as one connection has read and is open.
    with closing(connect(path, create=True)) as db:
        db.execute("SELECT 1 FROM sqlite_master").fetchall()
        # SQLite would play a planted journal back into the ledger. It ignores an empty one.
        _beside(path, "-journal").touch(0o600)
        yield


def _beside(path: Path, ending: str) -> Path:
    return Path(os.path.realpath(path) + ending)


def _create_private(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # Exclusive, since closing a descriptor of a live database would drop SQLite's locks on it.
    with suppress(FileExistsError):
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def _is_empty(db: Database) -> bool:
    return db.execute("SELECT 1 FROM sqlite_master").fetchone() is None


def _create_tables(db: Database) -> None:
    with write_transaction(db):
        if _is_empty(db):  # Another process may have got here first.
            for statement in _SCHEMA:
                db.execute(statement)


def _enable_wal(db: Database) -> None:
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


def _require_known_format(db: Database, path: Path) -> None:
    if db.execute("PRAGMA application_id").fetchone()[0] != _APPLICATION_ID:
        raise InputError(f"{path}: not a judgefetch ledger; set `ledger` to another file")
    version = db.execute("PRAGMA user_version").fetchone()[0]
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: ledger format version {version} is newer than {FORMAT_VERSION}, "
            "which this judgefetch reads; upgrade judgefetch"
        )
