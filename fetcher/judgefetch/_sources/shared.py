"""One download for each URL of a run. Every call still passes every step, and is recorded."""

import json
import tempfile
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from judgefetch._base.deadline import Deadline
from judgefetch._base.documents import Document
from judgefetch._egress.pipeline import Admitted
from judgefetch_allowlist.reasons import FetchError, Reason, error_for

# These say something about the call that met them, and nothing about the URL.
_NOT_SHARED = (Reason.CONTEXT_LEAK, Reason.NOT_APPROVED, Reason.AUDIT_FAILED)


class _Failure(NamedTuple):
    reason: Reason
    hint: str
    status: int | None
    flags: tuple[str, ...]


class _Outcome(NamedTuple):
    attempt: str
    """The attempt that made the download."""
    result: int | _Failure
    """Where in the file its text is, or why there is none."""


class SharedDownloads:
    """Texts wait in a nameless file, so that a long run's memory does not grow."""

    def __init__(self, read: Callable[[Admitted, Deadline], Document]) -> None:
        self._read = read
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._outcomes: dict[object, Future[_Outcome | None]] = {}

    def read(self, admitted: Admitted, deadline: Deadline) -> Document:
        # A stripped query is one of the page's flags, so it is part of the key.
        key = admitted.target.sent, admitted.target.query_stripped
        mine: Future[_Outcome | None] = Future()
        while (first := self._outcomes.setdefault(key, mine)) is not mine:
            if outcome := first.result():
                admitted.attempt.facts |= {"shared": True, "shared_from": outcome.attempt}
                if isinstance(outcome.result, _Failure):
                    # A new error, since each attempt writes its own id on it.
                    raise error_for(*outcome.result)
                return self._load(outcome.result)
        result: int | _Failure | None = None
        try:
            document = self._read(admitted, deadline)
            result = self._store(document)
            return document
        except FetchError as error:
            if error.reason not in _NOT_SHARED:
                result = _Failure(error.reason, error.hint, error.status, error.flags)
            raise
        finally:
            if result is None:
                del self._outcomes[key]
            mine.set_result(None if result is None else _Outcome(admitted.attempt.id, result))

    def _store(self, document: Document) -> int:
        line = json.dumps(document).encode() + b"\n"
        with self._lock:
            offset = self._file.seek(0, 2)
            self._file.write(line)
        return offset

    def _load(self, offset: int) -> Document:
        with self._lock:
            self._file.seek(offset)
            line = self._file.readline()
        url, text, flags = json.loads(line)
        return Document(url, text, tuple(flags))
