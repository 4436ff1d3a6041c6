"""One download for each URL of a run. Every call still passes every step, and is recorded."""

import json
import tempfile
import threading
import weakref
from collections.abc import Callable
from concurrent.futures import Future
from typing import NamedTuple

from judgefetch._call.results import Document
from judgefetch_allowlist.reasons import FetchError, Reason, error_for
from judgefetch_allowlist.rules.policy import Target

# These say something of the call that met them, and nothing of the URL.
_NOT_SHARED = (Reason.CONTEXT_LEAK, Reason.NOT_APPROVED, Reason.AUDIT_FAILED)

STRIPPED = "; it was asked for without its query"
"""Ends the hint of a server's error. A replay keeps hints, and has no allowlist to ask."""


class _Failure(NamedTuple):
    reason: Reason
    hint: str
    status: int | None


class Downloads:
    """A `Share`. Texts wait in a nameless file, so that a long run's memory does not grow."""

    def __init__(self) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._outcomes: dict[object, Future[int | _Failure | None]] = {}

    def __call__(self, target: Target, read: Callable[[], Document]) -> Document:
        key = target.sent, target.sent == target.url  # A stripped query is one of the page's flags.
        mine: Future[int | _Failure | None] = Future()
        while (first := self._outcomes.setdefault(key, mine)) is not mine:
            if isinstance(outcome := first.result(), _Failure):
                raise error_for(*outcome)  # A new one, since each attempt writes its id on it.
            if outcome is not None:
                return self._load(outcome)
        outcome = None
        try:
            document = read()
            outcome = self._store(document)
            return document
        except FetchError as error:
            if error.reason == Reason.HTTP_ERROR and target.sent != target.url:
                error.hint += STRIPPED
            if error.reason not in _NOT_SHARED:
                outcome = _Failure(error.reason, error.hint, error.status)
            raise
        finally:
            if outcome is None:
                del self._outcomes[key]
            mine.set_result(outcome)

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
