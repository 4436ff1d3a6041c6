"""The queue in front of a checker. It gathers batches across answers while pages download."""

import threading
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

from judgefetch._citations.checkers.base import Checker
from judgefetch._citations.model import Assessment, Question


class CheckerQueue:
    def __init__(self, checker: Checker, jobs: int, on_assessed: Callable[[int], object]) -> None:
        """`on_assessed` is told how many claims each batch had, once it is done."""
        self._checker = checker
        self._on_assessed = on_assessed
        self._threads = ThreadPoolExecutor(jobs if checker.works_in_parallel else 1)
        self._lock = threading.Lock()
        self._waiting: deque[tuple[Question, Future[Assessment]]] = deque()
        self._is_stopped = False

    def assess(self, questions: Sequence[Question]) -> list[Assessment]:
        """Wait for the checker's assessment of each question."""
        futures = [Future[Assessment]() for _ in questions]
        with self._lock:
            if self._is_stopped:
                raise CancelledError
            self._waiting.extend(zip(questions, futures, strict=True))
        for _ in range(0, len(questions), self._checker.batch_size):
            self._threads.submit(self._check_a_batch)
        return [future.result() for future in futures]

    def stop(self) -> None:
        """Drop the questions that are waiting, since the run was interrupted."""
        self._checker.stop()
        with self._lock:
            self._is_stopped = True
            while self._waiting:
                _, future = self._waiting.pop()
                future.cancel()

    def close(self) -> None:
        self._threads.shutdown()

    def _check_a_batch(self) -> None:
        with self._lock:
            size = min(len(self._waiting), self._checker.batch_size)
            batch = [self._waiting.popleft() for _ in range(size)]
        if not batch:  # An earlier batch had room for these questions.
            return
        try:
            assessments = self._checker.check([question for question, _ in batch])
            replies = list(zip(batch, assessments, strict=True))
            self._on_assessed(len(batch))
        except BaseException as error:
            for _, future in batch:
                future.set_exception(error)
            return
        for (_, future), assessment in replies:
            future.set_result(assessment)
