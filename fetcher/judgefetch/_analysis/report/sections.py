"""The page's totals: each function asks the ledger one question and draws the answer."""

import math
from bisect import bisect_left
from datetime import UTC, datetime
from itertools import pairwise

from judgefetch._analysis.alerts.rules import survey
from judgefetch._analysis.report.charts import Column, bar, columns
from judgefetch._analysis.report.markup import (
    Html,
    card,
    duration,
    figures,
    note,
    outside,
    table,
    tag,
)
from judgefetch._analysis.report.period import OUTCOMES, WITHIN, Period, outcome
from judgefetch._ledger.reading import shown_host

BYTES_PER_TOKEN = 4
MAX_HOSTS = 10
_MAX_COLUMNS = 72
_STEPS = {
    1: "second",
    10: "10 seconds",
    60: "minute",
    300: "5 minutes",
    900: "15 minutes",
    3_600: "hour",
    10_800: "3 hours",
    21_600: "6 hours",
    86_400: "day",
    604_800: "week",
}
_LATENCY_MS = (0, 10, 20, 50, 100, 200, 500, 1_000, 2_000, 5_000, math.inf)


def headline(period: Period) -> Html:
    total = period.outcomes.total()
    tiles = [("", "Grading calls", period.calls, ""), ("", "Attempts", total, "")]
    for name in OUTCOMES:
        count = period.outcomes[name]
        if count or name != "unfinished":
            tiles.append((f".{name}", name.title(), count, f" {count / (total or 1):.1%}"))
    drawn = (
        tag("div", tag(f"dt{kind}", label), tag("dd", f"{count:,}", tag("small", share)))
        for kind, label, count, share in tiles
    )
    return tag("dl.tiles.wide", drawn)


def alerts(period: Period) -> Html | None:
    rows = [
        (
            tag("code.refused", alert.alert),
            tag("p.message", alert.message),
            tag("span.list", map(outside, alert.hosts[:3])),
            tag("code", alert.ids[:1]),
        )
        for alert in survey(period.db, period.window).alerts
    ]
    headings = ("Alert", "What happened", "Commonest hosts", "Example")
    return card("Alerts", table(headings, rows), wide=True) if rows else None


