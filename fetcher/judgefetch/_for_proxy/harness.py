"""The ledger, as a sandbox's supervisor uses it. It opens the calls that its proxy serves."""

from collections import Counter
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from judgefetch._base.config import Config
from judgefetch._call.grading_call import GradingCall
from judgefetch._call.tokens import harness_runtime
from judgefetch._citations.journal import Journal
from judgefetch._for_proxy.redaction import without_keys
from judgefetch._for_proxy.sandboxed_records import SandboxedRecords
from judgefetch._ledger import reading
from judgefetch._ledger.copies import note_files, record_unread_row
from judgefetch._ledger.doubled import copy_named_by
from judgefetch._ledger.writer import Ledger
from judgefetch._sources.base import NewCall
from judgefetch_allowlist.reasons import FAILURES, ToolRefused

_COUNTED_OUTCOMES = (
    f"call = ? AND kind = 'outcome' AND coalesce({copy_named_by('records')}, '') != id"
)


class Harness:
    def __init__(self, config: Config, log_file: Path | None) -> None:
        self._routes = config.proxy.models
        self._log_file = log_file
        self._ledger = Ledger(config.ledger)
        self._runtime = harness_runtime(config, self._ledger)

    def open_call(self, new: NewCall) -> GradingCall:
        call = GradingCall(self._runtime.open_call(new))
        self._note_log(call.id)
        return call

    def record_unread_row(self, case_id: str, subject: str | None) -> str:
        return record_unread_row(self._ledger, case_id, subject)

    def journal(self, answers: Path, command: tuple[object, ...], *, restart: bool) -> Journal:
        """Open a run's journal. It resumes only under the same `command`, routes and policy."""
        settings = (*command, self._routes, self._runtime.source.provenance)
        return Journal(self._ledger, ("sandbox", answers.resolve()), settings, restart=restart)

    def records_of_a_run(
        self, call: GradingCall | None, is_writable: Callable[[Path], bool]
    ) -> SandboxedRecords:
        outer_call = call.id if call else None
        return SandboxedRecords(self._ledger, is_writable, outer_call, self._note_log)

    def note_file(self, path: Path | None, calls: list[str], *, appended: bool = False) -> None:
        """Tell the ledger which calls a file holds, so that an erasure names it.

        A run may be killed, so do this before the lines are written. Raises `ToolRefused`.
        """
        if path:
            note_files(self._ledger, [path], calls, appended=appended)

    def refusals_of(self, calls: Iterable[str]) -> list[dict[str, object]]:
        """Count, by host and reason, what the proxy or a `Fetcher` inside refused under calls."""
        counts = Counter[tuple[str | None, str]]()
        with self._ledger.reading() as db:
            for call in calls:
                for outcome in reading.select(db, _COUNTED_OUTCOMES, call):
                    if outcome.reason and outcome.reason not in FAILURES:
                        counts[outcome.host, outcome.reason] += 1
        return [
            {"host": host, "reason": reason, "count": count}
            for (host, reason), count in counts.items()
        ]

    def hint_of(self, attempt: str | None) -> str:
        """Say why an attempt was refused, and what would allow it."""
        with suppress(ToolRefused), self._ledger.reading() as db:
            if hint := reading.text(db, reading.find(db, attempt, "outcome"), "hint"):
                return str(without_keys([hint])[0])
        return "the ledger has no more on it"

    def close(self) -> None:
        self._ledger.close()

    def _note_log(self, call: str) -> None:
        """Note that the log holds this call: it has the URL of each page that is downloaded."""
        self.note_file(self._log_file, [call], appended=True)
