"""A ledger in a SQLite file: its tables and migrations, how it is opened, and its transactions."""

import os
import sqlite3
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from judgefetch._ledger import sql
from judgefetch._ledger.backend import (
    FORMAT_VERSION,
    Database,
    Scrubbed,
    Values,
    require_known_version,
)
from judgefetch._ledger.chain import SealedRow
from judgefetch._ledger.checkpoint import Tip
from judgefetch._ledger.evidence import Packed
from judgefetch_allowlist.reasons import InputError

LOCK_WAIT_S = 10.0
_APPLICATION_ID = int.from_bytes(b"jfch")

# Each entry makes the next version out of the one before it. A new file takes them all.
_MIGRATIONS = (
    (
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
    ),
    (
        "ALTER TABLE records ADD COLUMN machine TEXT",
        # Version 1 inserts evidence without naming columns, so a process of that release which
        # still has the file open gets an error from now on, and refuses its fetches.
        "ALTER TABLE evidence ADD COLUMN size INTEGER",
        *sql.INDEXES,
    ),
    (
        "ALTER TABLE records ADD COLUMN salt TEXT",
        "ALTER TABLE records ADD COLUMN seal TEXT",
    ),
)
# Temporary views hide the tables of the same name, so version 1 is read without changing it.
_VERSION_1_VIEWS = {
    "records": f"SELECT seq, link, {sql.COLUMNS.replace('machine', 'NULL AS machine')}",
    "evidence": "SELECT hash, content, NULL AS size",
}
_APPEND = (
    f"INSERT INTO records (seq, link, salt, seal, {sql.COLUMNS})"
    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
)


class SqliteDatabase(Database):
    HAS_ONE_CHAIN = True
    PLACE = "0, seq"

    def __init__(self, path: Path, *, create: bool) -> None:
        if create:
            _create_private(path)
        elif not path.exists():
            raise InputError(f"{path}: there is no ledger here; the first fetch makes one")
        self.location: Path = path
        self._db = _connect(path) if create else _connect_to_read(path)
        self._tip: Tip | None = None
        """The last record, once this transaction has read it."""
        try:
            self._prepare(create)
        except BaseException:
            self._db.close()
            raise

    def execute(self, query: str, values: Values = ()) -> sqlite3.Cursor:
        return self._db.execute(query, values)

    def stream(self, query: str, values: Values = (), *, batch: int = 1_000) -> Iterator[Any]:
        return self._db.execute(query, values)

    @contextmanager
    def writing(self, *, alone: bool = False) -> Iterator[None]:
        if self._db.in_transaction:  # It is part of `maintenance`.
            yield
            return
        if self.version < FORMAT_VERSION:
            self._migrate()
        self._tip = None
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            yield

    def lock(self, id: str) -> None:
        """Every writer is alone here."""

    def append(self, sealed: SealedRow) -> None:
        last = self._tip or self._read_tip()
        self._tip = Tip(last.place + 1, sealed.link(last.link))
        self._db.execute(_APPEND, (*self._tip, sealed.salt, sealed.seal, *sealed.row))

    def store(self, evidence: Collection[Packed]) -> None:
        if evidence:
            rows = ", ".join(["(?, ?, ?)"] * len(evidence))
            self._db.execute(f"INSERT OR IGNORE INTO evidence VALUES {rows}", (*chain(*evidence),))

    @contextmanager
    def snapshot(self, *, lenient: bool = False) -> Iterator[None]:
        if lenient:  # SQLite turns a lone surrogate in JSON into bytes that are not UTF-8.
            self._db.text_factory = lambda raw: raw.decode(errors="replace")
        with self._db:
            self._db.execute("BEGIN")
            yield

    @contextmanager
    def settled_snapshot(self) -> Iterator[int]:
        with self.snapshot():
            yield self.settle()

    @contextmanager
    def maintenance(self) -> Iterator[None]:
        self._db.execute("PRAGMA secure_delete = ON")  # Deleted rows are overwritten with zeros.
        with self.writing():
            yield

    def prepare_to_erase(self) -> None:
        """Do nothing, since whoever can write to the file may erase."""

    def settle(self) -> int:
        return self.last_seq()

    def scrub(self) -> Scrubbed:
        try:
            # If someone has run ANALYZE, this holds samples of case ids and hashes.
            self._db.execute("DROP TABLE IF EXISTS sqlite_stat4")
            # Deleting zeroes a row, but not the stale copies that earlier page splits left.
            self._db.execute("VACUUM")
            is_done = self.checkpoint()
        except sqlite3.OperationalError as error:
            return Scrubbed(str(error))
        if not is_done:
            return Scrubbed("another process is in the middle of reading the ledger")
        return Scrubbed()

    def takes_notes(self) -> bool:
        is_writable = all(
            os.access(path, os.W_OK) for path in (self.location, self.location.parent)
        )
        return is_writable and self.version == FORMAT_VERSION

    def checkpoint(self) -> bool:
        """Move the -wal file's records into the main file. False if a reader was in the way."""
        return not self._db.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]

    def damage(self) -> list[str]:
        # It also finds an index that no longer matches its table, and so hides records.
        found = self._db.execute("PRAGMA integrity_check(5)").fetchall()
        return [text for (text,) in found if text != "ok"]

    def close(self) -> None:
        self._db.close()

    def _prepare(self, create: bool) -> None:
        is_empty = self._db.execute("SELECT 1 FROM sqlite_master").fetchone() is None
        if not (create and is_empty) and self._pragma("application_id") != _APPLICATION_ID:
            fix = "set `ledger` to another file"
            raise InputError(f"{self.location}: not a judgefetch ledger; {fix}")
        self.version = self._version()
        if self.version < FORMAT_VERSION and create:
            self._migrate()
        elif self.version == 1:
            for table, select in _VERSION_1_VIEWS.items():
                self._db.execute(f"CREATE TEMP VIEW {table} AS {select} FROM main.{table}")
        if create:
            _enable_wal(self._db)
            self._version()  # The -wal and -shm files exist from the first read until the close.
        self._db.execute("PRAGMA synchronous = FULL")

    def _migrate(self) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for table in _VERSION_1_VIEWS:
                self._db.execute(f"DROP VIEW IF EXISTS temp.{table}")
            # Read again, since another process may have got here first.
            for statement in chain(*_MIGRATIONS[self._version() :]):
                self._db.execute(statement)
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        self.version = FORMAT_VERSION

    def _version(self) -> int:
        version = self._pragma("user_version")
        require_known_version(version, self.location)
        return version

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    def _read_tip(self) -> Tip:
        """Read the last record. Retention never empties the table: its checkpoint stays."""
        last = self._db.execute("SELECT seq, link FROM records ORDER BY seq DESC LIMIT 1")
        return Tip(*last.fetchone() or ())


