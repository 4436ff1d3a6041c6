"""How many fetches a run has under way: many in all, few on each host, and fewer when slow.

A fetch waits here before its deadline starts, so the run's own queue never times a page out.
"""

import threading
import time
from collections import Counter, deque
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from judgefetch._base.config import Limits
from judgefetch_allowlist.rules.urls import host_of

_PER_HOST = 6  # as many as a browser opens
_AT_FIRST, _AT_LEAST = 32, 8
# Shares of the timeout. A busy CPU or a full link makes every fetch slower, well before one fails.
_QUICK, _SLOW = 0.2, 0.4


class Pacer:
    def __init__(self, limits: Limits, most: int) -> None:
        is_chosen = "max_per_host" in limits.model_fields_set
        self._per_host = limits.max_per_host if is_chosen else _PER_HOST
        self._timeout_s, self._most = limits.timeout_s, most
        self._window = float(min(_AT_FIRST, most))
        self._lock = threading.Lock()
        self._running = 0
        self._is_stopped = False
        self._on_host = Counter[str | None]()
        self._waiting: deque[tuple[str | None, threading.Event]] = deque()

    @contextmanager
    def turn(self, url: str) -> Iterator[None]:
        host, ready = host_of(url), threading.Event()
        with self._lock:
            self._waiting.append((host, ready))
            self._start_waiting()
        ready.wait()
        if self._is_stopped:
            raise CancelledError
        started = time.monotonic()
        try:
            yield
        finally:
            with self._lock:
                self._running -= 1
                self._on_host[host] -= 1
                if not self._on_host[host]:
                    del self._on_host[host]
                self._adjust((time.monotonic() - started) / self._timeout_s)
                self._start_waiting()

    def stop(self) -> None:
        """The run was interrupted, so what has not begun is never sent."""
        with self._lock:
            self._is_stopped = True
            self._start_waiting()

    def _adjust(self, share: float) -> None:
        if share < _QUICK:
            self._window = min(self._window + 1, self._most)
        elif share > _SLOW:
            self._window = max(self._window * 0.9, _AT_LEAST)

    def _start_waiting(self) -> None:
        for entry in list(self._waiting):
            host, ready = entry
            if self._running >= self._window and not self._is_stopped:
                return
            if self._on_host[host] < self._per_host or self._is_stopped:
                self._waiting.remove(entry)
                self._running += 1
                self._on_host[host] += 1
                ready.set()
