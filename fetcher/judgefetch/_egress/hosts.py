"""Kept for each host: idle connections, requests under way, failures and requests to slow down.

All of it is keyed by name and port, never by address. A connection that was verified for one name
must not serve another name on the same address.
"""

import math
import os
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from judgefetch._base.config import Limits
from judgefetch._base.deadline import Deadline
from judgefetch._egress.connection import Connection
from judgefetch_allowlist.reasons import FetchFailed, Reason

_FAILURES_TO_OPEN = 5
_OPEN_S = 30.0
_MAX_PAUSE_S = 60.0
_FIRST_SPACING_S = 0.05
_MAX_SPACING_S = 1.0
_MAX_HOSTS = 4096
_PER_HOST_IN_A_RUN = 6  # as many as a browser opens, since a run keeps a host busy for long
# The seconds between requests that keep within what these services ask of anonymous programs.
_LEAST_SPACING_S = {
    "arxiv.org": 0.5,  # bursts of four, with a second's rest after each
    "pubmed.ncbi.nlm.nih.gov": 0.34,  # three a second
    "pmc.ncbi.nlm.nih.gov": 0.34,
    "api.crossref.org": 0.25,  # It also answers 429 past a limit that it may change.
}


@dataclass
class _Host:
    users: int = 0
    """Requests under way or waiting."""
    waiting: deque[threading.Event] = field(default_factory=deque)
    idle: list[Connection] = field(default_factory=list)
    failures: int = 0
    failed_at: float = 0.0
    paused_until: float = -math.inf
    """When the wait that the host last asked for ends."""
    spacing: float = 0.0
    """The time between requests after such a wait, so that the queue does not arrive at once."""
    next_start: float = 0.0


def _idle_limit() -> int:
    """A run that cites more hosts than this pays a lookup and a handshake for most pages."""
    open_files = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else 0
    return min(max(open_files // 4, 128), 512)


class Hosts:
    def __init__(self, limits: Limits) -> None:
        self._max_per_host = limits.max_per_host
        is_chosen = "max_per_host" in limits.model_fields_set
        self._max_in_a_run = limits.max_per_host if is_chosen else _PER_HOST_IN_A_RUN
        self._max_idle = max(_idle_limit(), limits.max_per_host)
        self._lock = threading.Lock()
        self._hosts: dict[str, _Host] = {}
        self._idle: dict[Connection, _Host] = {}
        """Oldest first."""

    @contextmanager
    def turn(self, authority: str, deadline: Deadline) -> Iterator[None]:
        """Wait, first come first served, until the host has room for one more request."""
        deadline.remaining()
        most = self._max_in_a_run if deadline.is_in_a_run else self._max_per_host
        ready = None
        with self._lock:
            host = self._hosts.get(authority) or self._add(authority)
            host.users += 1
            if host.users > most:
                ready = threading.Event()
                host.waiting.append(ready)
        try:
            if ready and deadline.is_in_a_run:
                with deadline.paused():
                    ready.wait()
                deadline.remaining()
            elif ready and not ready.wait(deadline.remaining()):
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

    def wait_to_send(self, authority: str, deadline: Deadline) -> None:
        """Inside a turn. It refuses at once if the host's pause would outlast the deadline."""
        host = self._hosts[authority]
        least = _LEAST_SPACING_S.get(authority, 0.0)
        while least or time.monotonic() < host.paused_until + _MAX_PAUSE_S:
            with self._lock:
                now = time.monotonic()
                start = max(now, host.paused_until, host.next_start)
                if start - now >= deadline.remaining():
                    wait = f"nothing is sent to it for {start - now:.0f} s"
                    raise FetchFailed(Reason.CIRCUIT_OPEN, f"{authority} asked for a pause; {wait}")
                host.next_start = start + max(host.spacing, least)
            time.sleep(start - now)
            if host.paused_until <= start:  # Or else it has asked again meanwhile.
                return

    def slow_down(self, authority: str, seconds: float) -> None:
        """The host answered 429 or 503, which holds for all of its pages."""
        with self._lock:
            host = self._hosts[authority]
            now = time.monotonic()
            if now > host.paused_until:  # Or else the request was sent before the pause began.
                is_again = now < host.paused_until + _MAX_PAUSE_S
                host.spacing = (
                    min(host.spacing * 2, _MAX_SPACING_S) if is_again else _FIRST_SPACING_S
                )
                host.next_start = 0.0
            host.paused_until = max(host.paused_until, now + min(seconds, _MAX_PAUSE_S))

    def note_connect(self, authority: str, *, worked: bool) -> None:
        """Only connecting counts: one bad page must not shut out a host's honest ones."""
        with self._lock:
            host = self._hosts[authority]
            host.failures = 0 if worked else host.failures + 1
            host.failed_at = time.monotonic()

    def take(self, authority: str) -> Connection | None:
        while True:
            with self._lock:
                idle = self._hosts[authority].idle
                if not idle:
                    return None
                connection = idle.pop()
                del self._idle[connection]
            if connection.is_reusable:
                return connection
            connection.close()

    def keep(self, authority: str, connection: Connection) -> None:
        with self._lock:
            host = self._hosts[authority]
            self._idle[connection] = host
            host.idle.append(connection)
            self._trim_idle(self._max_idle)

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
        if len(self._hosts) >= _MAX_HOSTS:
            unused = next((name for name, host in self._hosts.items() if not host.users), None)
            if unused:
                del self._hosts[unused]
        return self._hosts.setdefault(authority, _Host())
