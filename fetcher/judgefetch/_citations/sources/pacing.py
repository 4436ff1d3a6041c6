"""How many fetches a run has under way: many, and fewer when they become slow.

A fetch waits here before its deadline starts, so the run's own queue never times a page out.
"""

import threading
from collections.abc import Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager

from judgefetch._base.deadline import Deadline

_AT_FIRST = 32
_AT_LEAST = 8
# Shares of the timeout. A busy CPU or a full link makes every fetch slower, well before one fails.
_QUICK = 0.2
_SLOW = 0.4


class Pacer:
    def __init__(self, timeout_s: float, most: int) -> None:
        self._timeout_s = timeout_s
        self._most = most
        self._window = float(min(_AT_FIRST, most))
        self._running: set[Deadline] = set()
        self._is_stopped = False
        self._changed = threading.Condition()

    @contextmanager
    def turn(self) -> Iterator[Deadline]:
        """Wait for room, and give the fetch its deadline."""
        with self._changed:
            self._changed.wait_for(lambda: self._room() > 0 or self._is_stopped)
            self._require_wanted()
            deadline = Deadline(self._timeout_s)
            self._running.add(deadline)
        try:
            yield deadline
        finally:
            with self._changed:
                self._running.remove(deadline)
                self._adjust(deadline.share_used)
                self._changed.notify(max(self._room(), 0))
            self._require_wanted()  # A fetch that was cut short says nothing about its page.

    def stop(self) -> None:
        """End every fetch, since the run was interrupted. What has not begun is never sent."""
        with self._changed:
            self._is_stopped = True
            for deadline in self._running:
                deadline.end_now()
            self._changed.notify_all()

    def _room(self) -> int:
        return int(self._window) - len(self._running)

    def _require_wanted(self) -> None:
        if self._is_stopped:
            raise CancelledError

    def _adjust(self, share: float) -> None:
        if share < _QUICK:
            self._window = min(self._window + 1, self._most)
        elif share > _SLOW:
            self._window = max(self._window * 0.9, min(_AT_LEAST, self._most))
