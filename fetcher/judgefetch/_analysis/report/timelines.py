"""What happened in each call, for a bounded number of calls."""

from collections import Counter
from typing import NamedTuple

from judgefetch._analysis.alerts.rules import shown_case
from judgefetch._analysis.report.wording import duration, outcome
from judgefetch._ledger import reading
from judgefetch._ledger.database import Database
from judgefetch._ledger.report_queries import Period, ReportedCall

MAX_EVENTS = 40


class Event(NamedTuple):
    kind: str
    """The CSS class that colours it."""
    label: str
    detail: str = ""
    ms: float = 0.0


class TimelineRow(NamedTuple):
    offset_ms: float
    record: reading.Stored
    event: Event


class Timeline:
    """The last events of a call, or of the proxy if `call` is None."""

    def __init__(self, db: Database, period: Period, call: ReportedCall | None) -> None:
        found = period.last_events(call.id if call else None, MAX_EVENTS + 1)
        records = found[:MAX_EVENTS][::-1]
        self.call = call
        self.is_truncated = len(found) > MAX_EVENTS
        self.case = None
        if call and call.case_id is not None:
            self.case = shown_case(str(call.case_id))
        self.start = call.at if call else records[0].at
        self.rows: list[TimelineRow] = []
        self.span_ms = 1.0
        self.counts = Counter[tuple[str, str]]()
        for record in records:
            offset_ms = max(0.0, record.at - self.start) * 1000
            event = _event(db, record)
            self.rows.append(TimelineRow(offset_ms, record, event))
            self.span_ms = max(self.span_ms, offset_ms + event.ms)
            if event.kind != "model":
                self.counts[event.kind, event.label] += 1


def _event(db: Database, record: reading.Stored) -> Event:
    facts = record.facts
    match record.kind:
        case "citation":
            return Event("refused", f"cited: {record.reason}")
        case "redirect" if record.reason:
            return Event("refused", f"redirect: {record.reason}")
        case "redirect":
            return Event("other", "redirect")
        case "model":
            return Event("model", "model turn", _tokens(facts.get("usage") or {}))
        case "check":
            cause = facts.get("cause")
            detail = f"{facts.get('action')} ({facts.get('mode')})"
            if cause:
                return Event("failed", f"check: {cause}", detail)
            return Event("other", "check: passed", detail)
    return _attempt_event(reading.find(db, record.id, "outcome"))


def _tokens(usage: dict[str, int | None]) -> str:
    counts = []
    for name in ("input", "output"):
        if count := usage.get(f"{name}_tokens"):
            counts.append(f"{count:,} {name} tokens")
    return ", ".join(counts)


def _attempt_event(ended: reading.Stored | None) -> Event:
    if ended is None:
        return Event(reading.UNFINISHED, reading.UNFINISHED)
    facts = ended.facts
    ms = facts.get("ms") or 0.0
    details = []
    if ms:
        details.append(duration(ms))
    if facts.get("shared"):
        details.append("shared download")
    if facts.get("status"):
        details.append(f"status {facts['status']}")
    if facts.get("given_bytes"):
        details.append(f"{facts['given_bytes']:,} bytes of text")
    details += facts.get("flags", ())
    if facts.get("would_refuse"):
        details.append(f"would refuse: {facts['would_refuse']}")
    return Event(outcome(ended.reason), ended.reason or "fetched", ", ".join(details), ms)
