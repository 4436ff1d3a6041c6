"""The whole page: one script of our own, no link, and nothing loaded from anywhere."""

from pathlib import Path
from typing import NamedTuple

from judgefetch._analysis.alerts.rules import find_alerts
from judgefetch._analysis.report import charts, wording
from judgefetch._analysis.report.timelines import Timeline
from judgefetch._base import templates
from judgefetch._ledger.checkpoint import last_checkpoint
from judgefetch._ledger.database import Database
from judgefetch._ledger.reading import shown_host
from judgefetch._ledger.records import is_erased
from judgefetch._ledger.report_queries import Period
from judgefetch._ledger.window import TimeWindow
from judgefetch._version import VERSION

BYTES_PER_TOKEN = 4
MAX_HOSTS = 10


class Report(NamedTuple):
    html: str
    calls: list[str]
    """The calls whose case ids or hosts it may show, and that have not been erased."""


def render(db: Database, window: TimeWindow, max_calls: int) -> Report:
    """Make the page, with up to `max_calls` timelines. Call it inside `analysis_snapshot`."""
    period = Period(db, window)
    tried = period.attempts_by_reason
    cited = period.citations_by_reason()
    outcomes = dict.fromkeys(wording.OUTCOMES, 0)
    for reason, count in tried.items():
        outcomes[wording.outcome(reason)] += count
    reasons = sorted(filter(None, {*tried, *cited}), key=lambda reason: (-tried[reason], reason))
    latencies = period.live_latencies_ms()
    calls = period.calls_to_show(max_calls)
    timelines = [Timeline(db, period, call) for call in calls]
    if period.proxy_attempts:
        timelines.insert(0, Timeline(db, period, None))
    html = templates.render(
        __package__,
        "report.html",
        ledger=db.location.name if isinstance(db.location, Path) else str(db.location),
        asked_for=wording.window(window),
        removed_until=last_checkpoint(db).until,
        period=period,
        outcomes=outcomes,
        alerts=find_alerts(db, window).alerts,
        over_time=charts.outcomes_over_time(period),
        reasons=[(reason, tried[reason], cited[reason]) for reason in reasons],
        has_citations=bool(cited),
        hosts=period.refusals_by_host(MAX_HOSTS),
        latencies=latencies,
        histogram=charts.latency_histogram(latencies),
        page_tokens=[round(size / BYTES_PER_TOKEN) for size in period.page_bytes()],
        bytes_per_token=BYTES_PER_TOKEN,
        calls_shown=len(calls),
        timelines=timelines,
        **templates.inline_assets(__package__, "style.css", "find.js"),
        version=VERSION,
        wording=wording,
        shown_host=shown_host,
    )
    return Report(html, [call.id for call in calls if not is_erased(db, call.id, call.id)])
