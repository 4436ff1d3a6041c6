"""The workers that this process shares, in two lanes, so that slow pages cannot hold them all.

A page takes the long lane if that has room, and may stay until its deadline. Otherwise it takes the
short lane, which allows several times the CPU that an honest page needs. A page that overruns there
queues for the long lane and starts again.
"""

import atexit
import contextlib
import os
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from judgefetch._base.deadline import Deadline
from judgefetch._text import wire
from judgefetch._text.page import Kind, PageText, kind_of, too_much_memory
from judgefetch._text.process import Worker, WorkerDied
from judgefetch_allowlist.reasons import Reason, ToolRefused

_LANE_WIDTH = min(max(os.cpu_count() or 2, 2), 4)
_PATIENCE_S = 600.0

# Held across a fork: a child that copied a half-started worker's pipes would keep them open.
_lock = threading.RLock()


class _Job(NamedTuple):
    body: bytes
    content_type: str
    deadline: Deadline
    meanwhile: Callable[[], None] | None = None
    task: str = wire.EXTRACT


class _Pool:
    def __init__(self) -> None:
        self.workers: set[Worker] = set()
        self._idle: list[Worker] = []
        self._long = threading.Semaphore(_LANE_WIDTH)
        self._short = threading.Semaphore(_LANE_WIDTH)

    def extract(self, job: _Job) -> PageText:
        if self._long.acquire(blocking=False):
            try:
                # Even here a page gets a second try: its worker may have been killed while idle.
                with contextlib.suppress(WorkerDied):
                    return self._run(job)
                return self._run(job, fresh=True)
            finally:
                self._long.release()
        with _place_in(self._short, job.deadline), contextlib.suppress(WorkerDied):
            return self._run(job, _allowance(job.body, job.content_type))
        with _place_in(self._long, job.deadline):
            return self._run(job, fresh=True)

    def run_long(self, job: _Job) -> PageText:
        with _place_in(self._long, job.deadline):
            with contextlib.suppress(WorkerDied):
                return self._run(job)
            return self._run(job, fresh=True)

    def _run(self, job: _Job, cpu: float = 0, fresh: bool = False) -> PageText:
        job.deadline.remaining()
        worker = self._take(fresh)
        reusable = False
        try:
            page = worker.run(
                job.task, job.body, job.content_type, job.deadline, cpu, job.meanwhile
            )
            reusable = True
            return page
        except ToolRefused as refusal:
            reusable = refusal.reason is Reason.NON_TEXT
            raise
        except WorkerDied:
            status = worker.exit_status()
            if status == wire.EXIT_OUT_OF_MEMORY:
                raise too_much_memory() from None
            if fresh:
                job.deadline.remaining()
                raise _crashed(status) from None
            raise
        finally:
            # After a timeout or Ctrl-C its reply is still to come, and the next page would get it.
            if reusable:
                self._idle.append(worker)
            else:
                self._stop(worker)

    def _take(self, fresh: bool) -> Worker:
        with contextlib.suppress(IndexError):
            worker = self._idle.pop()
            if not fresh:
                return worker
            self._stop(worker)  # the new one takes its place, so that the pool stays bounded
        with _lock:
            worker = Worker()
            self.workers.add(worker)
        return worker

    def _stop(self, worker: Worker) -> None:
        worker.stop()
        with _lock:
            self.workers.discard(worker)

    def stop_idle(self) -> None:
        with contextlib.suppress(IndexError):
            while True:
                self._stop(self._idle.pop())


def _allowance(body: bytes, content_type: str) -> float:
    return (1.0 if kind_of(content_type) is Kind.PDF else 0.05) + len(body) / 10_000_000


def _crashed(status: int | None) -> ToolRefused:
    if status is not None and status < 0:  # the kernel's answer to a parser out of memory or stack
        return ToolRefused(Reason.BODY_TOO_LARGE, f"the page parser was ended by signal {-status}")
    return ToolRefused(Reason.INTERNAL_ERROR, f"the page parser's process exited with {status}")


@contextlib.contextmanager
def _place_in(lane: threading.Semaphore, deadline: Deadline) -> Iterator[None]:
    if deadline.is_in_a_run:
        with deadline.paused():
            lane.acquire()
    else:
        while not lane.acquire(timeout=min(deadline.remaining(), threading.TIMEOUT_MAX)):
            pass
    try:
        yield
    finally:
        lane.release()


_pool = _Pool()


def extract_in_worker(
    body: bytes, content_type: str, deadline: Deadline, meanwhile: Callable[[], None] | None = None
) -> PageText:
    try:
        return _pool.extract(_Job(body, content_type, deadline, meanwhile))
    except OSError as error:
        raise ToolRefused(Reason.INTERNAL_ERROR, f"cannot run the page parser: {error}") from error


def run_in_worker(task: str, body: bytes) -> str:
    """Give other work to the long lane, which leaves the short one to pages. See `wire.EXTRACT`."""
    deadline = Deadline(_PATIENCE_S)
    deadline.is_in_a_run = True
    return _pool.run_long(_Job(body, "", deadline, task=task)).text


def _start_afresh() -> None:
    """A child that shared its parent's workers would read its parent's pages."""
    global _pool
    for worker in _pool.workers:
        worker.disown()
    _pool = _Pool()
    _lock.release()


os.register_at_fork(
    before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_start_afresh
)
atexit.register(lambda: _pool.stop_idle())
