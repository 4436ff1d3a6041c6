"""The findings and model replies of an unfinished run, kept so that it can resume.

The text is evidence in the ledger, where erasure reaches it. This file only maps keys to records,
and its lock keeps a second run out. A key is a hash of all that went into the entry: after a change
to a row, or its erasure, its old entries are simply not found.
"""

import glob
import hashlib
import json
from contextlib import suppress
from dataclasses import is_dataclass
from typing import Any

from judgefetch._base.ledger_location import local_path
from judgefetch._call.call import Call
from judgefetch._citations.plain_data import fields_of
from judgefetch._ledger import reading
from judgefetch._ledger.records import Record, new_id
from judgefetch._ledger.run_index import RunIndex
from judgefetch._ledger.writer import Ledger
from judgefetch_allowlist.reasons import ToolRefused


def digest(*values: object) -> str:
    text = json.dumps(values, sort_keys=True, default=_in_full)
    return hashlib.sha256(text.encode()).hexdigest()


def _in_full(value: object) -> object:
    """A dataclass's `repr` may leave fields out."""
    return fields_of(value) if is_dataclass(value) else str(value)


def _result_record(call: str, findings: object) -> Record:
    evidence = {"findings": json.dumps(findings, default=fields_of)}
    return Record("result", new_id("res"), call, evidence=evidence)


class Journal:
    def __init__(self, ledger: Ledger, job: object, settings: object, *, restart: bool) -> None:
        self._ledger = ledger
        beside = local_path(ledger.location)
        name = digest(job) if beside == ledger.location else digest(job, str(ledger.location))
        stem = f"{beside.name}.run-{name[:8]}"
        self.path = beside.with_name(f"{stem}-{digest(settings)[:8]}")
        self.others = set(self.path.parent.glob(f"{glob.escape(stem)}-{'?' * 8}")) - {self.path}
        """Unfinished runs of the same job under other settings."""
        self._index = RunIndex(self.path, clear=restart)
        self.resumed = self._index.had_entries

    def has_lost_rows(self) -> bool:
        """Return whether any of the interrupted run's work has been erased since."""
        with self._ledger.reading() as db:
            return self._index.forget_erased(db) > 0

    def findings(self, key: str) -> Any:
        """Return the findings that an earlier start of this run kept, or None."""
        record_id = self.record_of(key) if self.resumed else None
        return self._findings_in(record_id)

    def record_of(self, key: str) -> str | None:
        return self._index.get(key)

    def keep_findings(self, key: str, call: str, findings: object) -> None:
        record = _result_record(call, findings)
        with suppress(ToolRefused):  # The findings stand; a resumed run would only redo them.
            self._ledger.append(record)
            self.keep(key, record.id)

    def end_with_findings(self, key: str, call: Call, findings: object) -> None:
        """Keep the findings in the commit that ends their call."""
        record = _result_record(call.id, findings)
        if call.close(record):
            self.keep(key, record.id)

    def keep(self, key: str, record_id: str) -> None:
        self._index.put(key, record_id)

    def close(self, *, keep: bool) -> None:
        keep = keep and not self._index.is_empty()
        self._index.close()
        if not keep:
            self.path.unlink(missing_ok=True)

    def _findings_in(self, record_id: str | None) -> Any:
        if record_id is None:
            return None
        with suppress(ToolRefused), self._ledger.reading() as db:
            record = reading.find(db, record_id, "result")
            return json.loads(reading.text(db, record, "findings") or "null")
        return None
