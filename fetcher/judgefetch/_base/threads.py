"""Serving async callers. The core is synchronous, and runs on threads of its own.

The loop's default executor has too few threads for work that mostly waits.
"""

import asyncio
import contextvars
import os
import threading
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache

_MAX_THREADS = 256


_cancelled = contextvars.ContextVar[threading.Event | None]("cancelled", default=None)


async def in_thread[T](work: Callable[[], T]) -> T:
    """If the caller is cancelled, work that has begun still ends and is recorded."""
    cancelled = threading.Event()

    def run() -> T:
        _cancelled.set(cancelled)
        return work()

    # Let the tasks that are ready take their turn first, before a thread competes for the GIL.
    await asyncio.sleep(0)
    try:
        return await asyncio.wrap_future(start(run))
    except asyncio.CancelledError:
        cancelled.set()
        raise


def caller_was_cancelled() -> bool:
    """Whether this thread's work is for an async task that no longer waits for it."""
    return bool((cancelled := _cancelled.get()) and cancelled.is_set())


def start[T](work: Callable[[], T]) -> Future[T]:
    done, context = Future[T](), contextvars.copy_context()

    def run() -> None:
        if done.set_running_or_notify_cancel():
            try:
                done.set_result(context.run(work))
            except BaseException as error:
                done.set_exception(error)

    # Submitting may wait for a new thread to start. A hundred such waits would stall the loop.
    starter, workers = _executors(os.getpid())
    starter.submit(workers.submit, run)
    return done


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


@cache
def _executors(pid: int) -> tuple[ThreadPoolExecutor, ThreadPoolExecutor]:
    """A pair for each process, since threads do not survive a fork."""
    return ThreadPoolExecutor(1, "judgefetch"), ThreadPoolExecutor(_MAX_THREADS, "judgefetch")
