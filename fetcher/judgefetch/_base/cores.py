"""Keeping the many threads of a run on one core, which leaves the others to its workers.

Only one thread runs Python at a time. Spread over cores, they wake each other for the GIL some
sixty times for each page, and take about half as long again. This is only for speed: where the
system has no such setting, or refuses it, nothing changes.
"""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_thread = threading.local()


class OneCore:
    """The core that the calling thread is on. The system chose it, so it is likely to be free."""

    def __init__(self) -> None:
        self._core: int | None = None
        self._allowed: set[int] = set()
        if outer := getattr(_thread, "kept_on", None):
            self._core, self._allowed = outer._core, outer._allowed  # noqa: SLF001
        elif sys.platform == "linux":
            with suppress(OSError):
                if os.sched_getscheduler(0) == os.SCHED_OTHER:  # Any other was somebody's choice.
                    fields = Path("/proc/thread-self/stat").read_bytes().rpartition(b")")[2].split()
                    self._core, self._allowed = int(fields[36]), os.sched_getaffinity(0)

    def join(self) -> None:
        """Keep the calling thread here."""
        if sys.platform == "linux" and self._core is not None:
            _thread.kept_on = self
            # Under this policy, a thread that wakes does not interrupt the one that is running.
            _place(0, {self._core}, os.SCHED_BATCH)

    def release(self, process: int = 0) -> None:
        """Undo `join` for a process that inherited it, or else for the calling thread."""
        if sys.platform == "linux" and self._core is not None:
            _place(process, self._allowed, os.SCHED_OTHER)


@contextmanager
def on_one_core() -> Iterator[None]:
    """For a thread that is ours to place, as a command's is and a library's caller's is not."""
    core = OneCore()
    core.join()
    try:
        yield
    finally:
        _thread.kept_on = None
        core.release()


def on_every_core(process: int) -> None:
    """For a process that the calling thread has just started."""
    if core := getattr(_thread, "kept_on", None):
        core.release(process)


def _place(task: int, cores: set[int], policy: int) -> None:
    if sys.platform == "linux":
        with suppress(OSError):
            os.sched_setaffinity(task, cores)
            os.sched_setscheduler(task, policy, os.sched_param(0))
