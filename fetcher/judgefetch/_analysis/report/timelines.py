"""What happened in each call, for a bounded number of calls."""

from collections import Counter
from typing import NamedTuple

from judgefetch._analysis.alerts.rules import shown_case
from judgefetch._analysis.report.wording import duration, outcome
from judgefetch._ledger import reading
from judgefetch._ledger.database import Database
from judgefetch._ledger.report_queries import Call, Period

MAX_EVENTS = 40


class Event(NamedTuple):
    kind: str
    """The CSS class that colours it."""
    label: str
    detail: str = ""
    ms: float = 0.0


class Timeline:
    """The last events of a call, or of the proxy if `call` is None."""

    def __init__(self, db: Database, period: Period, call: Call | None) -> None:
        found = period.last_events(call.id if call else None, MAX_EVENTS + 1)
        records = found[:MAX_EVENTS][::-1]
        self.call, self.is_truncated = call, len(found) > MAX_EVENTS
        self.case = shown_case(str(call.case_id)) if call and call.case_id is not None else None
        self.start = call.at if call else records[0].at
        self.rows = [(max(0.0, r.at - self.start) * 1000, r, _event(db, r)) for r in records]
        """Each has the milliseconds since the start, the record and its event."""
        self.span_ms = max([1.0, *(offset + event.ms for offset, _, event in self.rows)])
        self.counts = Counter((e.kind, e.label) for _, _, e in self.rows if e.kind != "model")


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
            counts = (
                (n, (facts.get("usage") or {}).get(f"{n}_tokens")) for n in ("input", "output")
            )
            detail = ", ".join(f"{count:,} {name} tokens" for name, count in counts if count)
            return Event("model", "model turn", detail)
        case "check":
            what = f"check: {facts.get('cause') or 'passed'}"
            detail = f"{facts.get('action')} ({facts.get('mode')})"
            return Event("failed" if facts.get("cause") else "other", what, detail)
    return _attempt_event(reading.find(db, record.id, "outcome"))


def _attempt_event(ended: reading.Stored | None) -> Event:
    if ended is None:
        return Event(reading.UNFINISHED, reading.UNFINISHED)
    ms, status, given = (ended.facts.get(name) for name in ("ms", "status", "given_bytes"))
    details = (
        ms and duration(ms),
        status and f"status {status}",
        given and f"{given:,} bytes of text",
        *ended.facts.get("flags", ()),
        (would := ended.facts.get("would_refuse")) and f"would refuse: {would}",
    )
    detail = ", ".join(filter(None, details))
    return Event(outcome(ended.reason), ended.reason or "fetched", detail, ms or 0.0)
