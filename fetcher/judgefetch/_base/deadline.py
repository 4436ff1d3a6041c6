"""One clock for a whole fetch: per-read timeouts never end a reply that drips."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

from judgefetch_allowlist.reasons import FetchFailed, Reason


class Deadline:
    def __init__(self, seconds: float) -> None:
        self.ignores_own_queues = False
        """Whether the wait for a parser is left out, as it is in a run of many pages."""
        self._seconds = seconds
        self._end = time.monotonic() + seconds

    def remaining(self) -> float:
        """The seconds left, always above zero: with none left it raises `timeout`."""
        left = self._end - time.monotonic()
        if left <= 0:
            raise self.expired()
        return left

    @property
    def has_passed(self) -> bool:
        return time.monotonic() >= self._end

    def expired(self) -> FetchFailed:
        hint = f"not done within {self._seconds:g} s; raise limits.timeout_s"
        return FetchFailed(Reason.TIMEOUT, hint)

    @contextmanager
    def paused(self) -> Iterator[None]:
        """For time that is a person's, not the network's."""
        start = time.monotonic()
        try:
            yield
        finally:
            self._end += time.monotonic() - start
