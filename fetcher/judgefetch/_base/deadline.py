"""One clock for a whole fetch: per-read timeouts never end a reply that drips."""

import math
import time
from collections.abc import Iterator
from contextlib import contextmanager

from judgefetch_allowlist.reasons import FetchFailed, Reason


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.is_in_a_run = False
        """The fetch is one of many, so the waits for its host and for a parser are left out."""
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def remaining(self) -> float:
        """Return the seconds left, always above zero. With none left, raise `timeout`."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.expired()
        return left

    @property
    def has_passed(self) -> bool:
        return time.monotonic() >= self._end

    @property
    def share_used(self) -> float:
        return 1 - (self._end - time.monotonic()) / self._seconds

    def end_now(self) -> None:
        self._end = -math.inf

    def expired(self) -> FetchFailed:
        hint = f"not done within {self._seconds:g} s; raise limits.timeout_s"
        return FetchFailed(Reason.TIMEOUT, hint)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """Stop the clock, for time that is a person's or our own queue's, and not the network's."""
        start = time.monotonic()
        try:
            yield
        finally:
            self._end += time.monotonic() - start
