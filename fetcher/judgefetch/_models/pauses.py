"""Waiting out a provider that is overloaded. One busy reply pauses every thread of the run."""

import logging
import random
import threading
import time

MAX_OUTAGE_S = 300.0
"""How long one request is repeated while the provider is busy."""
FIRST_PAUSE_S = 0.5
_LONGEST_PAUSE_S = 30.0
_WORTH_A_WARNING_S = 4.0
_STAGGER = 0.25  # of the first pause, so that the threads do not all come back at once


class Pauses:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._is_stopped = threading.Event()
        self._until = 0.0
        self._next_s = FIRST_PAUSE_S

    def wait(self, at_least_s: float = 0.0) -> bool:
        """Wait for any pause to end. Returns False if the run has been stopped."""
        self._is_stopped.wait(at_least_s)
        while not self._is_stopped.is_set():
            left = self._until - time.monotonic()
            if left <= 0:
                return True
            self._is_stopped.wait(left + random.uniform(0, _STAGGER * FIRST_PAUSE_S))
        return False

    def begin(self, asked_for_s: float) -> None:
        """Pause for as long as the provider asks, or for twice as long as last time."""
        with self._lock:
            now = time.monotonic()
            if now < self._until:  # This request was sent before the pause began.
                self._until = max(self._until, now + asked_for_s)
                return
            seconds = max(self._next_s, asked_for_s)
            self._until = now + seconds
            self._next_s = min(2 * self._next_s, _LONGEST_PAUSE_S)
        if seconds >= _WORTH_A_WARNING_S:
            message = "judgefetch: the model's provider is busy, so the run waits for %.0f s"
            logging.getLogger("judgefetch").warning(message, seconds)

    def shorten(self) -> None:
        """Make the next pause a short one, since the provider has replied."""
        with self._lock:
            self._next_s = FIRST_PAUSE_S

    def stop(self) -> None:
        self._is_stopped.set()
