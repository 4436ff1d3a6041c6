"""A ledger in PostgreSQL, where many writers commit at once.

Each connection that writes leases a hash chain of its own, so none waits for another's link. The
locks, which are all advisory, are taken in this order:

    maintenance    one erasure, merge or export at a time. Fetches never take it
    chain          a connection's lease, for as long as it is open
    gate           shared by every write. An erasure shuts it for each small batch that it deletes
    id             one call's budget, or its opening or end
"""

import itertools
import math
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from typing import Any

from judgefetch._base.ledger_location import PostgresUrl
from judgefetch._ledger import postgres_scrub, sql
from judgefetch._ledger.backend import (
    FORMAT_VERSION,
    Database,
    LedgerError,
    Scrubbed,
    Values,
)
from judgefetch._ledger.chain import SealedRow
from judgefetch._ledger.checkpoint import Tip, last_checkpoint
from judgefetch._ledger.evidence import Packed
from judgefetch._ledger.postgres_schema import LOCKS, prepare
from judgefetch._ledger.postgres_wire import Wire

_SETTLE_S = 60.0
_MAINTENANCE = f"{LOCKS}, 1"
_GATE = f"{LOCKS}, 2"
_CHAINS = LOCKS + 1
_IDS = LOCKS + 2

_SETTINGS = {
    "search_path": "judgefetch",
    "standard_conforming_strings": "on",
    "jit": "off",  # Compiling takes longer than our queries do.
    "enable_bitmapscan": "off",  # For a short period, it would read the whole index of calls.
    # The server releases the locks of a machine that has vanished.
    "tcp_keepalives_idle": "10",
    "tcp_keepalives_interval": "5",
    "tcp_keepalives_count": "3",
}
_FOR_FETCHES = {
    # The server gives up too, on a client that has stopped waiting or is frozen with a lock.
    "statement_timeout": "10s",
    "idle_in_transaction_session_timeout": "10s",
    # A plan is kept, and one made while the tables were small would go on scanning them.
    "enable_seqscan": "off",
}
# Without it, a crash of the server would lose attempts whose packets had left.
_WAIT_FOR_THE_DISK = (
    "SELECT set_config('synchronous_commit', 'on', false)"
    " WHERE current_setting('synchronous_commit') = 'off'"
)
_LEASE = (
    f"SELECT n FROM generate_series(1, 20000) AS n WHERE pg_try_advisory_lock({_CHAINS}, n) LIMIT 1"
)
_WRITERS = f"""
    SELECT virtualtransaction FROM pg_locks
    WHERE locktype = 'advisory' AND (classid, objid) = ({_GATE}) AND objsubid = 2
        AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
"""
_APPEND = (
    f"INSERT INTO records (chain, place, link, salt, seal, {sql.COLUMNS})"
    " VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
)


class _QueryResult(list[Any]):
    def fetchone(self) -> Any:
        return self[0] if self else None

    def fetchall(self) -> list[Any]:
        return self


