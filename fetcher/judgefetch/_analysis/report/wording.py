"""How the report names outcomes and writes times."""

import math

from judgefetch._ledger.reading import UNFINISHED, timestamp
from judgefetch._ledger.window import TimeWindow
from judgefetch_allowlist.reasons import outcome_of

OUTCOMES = ("fetched", "refused", "failed", UNFINISHED)


def outcome(reason: str | None) -> str:
    return UNFINISHED if reason == UNFINISHED else outcome_of(reason)


def date_time(at: float) -> str:
    return timestamp(at)[:19].replace("T", " ")


def window(window: TimeWindow) -> str:
    if math.isinf(window.until):
        if window.since:
            return f"since {date_time(window.since)} UTC"
        return "all of it"
    if window.since:
        return f"from {date_time(window.since)} to {date_time(window.until)} UTC"
    return f"until {date_time(window.until)} UTC"


def duration(ms: float) -> str:
    if ms < 10:
        return f"{ms:.2g} ms"
    if ms < 1000:
        return f"{ms:.0f} ms"
    if ms < 600_000:
        return f"{ms / 1000:.3g} s"
    return f"{ms / 60_000:,.0f} min"
