"""One process's handle on the ledger, safe across threads and forks."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from judgefetch._base.deadline import Deadline
from judgefetch._base.ledger_location import Location
from judgefetch._ledger.backend import DATABASE_ERRORS, Database
from judgefetch._ledger.reading import find
from judgefetch._ledger.records import Record, insert
from judgefetch._ledger.sqlite_handle import FileHandle
from judgefetch_allowlist.reasons import InputError, Reason, ToolRefused

if TYPE_CHECKING:
    from judgefetch._ledger.postgres_pool import ConnectionPool

type Change = Callable[[Database], None]
"""What is done inside a write transaction."""


class Ledger:
    """Once it is open, whatever goes wrong with the database is `audit_failed`."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._connections = _connections_to(location)

    @contextmanager
    def reading(self) -> Iterator[Database]:
        with self._failing_closed(), self._connections.connection(None) as db:
            yield db

    @contextmanager
    def writing(self, deadline: Deadline | None = None) -> Iterator[Database]:
        """One transaction. No other writer adds a record that `reading.find` missed inside it."""
        with self._failing_closed(), self._connections.connection(deadline) as db, db.writing():
            yield db

    def write(self, change: Change, deadline: Deadline | None = None) -> None:
        """Make a change in one transaction, and again if the connection is lost meanwhile.

        The first may have been committed all the same, so twice must be the same as once.
        """

        def transact() -> None:
            with self._connections.connection(deadline) as db, db.writing():
                change(db)

        with self._failing_closed():
            self._connections.retrying(transact, deadline)

    def write_once(self, record: Record, change: Change, deadline: Deadline | None = None) -> None:
        """As `write`, for a change that adds this record. The record shows that it was made."""
        is_first_try = True

        def change_once(db: Database) -> None:
            nonlocal is_first_try
            is_needed = is_first_try or find(db, record.id, record.kind) is None
            is_first_try = False
            if is_needed:
                change(db)

        self.write(change_once, deadline)

    def append(self, *records: Record, deadline: Deadline | None = None) -> None:
        def insert_all(db: Database) -> None:
            for record in records:
                insert(db, record)

        if records:
            self.write_once(records[0], insert_all, deadline)

    def flush(self) -> None:
        """Wait until what has been written would survive a power cut."""
        with self._failing_closed():
            self._connections.flush()

    def close(self) -> None:
        """Connections are opened again if the ledger is used again."""
        self._connections.close()

    @contextmanager
    def _failing_closed(self) -> Iterator[None]:
        try:
            yield
        except (*DATABASE_ERRORS, InputError) as error:
            part = "disk" if isinstance(self.location, Path) else "server"
            fix = f"check its {part} and permissions"
            hint = f"cannot use the ledger {self.location} ({error}); {fix}"
            raise ToolRefused(Reason.AUDIT_FAILED, hint) from error


def _connections_to(location: Location) -> "FileHandle | ConnectionPool":
    if isinstance(location, Path):
        return FileHandle(location)
    from judgefetch._ledger.postgres_pool import ConnectionPool

    return ConnectionPool(location)
