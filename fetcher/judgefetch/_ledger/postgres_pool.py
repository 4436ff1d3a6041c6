"""The few connections that one process keeps to a ledger in PostgreSQL."""

import os
import threading
import time
import weakref
from collections.abc import Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, suppress

from judgefetch._base.deadline import Deadline
from judgefetch._base.ledger_location import PostgresUrl
from judgefetch._ledger.backend import Database, LedgerError
from judgefetch._ledger.database import opening
from judgefetch._ledger.postgres import PostgresDatabase
from judgefetch_allowlist.reasons import FetchError

MAX_CONNECTIONS = 4
PATIENCE_S = 5.0
"""How long to wait for the server where no fetch's deadline applies."""
GRACE_S = 1.0
"""The least time for a write, since the outcome of a fetch that timed out must be recorded too."""


class Pool:
    def __init__(self, url: PostgresUrl) -> None:
        self._url = url
        self.forget()
        with opening(url):
            self._idle.append(PostgresDatabase(url, create=True, patience_s=PATIENCE_S))
        _pools.add(self)

    @contextmanager
    def connection(self, deadline: Deadline | None) -> Iterator[Database]:
        until = time.monotonic() + _seconds_for(deadline)
        if not self._slots.acquire(timeout=until - time.monotonic()):
            raise LedgerError("every connection is waiting for the server")
        db = self._take_idle() or self._connect(until)
        db.wire.until = until if deadline else None
        try:
            yield db
        finally:
            self._give_back(db)

    def close(self) -> None:
        while db := self._take_idle():
            db.close()

    __del__ = close

    def forget(self) -> None:
        """Start with no connections. Closing inherited ones would end them for the parent too."""
        self._idle: list[PostgresDatabase] = []
        self._slots = threading.Semaphore(MAX_CONNECTIONS)

    def _take_idle(self) -> PostgresDatabase | None:
        with suppress(IndexError):
            while not (db := self._idle.pop()).wire.is_usable():
                db.close()
            return db
        return None

    def _give_back(self, db: PostgresDatabase | None) -> None:
        if db and db.wire.is_open:
            self._idle.append(db)
        self._slots.release()

    def _connect(self, until: float) -> PostgresDatabase:
        """On a thread, since nothing can interrupt a name lookup. A failure frees the slot."""
        made = Future[PostgresDatabase]()

        def connect() -> None:
            try:
                # A ledger that was dropped is not made again: every budget would start afresh.
                made.set_result(PostgresDatabase(self._url, create=False, patience_s=PATIENCE_S))
            except Exception as error:
                made.set_exception(error)

        try:
            try:
                threading.Thread(target=connect, name="judgefetch-ledger", daemon=True).start()
            except RuntimeError as error:
                made.set_exception(LedgerError(str(error)))
            if not wait([made], until - time.monotonic()).done:
                raise LedgerError("the server did not answer in time")
            return made.result()
        except BaseException:
            # The slot is kept until then, so a server that never answers gets only a few threads.
            made.add_done_callback(
                lambda _: self._give_back(None if made.exception() else made.result())
            )
            raise


def _seconds_for(deadline: Deadline | None) -> float:
    try:
        return max(deadline.remaining(), GRACE_S) if deadline else PATIENCE_S
    except FetchError:
        return GRACE_S


_pools: weakref.WeakSet[Pool] = weakref.WeakSet()


def _in_child() -> None:
    for pool in list(_pools):
        pool.forget()


os.register_at_fork(after_in_child=_in_child)
