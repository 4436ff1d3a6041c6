"""Where claims are examined: here for a small run, and otherwise in a worker on each core."""

import json
import os
import pickle
import queue
from contextlib import suppress

from judgefetch._base.deadline import Deadline
from judgefetch._citations.examine import Examined, Question, examine
from judgefetch._text.process import Worker, WorkerDied
from judgefetch_allowlist.reasons import FetchError

_TASK = "judgefetch._citations.examine:examine_sent"
_CLAIMS_BEFORE_WORKERS = 50  # A worker takes as long to start as this many take to examine.
_LONGEST_IN_PROCESS = 200_000  # characters. More could stall the run's other threads.
_PATIENCE_S = 600.0


class Examiners:
    def __init__(self) -> None:
        self.expected = 0
        """How many claims the run has taken up, most of them before the first page comes."""
        # None stands for a worker that has not been started.
        self._idle: queue.LifoQueue[Worker | None] = queue.LifoQueue()
        for _ in range(min(os.cpu_count() or 1, 8)):
            self._idle.put(None)

    def examine(self, question: Question) -> list[Examined]:
        size = sum(len(page.text) for page in question.pages.values())
        is_busy = self.expected > _CLAIMS_BEFORE_WORKERS
        if hasattr(os, "fork") and size and (is_busy or size > _LONGEST_IN_PROCESS):
            with suppress(FetchError, OSError, WorkerDied):  # Workers are only for speed.
                return self._in_worker(pickle.dumps(question))
        return examine(question)

    def close(self) -> None:
        while not self._idle.empty():
            if worker := self._idle.get():
                worker.stop()

    def _in_worker(self, body: bytes) -> list[Examined]:
        worker = self._idle.get()
        try:
            worker = worker or Worker(_TASK)
            examined: list[Examined] = json.loads(worker.run(body, "", Deadline(_PATIENCE_S)).text)
        except BaseException:
            if worker:
                worker.stop()
            self._idle.put(None)
            raise
        self._idle.put(worker)
        return examined
