"""Each call's story, for a bounded choice of calls."""

import json
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from judgefetch._analysis.alerts.window import shown_case
from judgefetch._analysis.report.charts import bar
from judgefetch._analysis.report.markup import Html, Part, card, duration, note, outside, table, tag
from judgefetch._analysis.report.period import WITHIN, Period, outcome
from judgefetch._ledger import reading
from judgefetch._ledger.records import COLUMNS

MAX_EVENTS = 40
_KINDS = "kind IN ('citation', 'attempt', 'redirect', 'model', 'check')"

# Half the room goes to calls with trouble, the gravest first, and the rest to the latest.
_CHOSEN = f"""
    WITH troubled AS (
        SELECT call, max(at) AS last,
            max(reason IN ('private_address', 'context_leak') OR kind = 'redirect') IS 1 AS grave
        FROM records
        WHERE {WITHIN} AND +call IS NOT NULL
            AND (reason IS NOT NULL OR kind = 'check' AND json_extract(facts, '$.cause') NOT NULL)
        GROUP BY +call ORDER BY grave DESC, last DESC LIMIT (:room + 1) / 2
    ), latest AS (
        SELECT id, -1 FROM records
        WHERE kind = 'call' AND {WITHIN} AND id NOT IN (SELECT call FROM troubled)
        ORDER BY at DESC LIMIT :room - (SELECT count(*) FROM troubled)
    )
    SELECT id, at, json_extract(facts, '$.case_id'), json_extract(facts, '$.replayed')
    FROM (SELECT call AS chosen, grave FROM troubled UNION ALL SELECT * FROM latest)
    CROSS JOIN records ON id = chosen AND kind = 'call'
    ORDER BY grave DESC, at DESC
"""


class _Event(NamedTuple):
    kind: str
    """The class that colours it."""
    what: str
    detail: str = ""
    ms: float = 0.0


def timelines(period: Period, room: int) -> Html:
    calls = period.rows(_CHOSEN, room=room).fetchall()
    stories = []
    for id, at, case, replayed in calls:
        name = "(no case id)" if case is None else shown_case(str(case))
        title = outside(name), tag("span.key", "replayed") if replayed else None
        stories.append(_story(period, id, title, at))
    if period.row("SELECT count(*) FROM attempts WHERE call IS NULL")[0]:
        stories.insert(0, _story(period, None, "Through the proxy", None))
    left_out = (
        f"Showing {len(calls):,} of {period.calls:,} calls: those with trouble, then the latest."
        " --calls shows more. "
        if len(calls) < period.calls
        else ""
    )
    about = note(left_out, tag("code", "judgefetch show ID"), " gives the URLs and the evidence.")
    return card("Calls", about, stories, wide=True)


def _story(period: Period, call: str | None, title: Part, opened: float | None) -> Html:
    query = (
        f"SELECT {COLUMNS} FROM records WHERE call IS :call AND {_KINDS} AND {WITHIN}"
        f" ORDER BY at DESC, seq DESC LIMIT {MAX_EVENTS + 1}"
    )
    found = [
        reading.Stored._make((*row[:-2], json.loads(row[-2]), {}))
        for row in period.rows(query, call=call)
    ]
    records = found[:MAX_EVENTS][::-1]
    events = [_event(period, record) for record in records]
    start = records[0].at if opened is None else opened
    tally = Counter((e.kind, e.what) for e in events if e.kind != "model")
    summary = tag(
        "summary",
        tag("time", reading.timestamp(start)[:19].replace("T", " ")),
        tag("b", title),
        (
            tag(f"span.key.{kind}", what, f" ×{n}" if n > 1 else "")
            for (kind, what), n in tally.items()
        ),
    )
    cut = f" Only the last {MAX_EVENTS} events are shown." if len(found) > MAX_EVENTS else ""
    body = _steps(records, events, start) if events else note("Nothing was fetched.")
    return tag("details", summary, body, note(tag("code", call), cut))


def _steps(records: Sequence[reading.Stored], events: Sequence[_Event], start: float) -> Html:
    timed = [(max(0.0, r.at - start) * 1000, r, e) for r, e in zip(records, events, strict=True)]
    span = max(1.0, *(offset + event.ms for offset, _, event in timed))
    rows = (
        (
            f"+{duration(offset)}",
            bar(event.kind, event.ms / span, offset / span),
            event.what,
            outside(reading.shown_host(record.host) or ""),
            event.detail,
            tag("code", record.id),
        )
        for offset, record, event in timed
    )
    return table(("At", "", "Event", "Host", "Detail", "Id"), rows)


def _event(period: Period, record: reading.Stored) -> _Event:
    facts = record.facts
    match record.kind:
        case "citation":
            return _Event("refused", f"cited: {record.reason}")
        case "redirect" if record.reason:
            return _Event("refused", f"redirect: {record.reason}")
        case "redirect":
            return _Event("other", "redirect")
        case "model":
            counts = (
                (n, (facts.get("usage") or {}).get(f"{n}_tokens")) for n in ("input", "output")
            )
            told = ", ".join(f"{count:,} {name} tokens" for name, count in counts if count)
            return _Event("model", "model turn", told)
        case "check":
            what = f"check: {facts.get('cause') or 'passed'}"
            detail = f"{facts.get('action')} ({facts.get('mode')})"
            return _Event("failed" if facts.get("cause") else "other", what, detail)
    return _attempt(reading.find(period.db, record.id, "outcome"))


def _attempt(done: reading.Stored | None) -> _Event:
    if done is None:
        return _Event(reading.UNFINISHED, reading.UNFINISHED)
    ms, status, given = (done.facts.get(name) for name in ("ms", "status", "given_bytes"))
    details = (
        ms and duration(ms),
        status and f"status {status}",
        given and f"{given:,} bytes of text",
        *done.facts.get("flags", ()),
    )
    detail = ", ".join(filter(None, details))
    return _Event(outcome(done.reason), done.reason or "fetched", detail, ms or 0.0)