def beside(path: Path, ending: str) -> Path:
    """One of the files that SQLite keeps beside a database."""
    return Path(os.path.realpath(path) + ending)


def _connect(path: Path, options: str = "mode=rw") -> sqlite3.Connection:
    uri = f"{path.absolute().as_uri()}?{options}"
    return sqlite3.connect(
        uri, uri=True, timeout=LOCK_WAIT_S, isolation_level=None, check_same_thread=False
    )


def _connect_to_read(path: Path) -> sqlite3.Connection:
    """SQLite makes its -wal and -shm files even to read, which a read-only folder forbids."""
    wal = beside(path, "-wal")
    if os.access(wal.parent, os.W_OK) or (wal.exists() and beside(path, "-shm").exists()):
        return _connect(path)
    # A writer would have both files, so there is none, and no lock is needed.
    if not wal.exists():
        return _connect(path, "immutable=1")
    db = _connect(path, "mode=ro&vfs=unix-none")
    db.execute("PRAGMA locking_mode = EXCLUSIVE")  # This keeps the -wal file's index in memory.
    return db


def _create_private(path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    # A new ledger would discard that file, or share it with the old ledger's writers.
    wal = beside(path, "-wal")
    if wal.exists() and not path.exists():
        raise InputError(
            f"{path}: it was moved or deleted while in use, and {wal.name} may hold its last "
            "records; move the ledger back, or move or delete its -wal and -shm files too"
        )
    # Exclusive, since closing a descriptor of a live database would drop SQLite's locks on it.
    with suppress(FileExistsError):
        os.close(os.open(path.resolve(), os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def _enable_wal(db: sqlite3.Connection) -> None:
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
