"""Where claims are examined: here for a small run, and otherwise in a worker on each core."""

import json
import os
import pickle
import queue
from collections.abc import Mapping, Sequence
from contextlib import suppress

from judgefetch._base.deadline import Deadline
from judgefetch._citations.evidence.examine import examine
from judgefetch._citations.model import Claim, Evidence, Source, SourceRef
from judgefetch._citations.plain_data import rebuilt
from judgefetch._text.process import Worker, WorkerDied
from judgefetch_allowlist.reasons import FetchError

_TASK = "judgefetch._citations.evidence.examine:examine_sent"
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

    def examine(
        self, claims: Sequence[Claim], sources: Mapping[SourceRef, Source]
    ) -> list[Evidence]:
        size = sum(len(source.text) for source in sources.values())
        is_busy = self.expected > _CLAIMS_BEFORE_WORKERS
        if hasattr(os, "fork") and size and (is_busy or size > _LONGEST_IN_PROCESS):
            with suppress(FetchError, OSError, WorkerDied):  # Workers are only for speed.
                return self._in_worker(pickle.dumps((claims, sources)))
        return examine(claims, sources)

    def close(self) -> None:
        while not self._idle.empty():
            if worker := self._idle.get():
                worker.stop()

    def _in_worker(self, body: bytes) -> list[Evidence]:
        worker = self._idle.get()
        try:
            worker = worker or Worker(_TASK)
            reply = worker.run(body, "", Deadline(_PATIENCE_S))
        except BaseException:
            if worker:
                worker.stop()
            self._idle.put(None)
            raise
        self._idle.put(worker)
        return rebuilt(list[Evidence], json.loads(reply.text))
