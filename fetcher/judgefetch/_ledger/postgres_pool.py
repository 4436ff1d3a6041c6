"""The few connections that one process keeps to a ledger in PostgreSQL."""

import os
import threading
import time
import weakref
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager, nullcontext
from functools import partial

from judgefetch._base.deadline import Deadline
from judgefetch._base.ledger_location import PostgresUrl
from judgefetch._ledger.backend import ConnectionLost, Database, LedgerError
from judgefetch._ledger.database import opening
from judgefetch._ledger.postgres import PostgresDatabase
from judgefetch_allowlist.reasons import FetchError

MAX_CONNECTIONS = 4
PATIENCE_S = 5.0
"""How long to wait for the server where no fetch's deadline applies."""
GRACE_S = 1.0
"""The least time for a write, since the outcome of a fetch that timed out must be recorded too."""
OUTAGE_S = 30.0
"""How long to wait for a server that is down. After that, each use tries it once."""
_RETRY_EVERY_S = 0.25


class ConnectionPool:
    def __init__(self, url: PostgresUrl) -> None:
        self._url = url
        self._down_since: float | None = None
        self.forget()
        with opening(url):
            self._idle.append(PostgresDatabase(url, create=True, patience_s=PATIENCE_S))
        _pools.add(self)

    @contextmanager
    def connection(self, deadline: Deadline | None) -> Iterator[Database]:
        db = self.retrying(lambda: self._take(deadline), deadline)
        db.retrying = None if deadline else partial(self.retrying, deadline=None)
        try:
            yield db
        finally:
            db.retrying = None
            self._give_back(db)

    def retrying[T](self, action: Callable[[], T], deadline: Deadline | None) -> T:
        """Run an action again while the server is down. That wait is not the fetch's own."""
        give_up = time.monotonic() + OUTAGE_S
        while True:
            try:
                result = action()
            except ConnectionLost:
                now = time.monotonic()
                down_since = self._down_since or now
                self._down_since = down_since
                if now >= min(give_up, down_since + OUTAGE_S):
                    raise
                with deadline.paused() if deadline else nullcontext():
                    time.sleep(_RETRY_EVERY_S)
            else:
                self._down_since = None
                return result

    def flush(self) -> None:
        """Do nothing, since every commit waits for the server's disk."""

    def close(self) -> None:
        while db := self._take_idle():
            db.close()

    __del__ = close

    def forget(self) -> None:
        """Start with no connections. Closing inherited ones would end them for the parent too."""
        self._idle: list[PostgresDatabase] = []
        self._slots = threading.Semaphore(MAX_CONNECTIONS)

    def _take(self, deadline: Deadline | None) -> PostgresDatabase:
        until = time.monotonic() + _seconds_for(deadline)
        if not self._slots.acquire(timeout=until - time.monotonic()):
            raise LedgerError("every connection is waiting for the server")
        # Many threads take turns to find a server down, and none of that time is a fetch's own.
        with deadline.paused() if deadline and self._down_since else nullcontext():
            db = self._take_idle() or self._connect(until)
        db.wire.until = until if deadline else None
        return db

    def _take_idle(self) -> PostgresDatabase | None:
        while True:
            try:
                db = self._idle.pop()
            except IndexError:
                return None
            if db.wire.is_usable():
                return db
            db.close()

    def _give_back(self, db: PostgresDatabase | None) -> None:
        if db and db.wire.is_open:
            self._idle.append(db)
        self._slots.release()

    def _connect(self, until: float) -> PostgresDatabase:
        """Connect on a thread, since nothing can interrupt a lookup. A failure frees the slot."""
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
    if deadline is None:
        return PATIENCE_S
    try:
        return max(deadline.remaining(), GRACE_S)
    except FetchError:
        return GRACE_S


_pools: weakref.WeakSet[ConnectionPool] = weakref.WeakSet()


def _in_child() -> None:
    for pool in list(_pools):
        pool.forget()


os.register_at_fork(after_in_child=_in_child)
