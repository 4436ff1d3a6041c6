"""One process's handle on the ledger, safe across threads and forks."""

import os
import sqlite3
import threading
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from judgefetch._ledger.database import LOCK_WAIT_S, Database, connect, write_transaction
from judgefetch._ledger.records import Record, insert
from judgefetch_allowlist.reasons import InputError, Reason, ToolRefused


class Ledger:
    """Once it is open, whatever goes wrong with the file is `audit_failed`."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._lock = threading.Lock()
        self._last_success_at = 0.0
        self._db: Database | None = None
        with _registry_lock:
            self._db = connect(path, create=True)
            _ledgers.add(self)

    @contextmanager
    def reading(self) -> Iterator[Database]:
        # A lock is not fair, so a thread waits for as long as those ahead of it get through.
        while not self._lock.acquire(timeout=LOCK_WAIT_S):
            if time.monotonic() > self._last_success_at + LOCK_WAIT_S:
                raise self._audit_failed("it is locked")
        try:
            self._db = self._db or connect(self.path, create=True)
            yield self._db
            self._last_success_at = time.monotonic()
        except (sqlite3.Error, InputError) as error:
            raise self._audit_failed(str(error)) from error
        finally:
            self._lock.release()

    @contextmanager
    def writing(self) -> Iterator[Database]:
        """One transaction, which no other thread or process overlaps."""
        with self.reading() as db, write_transaction(db):
            yield db

    def append(self, *records: Record) -> None:
        with self.writing() as db:
            for record in records:
                insert(db, record)

    def close(self) -> None:
        """The connection is reopened if the ledger is used again."""
        with self._lock:
            self._disconnect()

    def pause(self) -> None:
        """Close the connection, and make every other thread wait until `resume`."""
        self._lock.acquire()
        self._disconnect()

    def resume(self) -> None:
        self._lock.release()

    def _disconnect(self) -> None:
        if db := self._db:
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
_paused: list[Ledger] = []


def _before_fork() -> None:
    _registry_lock.acquire()
    for ledger in list(_ledgers):
        ledger.pause()
        _paused.append(ledger)


def _after_fork() -> None:
    while _paused:
        _paused.pop().resume()
    _registry_lock.release()


if hasattr(os, "register_at_fork"):  # Windows has no fork.
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
