"""What the rest of `_ledger` needs of a database. SQLite and PostgreSQL each provide it."""

import sqlite3
from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Any, ClassVar, NamedTuple, Protocol

from judgefetch._base.ledger_location import Location
from judgefetch._ledger.chain import SealedRow
from judgefetch._ledger.evidence import Packed
from judgefetch_allowlist.reasons import InputError

FORMAT_VERSION = 3
type Values = Sequence[object] | Mapping[str, object]


class LedgerError(Exception):
    """The database cannot be used. The message holds no password and no evidence."""


class ConnectionLost(LedgerError):
    """The server hung up, or would not take a connection. It may be restarting."""


class PoolerError(LedgerError):
    """A pooler does not keep a connection's session. The message says what to change."""


DATABASE_ERRORS = (sqlite3.Error, LedgerError)


class Remainder(NamedTuple):
    """A place that still holds erased data."""

    kind: str
    place: str
    advice: str


class Scrubbed(NamedTuple):
    failure: str | None = None
    remaining: Sequence[Remainder] = ()
    """Where the database keeps deleted rows that are beyond our reach."""


class Rows(Protocol):
    def __iter__(self) -> Iterator[Any]: ...
    def fetchone(self) -> Any: ...
    def fetchall(self) -> list[Any]: ...


class Database(ABC):
    """One connection, for one thread at a time. Outside a block, each statement commits."""

    HAS_ONE_CHAIN: ClassVar[bool]
    PLACE: ClassVar[str]
    """SQL for two columns: a record's chain, and its position there, counted from 1."""

    location: Location
    version: int
    """The format's version. Reading leaves an old one as it is, and the first write migrates it."""

    @property
    def seal_columns(self) -> str:
        """SQL for the columns `salt` and `seal`, which came with version 3."""
        return "salt, seal" if self.version >= 3 else "NULL, NULL"

    @abstractmethod
    def execute(self, query: str, values: Values = ()) -> Rows: ...

    @abstractmethod
    def stream(self, query: str, values: Values = (), *, batch: int = 1_000) -> Iterator[Any]:
        """For a result of any size. At most `batch` rows are in memory."""

    @abstractmethod
    def writing(self, *, alone: bool = False) -> AbstractContextManager[None]:
        """A transaction, which rolls back on an exception. If `alone`, no other overlaps it."""

    @abstractmethod
    def lock(self, id: str) -> None:
        """Until `writing` ends, other writers that lock this id wait. Elsewhere it does nothing."""

    @abstractmethod
    def append(self, sealed: SealedRow) -> None:
        """Add a record to this connection's chain."""

    @abstractmethod
    def store(self, evidence: Collection[Packed]) -> None:
        """Add what is not there yet. It may not be readable until `writing` ends."""

    @abstractmethod
    def snapshot(self, *, lenient: bool = False) -> AbstractContextManager[None]:
        """Every query sees the ledger as the first one did. `lenient` mends text that is broken."""

    @abstractmethod
    def settled_snapshot(self) -> AbstractContextManager[int | None]:
        """A snapshot with no erasure or merge half done. It gives `settle`, where it can."""

    @abstractmethod
    def maintenance(self) -> AbstractContextManager[None]:
        """For an erasure, a merge or an export, of which only one runs at a time.

        In SQLite it is a single transaction. In PostgreSQL each `writing` inside it commits by
        itself, so that fetches go on meanwhile.
        """

    @abstractmethod
    def prepare_to_erase(self) -> None:
        """Fail now, and not halfway through, if this connection may not erase."""

    @abstractmethod
    def settle(self) -> int:
        """Wait for writes under way, and give a `seq` up to which every record is visible."""

    @abstractmethod
    def scrub(self) -> Scrubbed:
        """Clear deleted rows from storage, as far as possible."""

    @abstractmethod
    def takes_notes(self) -> bool:
        """Say whether this connection may write, and would not have to migrate first."""

    @abstractmethod
    def damage(self) -> list[str]:
        """What the database itself finds wrong with its storage."""

    @abstractmethod
    def close(self) -> None: ...

    def last_seq(self) -> int:
        return int(self.execute("SELECT coalesce(max(seq), 0) FROM records").fetchone()[0])


def require_known_version(version: int, location: object) -> None:
    if version > FORMAT_VERSION:
        raise InputError(
            f"{location}: ledger format version {version} is newer than {FORMAT_VERSION}, "
            "which this judgefetch reads; upgrade judgefetch"
        )
