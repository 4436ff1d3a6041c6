"""The hand-off from async callers, such as the proxy, to the core, which is synchronous.

The loop's default executor has too few threads for work that mostly waits. A large
`ThreadPoolExecutor` under load loses count of its idle threads, and creeps up to its maximum.
"""

import asyncio
import contextvars
import os
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache, partial
from typing import Any, NamedTuple

_MAX_THREADS = 256

_cancelled = contextvars.ContextVar[threading.Event | None]("cancelled", default=None)


async def in_thread[T](work: Callable[[], T]) -> T:
    """Await work on a thread. If the caller is cancelled, work that has begun still ends."""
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
    """Say whether this thread's work is for an async task that no longer waits for it."""
    cancelled = _cancelled.get()
    return cancelled is not None and cancelled.is_set()


def start[T](work: Callable[[], T]) -> Future[T]:
    """Run the work on a thread, in the caller's context. It waits only if all threads are busy."""
    done = Future[T]()
    _workers(os.getpid()).submit(_Handoff(work, contextvars.copy_context(), done))
    return done


def settle[T](done: Future[T], work: Callable[[], T]) -> None:
    """Do the work on this thread, unless it was cancelled, and give `done` its result or error."""
    if done.set_running_or_notify_cancel():
        try:
            done.set_result(work())
        except BaseException as error:
            done.set_exception(error)


def allow_threads(count: int) -> None:
    """Let this many pieces of work run at once, for a server that has its own limit on them."""
    workers = _workers(os.getpid())
    workers.limit = max(workers.limit, count)


def running_loop() -> asyncio.AbstractEventLoop | None:
    try:
        return asyncio.get_running_loop()
    except RuntimeError:
        return None


class _Handoff(NamedTuple):
    work: Callable[[], Any]
    context: contextvars.Context
    done: Future[Any]


class _Workers:
    """Each worker is an executor of one thread, so the interpreter waits for its work at exit."""

    def __init__(self) -> None:
        self.limit = _MAX_THREADS
        self._lock = threading.Lock()
        self._count = 0
        self._idle: list[ThreadPoolExecutor] = []
        self._waiting = deque[_Handoff]()
        # Starting a thread waits for it to run. A hundred such waits would stall the loop.
        self._starter = ThreadPoolExecutor(1, "judgefetch")

    def submit(self, job: _Handoff) -> None:
        with self._lock:
            if self._idle:
                worker = self._idle.pop()
                worker.submit(self._run, worker, job)
            elif self._count < self.limit:
                self._count += 1
                self._starter.submit(self._start_worker, job)
            else:
                self._waiting.append(job)

    def _start_worker(self, job: _Handoff) -> None:
        worker = ThreadPoolExecutor(1, "judgefetch")
        try:
            worker.submit(self._run, worker, job)
        except RuntimeError as error:  # The system has no thread to give.
            with self._lock:
                self._count -= 1
            if job.done.set_running_or_notify_cancel():
                job.done.set_exception(error)

    def _run(self, worker: ThreadPoolExecutor, first: _Handoff) -> None:
        job: _Handoff | None = first
        while job:
            settle(job.done, partial(job.context.run, job.work))
            with self._lock:
                job = self._waiting.popleft() if self._waiting else None
                if job is None:
                    self._idle.append(worker)


@cache
def _workers(pid: int) -> _Workers:
    """Return this process's own workers, since threads do not survive a fork."""
    return _Workers()
