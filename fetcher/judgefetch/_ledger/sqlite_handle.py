"""The one connection that a process keeps to a ledger's file, safe across threads and forks."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from judgefetch._base.deadline import Deadline
from judgefetch._ledger.backend import Database, LedgerError
from judgefetch._ledger.database import opening
from judgefetch._ledger.sqlite import LOCK_WAIT_S, SqliteDatabase, beside


class FileHandle:
    def __init__(self, path: Path) -> None:
        self._path = path.absolute()
        self._lock = threading.Lock()
        self._last_success_at = 0.0
        self._flush_lock = threading.Lock()
        self._flushes_begun = 0
        self._last_flush_done = 0
        self._db: SqliteDatabase | None = None
        with _registry_lock, opening(path):
            self._files = str(self._path), str(beside(path, "-wal"))
            self._connect()
            _handles.add(self)

    @contextmanager
    def connection(self, deadline: Deadline | None) -> Iterator[Database]:
        """The wait is not the fetch's own: a queue for a local file is our own load."""
        # A lock is not fair, so a thread waits for as long as those ahead of it get through.
        while not self._lock.acquire(timeout=LOCK_WAIT_S):
            if time.monotonic() > self._last_success_at + LOCK_WAIT_S:
                raise LedgerError("it is locked")
        try:
            yield self._db if self._db and self._is_in_place() else self._reconnect()
            self._last_success_at = time.monotonic()
        finally:
            self._lock.release()

    def flush(self) -> None:
        """Wait until all that has been committed is on the disk.

        Threads that ask during one flush share the next, and others go on committing meanwhile.
        """
        needed = self._flushes_begun + 1
        with self._flush_lock:
            if self._last_flush_done < needed:
                self._flushes_begun += 1
                _flush_file(self._files[1])
                self._last_flush_done = self._flushes_begun

    def retrying[T](self, action: Callable[[], T], deadline: Deadline | None) -> T:
        """Run the action once, since a file has no outage to wait for."""
        return action()

    def close(self) -> None:
        with self._lock:
            self._disconnect()

    def pause(self) -> None:
        """Close the connection, and make every other thread wait until `resume`."""
        self._flush_lock.acquire()
        self._lock.acquire()
        self._disconnect()

    def resume(self) -> None:
        self._lock.release()
        self._flush_lock.release()

    def _is_in_place(self) -> bool:
        """SQLite would go on writing to files that have been deleted, and report nothing."""
        return [*map(_identity, self._files)] == self._opened

    def _connect(self) -> SqliteDatabase:
        db = SqliteDatabase(self._path, create=True)
        # A commit then survives a killed process, and after `flush` a power cut too.
        db.execute("PRAGMA synchronous = NORMAL")
        self._opened = [*map(_identity, self._files)]
        self._db = db
        return db

    def _reconnect(self) -> SqliteDatabase:
        self._disconnect()
        # In another file, every open call would have a fresh budget and no opening record.
        if _identity(self._files[0]) != self._opened[0]:
            raise LedgerError("it was moved, deleted or replaced; put it back, or start again")
        with opening(self._path):
            return self._connect()

    def _disconnect(self) -> None:
        if db := self._db:
            self._db = None
            with closing(db), suppress(sqlite3.Error):
                # SQLite would leave a moved ledger's last records behind, in the -wal file.
                if not self._is_in_place():
                    db.checkpoint()

    __del__ = _disconnect


def _flush_file(wal: str) -> None:
    """Flush the -wal file. SQLite has no lock on it, which closing a descriptor would drop."""
    try:
        descriptor = os.open(wal, os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
    except FileNotFoundError:
        pass  # SQLite flushed the ledger when the last connection closed, and removed this file.
    except OSError as error:
        raise LedgerError(f"it cannot be flushed to the disk: {error.strerror}") from None


def _identity(file: str) -> tuple[int, int] | None:
    try:
        found = os.stat(file)  # noqa: PTH116
    except OSError:
        return None
    return found.st_dev, found.st_ino


# A child that inherits an open connection believes that it holds the parent's file locks, and can
# lose committed records. So every connection is closed before a fork, and reopened on use.
_handles: weakref.WeakSet[FileHandle] = weakref.WeakSet()
_registry_lock = threading.Lock()
_paused: list[FileHandle] = []


def _before_fork() -> None:
    _registry_lock.acquire()
    for handle in list(_handles):
        handle.pause()
        _paused.append(handle)


def _after_fork() -> None:
    while _paused:
        _paused.pop().resume()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
