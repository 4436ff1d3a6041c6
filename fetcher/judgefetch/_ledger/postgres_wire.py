"""One connection to PostgreSQL, on which no wait outlasts its deadline.

psycopg's cursors wait without a limit, and make a round trip for each statement. So this uses its
libpq layer in pipeline mode: statements whose results are not needed travel with the next one
whose result is.
"""

import math
import re
import select
import time
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from judgefetch._base.extras import needs_extra
from judgefetch._base.ledger_location import PostgresUrl
from judgefetch._ledger.backend import ConnectionLost, LedgerError, PoolerError, Values
from judgefetch._ledger.postgres_settings import with_defaults

with needs_extra("postgres"):
    import psycopg
    from psycopg.adapt import PyFormat, Transformer
    from psycopg.conninfo import conninfo_to_dict
    from psycopg.pq import ConnStatus, DiagnosticField, ExecStatus, Format
    from psycopg.pq.abc import PGresult

_LOST_STATES = (b"08", b"57P")
"""How the codes begin for a failed connection, and for a server that is stopping or starting."""
_POOLER = "a pooler such as PgBouncer is in between, and must have pool_mode = session"
_PLACEHOLDER = re.compile(r"'[^']*'|::|(\?)|:([a-z_]+)")


class Wire:
    """Any error closes it, which rolls its transaction back and releases its locks."""

    def __init__(self, url: PostgresUrl, patience_s: float) -> None:
        self.until: float | None = None
        """A deadline, by `time.monotonic`. With none, each round trip may take `patience_s`."""
        self._patience_s = patience_s
        self._connection = _connect(url)
        self._pq = self._connection.pgconn
        self._pq.enter_pipeline_mode()
        self._adapter = Transformer()
        self._prepared: dict[object, bytes] = {}
        self._is_pooled = False

    @property
    def is_open(self) -> bool:
        return self._pq.status == ConnStatus.OK

    def notice_pooler(self) -> None:
        """Find out whether a pooler is in between, so that errors can name it."""
        # A pooler makes up the process id that it gives a client.
        ((process,),) = self.ask("SELECT pg_backend_pid()", once=True)
        self._is_pooled = process != self._pq.backend_pid

    def is_usable(self) -> bool:
        """Say whether an idle connection is good. It has nothing to read, unless it was ended."""
        return self.is_open and not self._is_ready(select.POLLIN, 0)

    def send(self, query: str, values: Values = (), *, once: bool = False) -> None:
        """Queue a statement. If it fails, the next `ask` does. `once` keeps no plan for it."""
        if values:
            query, names = _numbered(query)
            if isinstance(values, Mapping):
                values = [values[name] for name in names]
        try:
            dumped = self._adapter.dump_sequence(list(values), [PyFormat.AUTO] * len(values))
            types = self._adapter.types
            formats = self._adapter.formats
            if once:
                self._pq.send_query_params(query.encode(), dumped, types, formats, Format.BINARY)
                return
            name = self._prepared.get((query, types))
            if name is None:
                name = b"s%d" % len(self._prepared)
                self._prepared[query, types] = name
                self._pq.send_prepare(name, query.encode(), types)
            self._pq.send_query_prepared(name, dumped, formats, Format.BINARY)
        except psycopg.Error as error:
            self.close()
            raise _translated(error) from None

    def ask(self, query: str, values: Values = (), *, once: bool = False) -> list[Any]:
        """Run the queued statements and then this one, and give its rows."""
        self.send(query, values, once=once)
        try:
            result = self._round_trip(self.until or time.monotonic() + self._patience_s)
        except BaseException as error:
            self.close()
            if isinstance(error, psycopg.Error):
                raise _translated(error) from None
            raise
        if not result.ntuples:
            return []
        self._adapter.set_pgresult(result)
        return self._adapter.load_rows(0, result.ntuples, tuple)

    def close(self) -> None:
        self._connection.close()

    def _round_trip(self, until: float) -> PGresult:
        self._pq.pipeline_sync()
        while self._pq.flush():
            self._wait(select.POLLIN | select.POLLOUT, until)
        last = None
        while self.is_open:
            while self._pq.is_busy():
                self._wait(select.POLLIN, until)
            result = self._pq.get_result()
            if result is None:  # It separates two statements.
                continue
            if result.status == ExecStatus.PIPELINE_SYNC and last is not None:
                return last
            if result.status == ExecStatus.FATAL_ERROR:
                raise self._error_in(result)
            last = result
        raise ConnectionLost("the connection was lost")

    def _error_in(self, result: PGresult) -> LedgerError:
        # Not the error's detail, which may quote a row.
        message = result.error_field(DiagnosticField.MESSAGE_PRIMARY) or result.error_message
        why = _first_line(message.decode())
        state = result.error_field(DiagnosticField.SQLSTATE)
        if state is None or state.startswith(_LOST_STATES):
            return ConnectionLost(why)
        # Another client's prepared statement, a missing one, lost settings, or a shared chain.
        if self._is_pooled and state in (b"42P05", b"26000", b"42P01", b"23505", b"34000"):
            return PoolerError(f"{why}; {_POOLER}")
        return LedgerError(why)

    def _wait(self, events: int, until: float) -> None:
        if not self._is_ready(events, max(0.0, until - time.monotonic())):
            raise LedgerError("the server did not answer in time")
        self._pq.consume_input()

    def _is_ready(self, events: int, seconds: float) -> bool:
        poll = select.poll()
        poll.register(self._pq.socket, events)
        return bool(poll.poll(None if math.isinf(seconds) else seconds * 1000))


def _connect(url: PostgresUrl) -> psycopg.Connection[Any]:
    """Connect. The driver's errors hold the password, so ours has none of them attached."""
    failure: LedgerError
    try:
        return psycopg.connect(autocommit=True, **with_defaults(conninfo_to_dict(url.secret)))
    except psycopg.OperationalError as error:
        why = _first_line(error)
        if re.search("SSL|certificate", why):
            why += "; name the server's CA with sslrootcert= in the URL, or choose an sslmode="
        failure = ConnectionLost(why)
    except (psycopg.Error, UnicodeError):  # Its text quotes the URL.
        why = "the URL has an unknown parameter, or a space, % or & that is not percent-encoded"
        failure = LedgerError(why)
    raise failure


def _translated(error: psycopg.Error) -> LedgerError:
    if isinstance(error, psycopg.OperationalError):
        return ConnectionLost(_first_line(error))
    return LedgerError(_first_line(error))


def _first_line(error: object) -> str:
    return str(error).partition("\n")[0]


@lru_cache(maxsize=512)
def _numbered(query: str) -> tuple[str, list[str]]:
    """Write `$1` for `?` or `:name`, and list the names in the order of their numbers."""
    numbers: dict[str, int] = {}

    def number(match: re.Match[str]) -> str:
        question_mark, name = match.groups()
        if question_mark:
            name = str(len(numbers))
        elif name is None:  # A string or a cast.
            return match[0]
        if name not in numbers:
            numbers[name] = len(numbers) + 1
        return f"${numbers[name]}"

    return _PLACEHOLDER.sub(number, query), list(numbers)
