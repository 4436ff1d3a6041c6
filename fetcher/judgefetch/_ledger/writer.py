"""One process's handle on the ledger, safe across threads and forks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from judgefetch._base.deadline import Deadline
from judgefetch._base.ledger_location import Location
from judgefetch._ledger.backend import DATABASE_ERRORS, Database
from judgefetch._ledger.records import Record, insert
from judgefetch._ledger.sqlite_handle import FileHandle
from judgefetch_allowlist.reasons import InputError, Reason, ToolRefused

if TYPE_CHECKING:
    from judgefetch._ledger.postgres_pool import Pool


class Ledger:
    """Once it is open, whatever goes wrong with the database is `audit_failed`."""

    def __init__(self, location: Location) -> None:
        self.location = location
        self._connections = _connections_to(location)

    @contextmanager
    def reading(self) -> Iterator[Database]:
        try:
            with self._connections.connection(None) as db:
                yield db
        except (*DATABASE_ERRORS, InputError) as error:
            raise self._audit_failed(error) from error

    @contextmanager
    def writing(self, deadline: Deadline | None = None) -> Iterator[Database]:
        """One transaction. No other writer adds a record that `reading.find` missed inside it."""
        try:
            with self._connections.connection(deadline) as db, db.writing():
                yield db
        except (*DATABASE_ERRORS, InputError) as error:
            raise self._audit_failed(error) from error

    def append(self, *records: Record, deadline: Deadline | None = None) -> None:
        with self.writing(deadline) as db:
            for record in records:
                insert(db, record)

    def close(self) -> None:
        """Connections are opened again if the ledger is used again."""
        self._connections.close()

    def _audit_failed(self, why: Exception) -> ToolRefused:
        part = "disk" if isinstance(self.location, Path) else "server"
        hint = f"cannot use the ledger {self.location} ({why}); check its {part} and permissions"
        return ToolRefused(Reason.AUDIT_FAILED, hint)


def _connections_to(location: Location) -> "FileHandle | Pool":
    if isinstance(location, Path):
        return FileHandle(location)
    from judgefetch._ledger.postgres_pool import Pool

    return Pool(location)