def over_time(period: Period) -> Html:
    span = period.last - period.first
    longest = math.ceil(span / _MAX_COLUMNS / 86_400) * 86_400
    step = next((s for s in _STEPS if span / s < _MAX_COLUMNS), longest)
    first = int(period.first // step)
    counts = [
        dict.fromkeys(OUTCOMES, 0) for _ in range(max(int(period.last // step) - first, 11) + 1)
    ]
    query = "SELECT CAST(at AS INTEGER) / :step, reason, count(*) FROM attempts GROUP BY 1, 2"
    for slot, reason, count in period.rows(query, step=step):
        counts[slot - first][outcome(reason)] += count
    style = "%H:%M:%S" if step < 60 else "%d %b %H:%M" if step < 86_400 else "%d %b %Y"
    data = [
        Column(datetime.fromtimestamp(slot * step, UTC).strftime(style), each)
        for slot, each in enumerate(counts, first)
    ]
    title = f"Attempts per {_STEPS.get(step) or f'{step // 86_400} days'}"
    legend = note(title, (tag(f"span.key.{o}", o) for o in OUTCOMES if period.outcomes[o]))
    return card("Outcomes over time", legend, columns(title, data, labels=6), wide=True)


def by_reason(period: Period) -> Html:
    query = f"SELECT reason, count(*) FROM records WHERE kind = 'citation' AND {WITHIN} GROUP BY 1"
    cited, tried = dict(period.rows(query)), period.reasons
    reasons = sorted({*cited, *tried} - {None}, key=lambda r: (-tried[r], r))
    most = max([1, *(tried[reason] for reason in reasons)])
    rows = [
        (
            tag("code", r),
            bar(outcome(r), tried[r] / most) if tried[r] else "",
            tried[r],
            cited.get(r, 0),
        )
        for r in reasons
    ]
    body = table(("Reason", "", ">Attempts", ">Cited"), rows) if rows else note("None.")
    cited_means = note("Cited: citations that the policy refuses, tried by the judge or not.")
    return card("Refusals and failures by reason", body, cited_means if cited else None)


def by_host(period: Period) -> Html:
    query = f"""
        SELECT iif(host LIKE '#%', '#', host), reason, sum(tried), sum(NOT tried), count(*) OVER ()
        FROM (
            SELECT host, reason, 1 AS tried FROM attempts WHERE reason IS NOT NULL
            UNION ALL SELECT host, reason, 0 FROM records WHERE kind = 'citation' AND {WITHIN}
        ) GROUP BY 1, 2 ORDER BY max(sum(tried), sum(NOT tried)) DESC, 1, 2
        LIMIT {MAX_HOSTS}
    """
    found = period.rows(query).fetchall()
    rows = [
        (outside(shown_host(host) or "(no host)"), tag("code", reason), tried, cited)
        for host, reason, tried, cited, _ in found
    ]
    body = table(("Host", "Reason", ">Attempts", ">Cited"), rows) if rows else note("None.")
    more = found[0][-1] - len(found) if found else 0
    left_out = note(f"Rarer pairs of host and reason left out: {more:,}.") if more else None
    return card("Refusals and failures by host", body, left_out)


def latency(period: Period) -> Html:
    query = "SELECT ms FROM attempts WHERE reason IS NULL AND NOT (replayed OR tunnel) AND ms >= 0"
    times = sorted(ms for (ms,) in period.rows(query))
    if not times:
        return card("Latency", note("No page was fetched live."))
    marks = (("Median", 50), ("95th percentile", 95), ("99th percentile", 99), ("Slowest", 100))
    ranked = ((name, duration(times[math.ceil(len(times) * p / 100) - 1])) for name, p in marks)
    data = [
        Column(duration(low), {"fetched": bisect_left(times, high) - bisect_left(times, low)})
        for low, high in pairwise(_LATENCY_MS)
    ]
    about = "Pages fetched live, by the time from the attempt to its text."
    return card("Latency", figures(*ranked), columns(about, data, labels=5), note(about))


def tokens(period: Period) -> Html:
    once, paid = (
        round(size / BYTES_PER_TOKEN)
        for size in period.row(
            "SELECT total(given_bytes), total(given_bytes * max(later_turns, 1))"
            " FROM attempts WHERE reason IS NULL"
        )
    )
    turns, given, written = period.row(
        "SELECT count(*), total(json_extract(facts, '$.usage.input_tokens')),"
        " total(json_extract(facts, '$.usage.output_tokens'))"
        f" FROM records WHERE kind = 'model' AND {WITHIN}"
    )
    counts = [
        ("Pages, read once (estimate)", once),
        ("Pages, in every later turn (estimate)", paid),
    ]
    if turns:
        counts += [
            ("All input, as reported", int(given)),
            ("All output, as reported", int(written)),
        ]
    most = max(1, *(count for _, count in counts))
    rows = [(name, bar("model", count / most) if count else "", count) for name, count in counts]
    method = note(
        f"Estimates take {BYTES_PER_TOKEN} bytes of text as a token. A page stays in the prompt, so"
        " it counts once for each later model turn of its call, or once if none is recorded."
        f" Model turns recorded: {turns:,}."
    )
    return card("Tokens added by fetches", table(("", "", ">Tokens"), rows), method)


def checks(period: Period) -> Html | None:
    query = (
        "SELECT json_extract(facts, '$.cause'), json_extract(facts, '$.action'),"
        " json_extract(facts, '$.mode'), count(*)"
        f" FROM records WHERE kind = 'check' AND {WITHIN} GROUP BY 1, 2, 3 ORDER BY 4 DESC"
    )
    rows = [
        (tag("code", cause) if cause else "none", action, mode, count)
        for cause, action, mode, count in period.rows(query)
    ]
    body = table(("Fault", "Action", "Mode", ">Verdicts"), rows)
    about = note("In observe mode the action was recorded and not taken.")
    return card("Checks on the judge", body, about) if rows else None


def flags(period: Period) -> Html | None:
    query = "SELECT value, count(*) FROM attempts, json_each(flags) GROUP BY 1 ORDER BY 2 DESC"
    rows = [(tag("code", flag), count) for flag, count in period.rows(query)]
    return card("Flags on pages", table(("Flag", ">Attempts"), rows)) if rows else None
