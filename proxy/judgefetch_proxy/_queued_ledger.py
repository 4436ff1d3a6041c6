"""The ledger, for hundreds of threads at once."""

import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from judgefetch._ledger.database import LOCK_WAIT_S
from judgefetch._ledger.writer import Ledger


class QueuedLedger(Ledger):
    """A writer waits for as long as those ahead of it get through.

    A lock is not fair. On a busy machine, a thread can lose it for the whole of `LOCK_WAIT_S`,
    and its request would be refused as `audit_failed` while the ledger was working.
    """

    def __init__(self, path: Path, patience: float = LOCK_WAIT_S) -> None:
        super().__init__(path)
        self._patience = patience
        self._turn = threading.Lock()
        self._written_at = 0.0

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        while not self._turn.acquire(timeout=self._patience):
            if time.monotonic() > self._written_at + self._patience:
                raise self._audit_failed("it is locked")
        try:
            with super().writing() as db:
                yield db
            self._written_at = time.monotonic()
        finally:
            self._turn.release()
