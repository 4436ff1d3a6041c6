"""An executor for a long run, whose threads end after a little work and are replaced.

glibc keeps freed blocks in a cache for each thread until that thread ends. With a hundred lasting
threads, those caches and the pages that they pin would make a run's memory grow with its length.
The hand-off in `threads` keeps its threads, since an async caller must not wait for one to start.
"""

import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from functools import partial
from typing import Any

from judgefetch._base.threads import settle

_WORK_FOR_EACH_THREAD = 3  # With 8, memory still grows. With 1, a run takes 5% more CPU.


class BriefThreads(Executor):
    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._waiting = deque[tuple[Callable[[], Any], Future[Any]]]()
        self._threads: set[threading.Thread] = set()
        self._lock = threading.Lock()

    def submit[**P, T](
        self, work: Callable[P, T], /, *args: P.args, **kwargs: P.kwargs
    ) -> Future[T]:
        done = Future[T]()
        with self._lock:
            self._waiting.append((partial(work, *args, **kwargs), done))
            if len(self._threads) < self._limit:
                self._start_thread()
        return done

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        with self._lock:
            while cancel_futures and self._waiting:
                _, done = self._waiting.pop()
                done.cancel()
        while wait and (thread := self._any_thread()):
            thread.join()

    def _any_thread(self) -> threading.Thread | None:
        with self._lock:
            return next(iter(self._threads), None)

    def _start_thread(self) -> None:
        thread = threading.Thread(target=self._work)
        thread.start()
        self._threads.add(thread)

    def _work(self) -> None:
        while True:
            for _ in range(_WORK_FOR_EACH_THREAD):
                if not self._do_next():
                    return
            if self._hand_over():
                return

    def _do_next(self) -> bool:
        """Do the oldest piece of work. If there is none, leave the executor and return False."""
        with self._lock:
            if not self._waiting:
                self._threads.discard(threading.current_thread())
                return False
            work, done = self._waiting.popleft()
        settle(done, work)
        return True

    def _hand_over(self) -> bool:
        """Start this thread's successor, and return whether the system had one to give."""
        with self._lock:
            try:
                self._start_thread()
            except RuntimeError:
                return False
            self._threads.discard(threading.current_thread())
            return True
