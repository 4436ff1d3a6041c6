"""The worker's side: read pages from standard input, under limits, until the parent goes away."""

import contextlib
import os
import pkgutil
import resource
import signal
import sys
import threading
import time
from collections.abc import Callable
from functools import cache

from selectolax.lexbor import SelectolaxError

from judgefetch._base.extras import MissingExtra
from judgefetch._text import wire
from judgefetch._text.page import PageText, too_much_memory
from judgefetch_allowlist.reasons import FetchError, Reason, ToolRefused

type _Task = Callable[[bytes, str], PageText]

_BASE_MEMORY = 300_000_000
_MEMORY_PER_BYTE = 60  # a page that is all short table cells needs about 50
_TIMERS = (signal.SIGALRM, signal.SIGPROF)


class _Watchdog(threading.Thread):
    """Ends a worker that is busy when its parent dies, or that outgrows its memory.

    On Linux the kernel refuses the memory first. macOS does not enforce RLIMIT_AS.
    """

    def __init__(self, parent: int) -> None:
        super().__init__(daemon=True)
        self._parent = parent
        self._memory = _BASE_MEMORY
        self._inherited = _peak_memory()  # Linux counts the parent's peak from before exec

    def allow(self, memory: int) -> None:
        # Never lowered: the heap may still be as large as an earlier page made it.
        self._memory = max(self._memory, memory)
        _limit(resource.RLIMIT_AS, self._memory)

    def run(self) -> None:
        while os.getppid() == self._parent:
            if _peak_memory() - self._inherited > self._memory:
                os._exit(wire.EXIT_OUT_OF_MEMORY)
            time.sleep(0.05)
        os._exit(0)


def _peak_memory() -> int:
    unit = 1 if sys.platform == "darwin" else 1024
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit


def _limit(which: int, value: int) -> None:
    # Refused by macOS, and where the hard limit is lower already.
    with contextlib.suppress(ValueError, OSError):
        resource.setrlimit(which, (value, resource.getrlimit(which)[1]))


def serve(parent: int) -> None:
    _limit(resource.RLIMIT_CORE, 0)
    # A timer's default action ends the process even inside C code. The parent may have changed it.
    signal.pthread_sigmask(signal.SIG_UNBLOCK, _TIMERS)
    for timer in _TIMERS:
        signal.signal(timer, signal.SIG_DFL)
    watchdog = _Watchdog(parent)
    watchdog.start()
    requests = sys.stdin.buffer
    replies = os.fdopen(1, "wb", buffering=1 << 16)
    sys.stdout = sys.stderr  # a library's print must not land in a reply
    _reply(wire.EXTRACT, b"<p>Imports and patterns are not charged to the first page.", "text/html")

    while header := requests.read(wire.REQUEST.size):
        seconds, cpu_seconds, task_size, type_size, body_size = wire.REQUEST.unpack(header)
        watchdog.allow(_BASE_MEMORY + _MEMORY_PER_BYTE * body_size)
        task = requests.read(task_size).decode()
        content_type = requests.read(type_size).decode()
        _set_timers(seconds, cpu_seconds)
        reply = _reply(task, requests.read(body_size), content_type)
        _set_timers(0, 0)
        replies.write(reply)
        replies.flush()


def _set_timers(seconds: float, cpu_seconds: float) -> None:
    signal.setitimer(signal.ITIMER_REAL, seconds)
    signal.setitimer(signal.ITIMER_PROF, cpu_seconds)


@cache
def _function(task: str) -> _Task:
    function: _Task = pkgutil.resolve_name(task)
    return function


def _reply(task: str, body: bytes, content_type: str) -> bytes:
    try:
        return _pack(None, _function(task)(body, content_type))
    except FetchError as error:
        refusal = error
    except (MemoryError, RecursionError, SelectolaxError):  # the parser fails only to allocate
        refusal = too_much_memory()
    except MissingExtra as error:
        refusal = ToolRefused(Reason.NON_TEXT, str(error))
    except Exception as error:  # its message might quote the page
        refusal = ToolRefused(Reason.INTERNAL_ERROR, f"{type(error).__name__} in the page parser")
    return _pack(refusal.reason, PageText(refusal.hint, ()))


def _pack(outcome: Reason | None, page: PageText) -> bytes:
    bits = sum(1 << wire.FLAGS.index(flag) for flag in page.flags)
    text = page.text.encode()
    record = page.paper_record.encode()
    header = wire.REPLY.pack(wire.OUTCOMES.index(outcome), bits, len(text), len(record))
    return header + text + record