class PostgresDatabase(Database):
    HAS_ONE_CHAIN = False
    PLACE = "chain, place"

    def __init__(self, url: PostgresUrl, *, create: bool, patience_s: float | None = None) -> None:
        """A connection for fetches has a `patience_s`. A command's queries may take any time."""
        self.location: PostgresUrl = url
        self.retrying: Callable[[Callable[[], list[Any]]], list[Any]] | None = None
        """If set, a query outside a transaction goes through it when the connection is lost."""
        self._patience_s = patience_s
        self._tip = Tip()
        self._unstored: dict[str, Packed] = {}
        self._is_writing = False
        self._in_transaction = False
        self._cursors = itertools.count()
        self._open(create=create)

    def execute(self, query: str, values: Values = ()) -> _QueryResult:
        if self.retrying is None or self._in_transaction:
            return _QueryResult(self.wire.ask(query, values))
        return _QueryResult(self.retrying(lambda: self._ask_afresh(query, values)))

    def stream(self, query: str, values: Values = (), *, batch: int = 1_000) -> Iterator[Any]:
        name = f"c{next(self._cursors)}"
        hold = "" if self._in_transaction else "WITH HOLD"
        self.wire.send(f"DECLARE {name} NO SCROLL CURSOR {hold} FOR {query}", values, once=True)
        while rows := self.wire.ask(f"FETCH {batch:d} FROM {name}", once=True):
            yield from rows
        self.wire.ask(f"CLOSE {name}", once=True)

    @contextmanager
    def writing(self, *, alone: bool = False) -> Iterator[None]:
        self._migrate()
        if self._chain is None:
            self._lease_chain()
        tip = self._tip
        self._is_writing = True
        try:
            # At this level, a statement sees what was committed while it waited for a lock.
            with self._transaction("READ COMMITTED"):
                lock = "pg_advisory_xact_lock" if alone else "pg_advisory_xact_lock_shared"
                self.wire.send(f"SELECT {lock}({_GATE})")
                yield
                # Last and in order, or two writers of the same evidence could deadlock.
                for _, row in sorted(self._unstored.items()):
                    self.wire.send(
                        "INSERT INTO evidence VALUES (?, ?, ?) ON CONFLICT DO NOTHING", row
                    )
        except BaseException:
            self._tip = tip
            raise
        finally:
            self._is_writing = False
            self._unstored.clear()

    def lock(self, id: str) -> None:
        if self._is_writing:
            self.wire.send(f"SELECT pg_advisory_xact_lock({_IDS}, hashtext(?))", (id,))

    def append(self, sealed: SealedRow) -> None:
        self._tip = Tip(self._tip.place + 1, sealed.link(self._tip.link))
        self.wire.send(_APPEND, (self._chain, *self._tip, sealed.salt, sealed.seal, *sealed.row))

    def store(self, evidence: Collection[Packed]) -> None:
        self._unstored.update((packed.hash, packed) for packed in evidence)

    @contextmanager
    def snapshot(self, *, lenient: bool = False) -> Iterator[None]:
        with self._transaction("REPEATABLE READ"):
            yield

    @contextmanager
    def settled_snapshot(self) -> Iterator[int | None]:
        self.wire.ask(f"SELECT pg_advisory_lock({_MAINTENANCE})")
        ((is_replica,),) = self.wire.ask("SELECT pg_is_in_recovery()")
        # A replica cannot see which writes are under way.
        settled = None if is_replica else self.settle()
        with self.snapshot():
            self.wire.ask(f"SELECT pg_advisory_unlock({_MAINTENANCE})")  # It takes the snapshot.
            yield settled

    @contextmanager
    def maintenance(self) -> Iterator[None]:
        self._migrate()
        self.wire.ask(f"SELECT pg_advisory_lock({_MAINTENANCE})")
        try:
            yield
        finally:
            if self.wire.is_open:
                self.wire.ask(f"SELECT pg_advisory_unlock({_MAINTENANCE})")

    def prepare_to_erase(self) -> None:
        ((may_erase,),) = self.wire.ask("SELECT has_table_privilege('evidence', 'DELETE')")
        if not may_erase:
            raise LedgerError("this role may not erase, or merge a ledger that has erasures")
        # With no statistics, as after a restore or a large merge, an erasure's joins are quadratic.
        self.wire.ask("ANALYZE records, evidence", once=True)

    def settle(self) -> int:
        # A writer passes the gate before it draws a `seq`, so later ones draw a higher one.
        last = self.last_seq()
        give_up = time.monotonic() + _SETTLE_S
        under_way = set(self.wire.ask(_WRITERS))
        while under_way:
            under_way.intersection_update(self.wire.ask(_WRITERS))
            if not under_way:
                break
            if time.monotonic() > give_up:
                raise LedgerError("another writer's transaction does not end")
            time.sleep(0.005)
        return last

    def scrub(self) -> Scrubbed:
        return postgres_scrub.scrub(self.wire, self.location)

    def takes_notes(self) -> bool:
        ((may_write,),) = self.wire.ask(
            "SELECT has_table_privilege('records', 'INSERT')"
            " AND current_setting('transaction_read_only') = 'off'"
        )
        return may_write and self.version == FORMAT_VERSION

    def damage(self) -> list[str]:
        """List nothing, since the server reports a damaged page when a query reads it."""
        return []

    def close(self) -> None:
        self.wire.close()

    def _open(self, *, create: bool) -> None:
        patience_s = self._patience_s
        self.wire = Wire(self.location, patience_s or math.inf)
        self._chain: int | None = None
        try:
            self.wire.until = time.monotonic() + (patience_s or _SETTLE_S)
            self.wire.notice_pooler()
            settings = dict(_SETTINGS)
            if patience_s:
                settings |= _FOR_FETCHES
            for setting in settings.items():
                self.wire.send("SELECT set_config(?, ?, false)", setting)
            self.wire.ask(_WAIT_FOR_THE_DISK)
            self.wire.until = None
            self.version = prepare(self.wire, self.location, create=create)
        except BaseException:
            self.close()
            raise

    def _migrate(self) -> None:
        if self.version < FORMAT_VERSION:
            self.version = prepare(self.wire, self.location, create=True)

    def _ask_afresh(self, query: str, values: Values) -> list[Any]:
        if not self.wire.is_open:
            self._open(create=False)
        return self.wire.ask(query, values)

    @contextmanager
    def _transaction(self, isolation: str) -> Iterator[None]:
        self.wire.send(f"BEGIN ISOLATION LEVEL {isolation}")
        self._in_transaction = True
        try:
            yield
        except BaseException:
            if self.wire.is_open:
                self.wire.ask("ROLLBACK")
            raise
        finally:
            self._in_transaction = False
        # After a failed query, a check still reports what it found. A write must not pass for done.
        if self.wire.is_open or self._is_writing:
            self.wire.ask("COMMIT")

    def _lease_chain(self) -> None:
        """Lease the first free chain, so there are only as many as have ever written at once."""
        ((chain,),) = self.wire.ask(_LEASE)
        last = "SELECT place, link FROM records WHERE chain = ? ORDER BY place DESC LIMIT 1"
        found = self.wire.ask(last, (chain,))
        if found:
            self._tip = Tip(*found[0])
        else:
            self._tip = last_checkpoint(self).tip(chain)
        self._chain = chain
