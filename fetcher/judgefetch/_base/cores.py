"""Keeping the many threads of a run on one core, which leaves the others to its workers.

Only one thread runs Python at a time. Spread over cores, they wake each other for the GIL some
sixty times for each page, and take about half as long again. This is only for speed: where the
system has no such setting, or refuses it, nothing changes.
"""

import ctypes
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_M_ARENA_MAX = -8

_allowed: set[int] = set()
"""The cores that the process had, for as long as it is kept on one."""


@contextmanager
def on_one_core() -> Iterator[None]:
    """Keep this thread, and those that it starts, on the core that the system last chose for it.

    Only a command may use this. In a library, the caller's callbacks would run on these threads,
    and whatever they started would stay on that core for good.
    """
    if sys.platform == "linux":
        with suppress(OSError):
            if os.sched_getscheduler(0) == os.SCHED_OTHER:  # Any other was somebody's choice.
                core = _current_core()
                _allowed.update(os.sched_getaffinity(0))
                os.sched_setaffinity(0, {core})
                # Under this policy, a thread that wakes does not interrupt the one that is running.
                os.sched_setscheduler(0, os.SCHED_BATCH, os.sched_param(0))
        # On one core the threads can share one heap. glibc would make many, each with its slack.
        with suppress(AttributeError):
            ctypes.CDLL(None).mallopt(_M_ARENA_MAX, 1)
    try:
        yield
    finally:
        on_every_core(0)
        _allowed.clear()


def _current_core() -> int:
    after_name = Path("/proc/thread-self/stat").read_bytes().rpartition(b")")[2]
    return int(after_name.split()[36])  # The field `processor` of proc_pid_stat(5).


def on_every_core(process: int) -> None:
    """Undo `on_one_core` for a process that inherited it, or with 0 for the calling thread."""
    if sys.platform == "linux" and _allowed:
        with suppress(OSError):
            os.sched_setaffinity(process, _allowed)
            os.sched_setscheduler(process, os.SCHED_OTHER, os.sched_param(0))
