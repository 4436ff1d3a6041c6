"""What is kept per host: idle connections, requests under way and recent failures.

All of it is keyed by name and port, never by address. A connection that was verified for one name
must not serve another name on the same address.
"""

import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from judgefetch._base.deadline import Deadline
from judgefetch._egress.connection import Connection
from judgefetch_allowlist.reasons import FetchFailed, Reason

_FAILURES_TO_OPEN = 5
_OPEN_S = 30.0
_MAX_IDLE = 128
_MAX_HOSTS = 4096


@dataclass
class _Host:
    users: int = 0
    """Requests under way or waiting."""
    waiting: deque[threading.Event] = field(default_factory=deque)
    idle: list[Connection] = field(default_factory=list)
    failures: int = 0
    failed_at: float = 0.0


class Hosts:
    def __init__(self, max_per_host: int) -> None:
        self._max_per_host = max_per_host
        self._lock = threading.Lock()
        self._hosts: dict[str, _Host] = {}
        self._idle: dict[Connection, _Host] = {}
        """Oldest first."""

    @contextmanager
    def turn(self, authority: str, deadline: Deadline) -> Iterator[None]:
        """Wait, first come first served, until the host has room for one more request."""
        wait, ready = deadline.remaining(), None
        with self._lock:
            host = self._hosts.get(authority) or self._add(authority)
            host.users += 1
            if host.users > self._max_per_host:
                host.waiting.append(ready := threading.Event())
        try:
            if ready and not ready.wait(wait):
                hint = f"queued behind other requests to {authority}; raise limits.max_per_host"
                raise FetchFailed(Reason.TIMEOUT, hint)
            if host.failures >= _FAILURES_TO_OPEN and time.monotonic() < host.failed_at + _OPEN_S:
                hint = f"{authority} failed {host.failures} times running; it rests {_OPEN_S:g} s"
                raise FetchFailed(Reason.CIRCUIT_OPEN, hint)
            yield
        finally:
            with self._lock:
                host.users -= 1
                if ready and not ready.is_set():
                    host.waiting.remove(ready)
                elif host.waiting:
                    host.waiting.popleft().set()

    def note_connect(self, authority: str, *, worked: bool) -> None:
        """Only connecting counts: one bad page must not shut out a host's honest ones."""
        with self._lock:
            host = self._hosts[authority]
            host.failures = 0 if worked else host.failures + 1
            host.failed_at = time.monotonic()

    def take(self, authority: str) -> Connection | None:
        while True:
            with self._lock:
                if not (idle := self._hosts[authority].idle):
                    return None
                del self._idle[connection := idle.pop()]
            if connection.is_reusable:
                return connection
            connection.close()

    def keep(self, authority: str, connection: Connection) -> None:
        with self._lock:
            host = self._idle[connection] = self._hosts[authority]
            host.idle.append(connection)
            self._trim_idle(max(_MAX_IDLE, self._max_per_host))

    def close(self) -> None:
        with self._lock:
            self._trim_idle(0)

    def _trim_idle(self, most: int) -> None:
        while len(self._idle) > most:
            oldest = next(iter(self._idle))
            self._idle.pop(oldest).idle.remove(oldest)
            oldest.close()

    def _add(self, authority: str) -> _Host:
        # On the open web there is no end to host names.
        if len(self._hosts) >= _MAX_HOSTS and (
            unused := next((name for name, host in self._hosts.items() if not host.users), None)
        ):
            del self._hosts[unused]
        return self._hosts.setdefault(authority, _Host())
