"""How the report names outcomes and writes times."""

from judgefetch._ledger.reading import UNFINISHED, timestamp
from judgefetch_allowlist.reasons import outcome_of

OUTCOMES = ("fetched", "refused", "failed", UNFINISHED)


def outcome(reason: str | None) -> str:
    return UNFINISHED if reason == UNFINISHED else outcome_of(reason)


def date_time(at: float) -> str:
    return timestamp(at)[:19].replace("T", " ")


def duration(ms: float) -> str:
    if ms < 1000:
        return f"{ms:.0f} ms" if ms >= 10 else f"{ms:.2g} ms"
    return f"{ms / 1000:.3g} s" if ms < 600_000 else f"{ms / 60_000:,.0f} min"
