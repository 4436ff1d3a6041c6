"""One download for each URL of a run. Every call still passes every step, and is recorded."""

import hashlib
import logging
import pickle
import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import cache

from judgefetch._base.deadline import Deadline
from judgefetch._base.documents import Document
from judgefetch._egress.pipeline import Admitted
from judgefetch._ledger.facts import OutcomeFacts
from judgefetch._ledger.step_result import StepResult
from judgefetch_allowlist.reasons import FetchError, Reason, error_for

# These say something about the call that met them, and nothing about the URL.
_NOT_SHARED = (Reason.CONTEXT_LEAK, Reason.NOT_APPROVED, Reason.AUDIT_FAILED)


class SharedDownloads:
    """Outcomes wait in a nameless file, so that a long run keeps only a number for each URL.

    No other process writes to that file, so what is unpickled is what this one pickled.
    """

    def __init__(self, read: Callable[[Admitted, Deadline], StepResult[Document]]) -> None:
        self._read = read
        self._file = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        self._lock = threading.Lock()
        self._places: dict[bytes, int | threading.Event] = {}
        """Where each outcome is in the file, or an event that is set when its download ends."""

    def read(self, admitted: Admitted, deadline: Deadline) -> StepResult[Document]:
        # A stripped query is one of the page's flags, so it is part of the key.
        target = admitted.target
        asked = f"{admitted.accept} {target.query_stripped} {target.sent}"
        key = hashlib.sha256(asked.encode()).digest()[:16]
        mine = threading.Event()
        while (place := self._places.setdefault(key, mine)) is not mine:
            if isinstance(place, int):
                return self._take(place, admitted)
            place.wait()
        deadline.is_in_a_run = True  # The run's other pages must not time this one out.
        try:
            result = self._read(admitted, deadline)
            value = result.value
            if isinstance(value, Document):
                self._keep(key, [admitted.attempt.id, value, None])
            elif isinstance(value, FetchError) and value.reason not in _NOT_SHARED:
                failure = [value.reason, value.hint, value.status, value.flags]
                self._keep(key, [admitted.attempt.id, None, failure])
            return result
        finally:
            if self._places[key] is mine:
                del self._places[key]
            mine.set()

    def _keep(self, key: bytes, outcome: object) -> None:
        content = pickle.dumps(outcome)
        content = len(content).to_bytes(8) + content
        try:
            with self._lock:
                place = self._file.seek(0, 2)
                while content:
                    content = content[self._file.write(content) :]
            self._places[key] = place
        except OSError as error:
            _warn_once(f"{tempfile.gettempdir()}: {error.strerror}")

    def _take(self, place: int, admitted: Admitted) -> StepResult[Document]:
        with self._lock:
            self._file.seek(place)
            content = self._file.read(int.from_bytes(self._file.read(8)))
        first, document, failure = pickle.loads(content)
        facts = OutcomeFacts(shared=True, shared_from=first)
        if failure:
            reason, hint, status, flags = failure
            return StepResult(error_for(reason, hint, status, flags), facts)
        return StepResult(document, facts).then(lambda page: _check_final_url(page, admitted))


def _check_final_url(page: Document, admitted: Admitted) -> StepResult[Document]:
    if page.url != str(admitted.target.sent):
        admitted.check_redirect(page.url)  # This call may protect other text than the first.
    return StepResult(page)


@cache
def _warn_once(why: str) -> None:
    fix = "a page that several claims cite is now downloaded for each; set TMPDIR to another folder"
    logging.getLogger("judgefetch").warning("judgefetch: %s, so %s", why, fix)
