"""One process's handle on the ledger, safe across threads and forks."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from judgefetch._ledger.database import LOCK_WAIT_S, connect
from judgefetch._ledger.records import Record, insert
from judgefetch_allowlist.reasons import InputError, Reason, ToolRefused


class Ledger:
    """Once it is open, whatever goes wrong with the file is `audit_failed`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._worked_at = 0.0
        with _registry_lock:
            self._db: sqlite3.Connection | None = connect(path, create=True)
            _ledgers.add(self)

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        # A lock is not fair, so a thread waits for as long as those ahead of it get through.
        while not self._lock.acquire(timeout=LOCK_WAIT_S):
            if time.monotonic() > self._worked_at + LOCK_WAIT_S:
                raise self._audit_failed("it is locked")
        try:
            self._db = self._db or connect(self.path, create=True)
            yield self._db
            self._worked_at = time.monotonic()
        except (sqlite3.Error, InputError) as error:
            raise self._audit_failed(str(error)) from error
        finally:
            self._lock.release()

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, which no other thread or process overlaps."""
        with self.reading() as db, db:
            db.execute("BEGIN IMMEDIATE")
            yield db

    def append(self, *records: Record) -> None:
        with self.writing() as db:
            for record in records:
                insert(db, record)

    def close(self) -> None:
        """It opens again if it is used again."""
        with self._lock:
            self._disconnect()

    def _disconnect(self) -> None:
        if db := getattr(self, "_db", None):
            self._db = None
            db.close()

    __del__ = _disconnect

    def _audit_failed(self, why: str) -> ToolRefused:
        hint = f"cannot use the ledger {self.path} ({why}); check its disk and permissions"
        return ToolRefused(Reason.AUDIT_FAILED, hint)


# A child that inherits an open connection believes that it holds the parent's file locks, and can
# lose committed records. So every connection is closed before a fork, and reopened on use.
_ledgers: weakref.WeakSet[Ledger] = weakref.WeakSet()
_registry_lock = threading.Lock()
_held: list[Ledger] = []


def _before_fork() -> None:
    _registry_lock.acquire()
    for ledger in list(_ledgers):
        ledger._lock.acquire()
        _held.append(ledger)
        ledger._disconnect()


def _after_fork() -> None:
    while _held:
        _held.pop()._lock.release()
    _registry_lock.release()


os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork)
