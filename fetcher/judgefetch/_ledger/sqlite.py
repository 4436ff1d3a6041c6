"""A ledger in a SQLite file: its tables and migrations, how it is opened, and its transactions."""

import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from judgefetch._ledger import sql
from judgefetch._ledger.backend import FORMAT_VERSION, Database, Values, require_known_version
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
)
# Temporary views hide the tables of the same name, so version 1 is read without changing it.
_VERSION_1_VIEWS = {
    "records": f"SELECT seq, link, {sql.COLUMNS.replace('machine', 'NULL AS machine')}",
    "evidence": "SELECT hash, content, NULL AS size",
}
_APPEND = (
    f"INSERT INTO records (seq, link, {sql.COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
    " ON CONFLICT (seq) DO NOTHING"
)


class SqliteDatabase(Database):
    HAS_ONE_CHAIN = True
    PLACE = "0, seq"

    def __init__(self, path: Path, *, create: bool) -> None:
        if create:
            _create_private(path)
        elif not path.exists():
            raise InputError(f"{path}: there is no ledger here; the first fetch makes one")
        self._path = path
        self._db = _connect(path) if create else _connect_to_read(path)
        self._tip: tuple[int, str] | None = None
        """The `seq` and link of the last record that this connection saw."""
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
        if self._is_outdated:
            self._migrate()
        try:
            with self._db:
                self._db.execute("BEGIN IMMEDIATE")
                yield
        except BaseException:
            self._tip = None
            raise

    def lock(self, id: str) -> None:
        """Every writer is alone here."""

    def append(self, fields: Sequence[object], link: Callable[[str], str]) -> None:
        # The tip is read only if another connection has taken the next `seq`.
        while True:
            seq, previous = self._tip or self._read_tip()
            self._tip = seq + 1, link(previous)
            if self._db.execute(_APPEND, (*self._tip, *fields)).rowcount:
                return
            self._tip = None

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

    def require_right_to_erase(self) -> None:
        """Whoever can write to the file has it."""

    def settle(self) -> int:
        return self.last_seq()

    def scrub(self) -> str | None:
        try:
            # Deleting zeroes a row, but not the stale copies that earlier page splits left.
            self._db.execute("VACUUM")
            is_done = self.checkpoint()
        except sqlite3.OperationalError as error:
            return str(error)
        return None if is_done else "another process is in the middle of reading the ledger"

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
            raise InputError(f"{self._path}: not a judgefetch ledger; set `ledger` to another file")
        self._is_outdated = self._version() < FORMAT_VERSION
        if self._is_outdated and create:
            self._migrate()
        elif self._is_outdated:
            for table, select in _VERSION_1_VIEWS.items():
                self._db.execute(f"CREATE TEMP VIEW {table} AS {select} FROM main.{table}")
        if create:
            _enable_wal(self._db)
            self._version()  # The -wal and -shm files exist from the first read until the close.
        # A commit then survives a killed process; only power loss can take the last few.
        self._db.execute("PRAGMA synchronous = NORMAL")

    def _migrate(self) -> None:
        with self._db:
            self._db.execute("BEGIN IMMEDIATE")
            for table in _VERSION_1_VIEWS:
                self._db.execute(f"DROP VIEW IF EXISTS temp.{table}")
            # Read again, since another process may have got here first.
            for statement in chain(*_MIGRATIONS[self._version() :]):
                self._db.execute(statement)
            self._db.execute(f"PRAGMA user_version = {FORMAT_VERSION}")
        self._is_outdated = False

    def _version(self) -> int:
        require_known_version(version := self._pragma("user_version"), self._path)
        return version

    def _pragma(self, name: str) -> int:
        return int(self._db.execute(f"PRAGMA {name}").fetchone()[0])

    def _read_tip(self) -> tuple[int, str]:
        last = self._db.execute("SELECT seq, link FROM records ORDER BY seq DESC LIMIT 1")
        return last.fetchone() or (0, "")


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
    if (wal := beside(path, "-wal")).exists() and not path.exists():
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
