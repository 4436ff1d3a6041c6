"""Clearing deleted rows out of PostgreSQL's files, and naming what cannot be cleared."""

import time
from contextlib import closing

from judgefetch._base.ledger_location import PostgresUrl
from judgefetch._ledger.backend import LedgerError, Remainder, Scrubbed
from judgefetch._ledger.postgres_wire import Wire

REWRITE_S = 3.0
"""The longest that the rewriting of one table may hold up fetches."""
_MAX_REWRITTEN_BYTES = 1_000_000_000
_TABLES = ("judgefetch.evidence", "judgefetch.records")

# A rewrite copies the deleted rows that an older transaction, or a replica, could still see.
_HAS_OLDER_READER = """
    SELECT EXISTS (
        SELECT 1 FROM (
            SELECT backend_xmin AS oldest FROM pg_stat_activity
            WHERE coalesce(datname, current_database()) = current_database()
                AND backend_type IS DISTINCT FROM 'autovacuum worker'
            UNION ALL SELECT xmin FROM pg_replication_slots
        ) AS readers WHERE age(oldest) > age(CAST(CAST(? AS text) AS xid)))
"""


def scrub(wire: Wire, url: PostgresUrl) -> Scrubbed:
    """Rewrite the tables if that is quick. Otherwise only free the space, and name them."""
    advice = "it is overwritten in time; archives, backups and replicas have their own retention"
    log = Remainder("wal", f"the write-ahead log (WAL) of {url}", advice)
    try:
        obstacle = _rewrite(url)
        if obstacle is None:
            return Scrubbed(remaining=[log])
        wire.ask("VACUUM (TRUNCATE false, ANALYZE) evidence, records", once=True)
    except LedgerError as error:
        return Scrubbed(str(error), [log])
    advice = f"{obstacle}; between runs, run VACUUM FULL {', '.join(_TABLES)}"
    return Scrubbed(remaining=[Remainder("tables", f"the tables' files of {url}", advice), log])


def _rewrite(url: PostgresUrl) -> str | None:
    """Return what was in the way, if anything. An error closes a connection, so it has its own."""
    with closing(Wire(url, patience_s=60)) as wire:
        if sum(_of_tables(wire, "pg_total_relation_size")) > _MAX_REWRITTEN_BYTES:
            return "they are too large to rewrite while fetches wait"
        if not _outwait_older_readers(wire):
            return "an older transaction can still see the erased rows"
        old_files = _of_tables(wire, "pg_relation_filenode")
        wire.ask(f"SET statement_timeout = {REWRITE_S * 1000:.0f}", once=True)
        try:
            for table in _TABLES:
                wire.ask(f"VACUUM (FULL, ANALYZE) {table}", once=True)
            # Version 2 let the planner sample case ids. Only the database's owner may do this.
            wire.ask("VACUUM FULL pg_catalog.pg_statistic", once=True)
        except LedgerError as error:
            return f"they were not rewritten ({error})"
        if set(old_files) & set(_of_tables(wire, "pg_relation_filenode")):
            return "only their owner can rewrite them"
    return None


def _of_tables(wire: Wire, function: str) -> list[int]:
    calls = ", ".join(f"{function}('{table}')" for table in _TABLES)
    return list(wire.ask(f"SELECT {calls}", once=True)[0])


def _outwait_older_readers(wire: Wire) -> bool:
    ((now,),) = wire.ask("SELECT CAST(xid(pg_current_xact_id()) AS text)", once=True)
    give_up = time.monotonic() + REWRITE_S
    while wire.ask(_HAS_OLDER_READER, (now,), once=True)[0][0]:
        if time.monotonic() > give_up:
            return False
        time.sleep(0.02)
    return True
