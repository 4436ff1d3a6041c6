"""The five alerts."""

import re
from typing import NamedTuple

from judgefetch._analysis.alerts.spikes import Spike, find_spike
from judgefetch._analysis.alerts.traffic import Traffic
from judgefetch._ledger.alert_queries import RefusalCounts, history_start
from judgefetch._ledger.database import Database
from judgefetch._ledger.reading import shown_host
from judgefetch._ledger.window import TimeWindow

_HISTORY_S = 30 * 86_400
_HISTORY_RECORDS = 50_000
"""Calls and attempts. More would hardly change the usual rate, and would slow every run."""
_MAX_CASE_LENGTH = 80
_EXAMPLES = 5
_ON_A_RISE = {
    "host_not_allowed": "named a host off the allowlist",
    "budget_exhausted": "ran out of budget",
}
_ON_ANY = {
    "private_address": "led to a private address",
    "context_leak": "would have sent out protected text",
    "redirect_off_allowlist": "came as a redirect off the allowlist",
}


class Alert(NamedTuple):
    alert: str
    message: str
    """Our own words and figures only."""
    total: int
    hosts: list[str]
    cases: list[str]
    ids: list[str]
    """What `judgefetch show` takes."""
    rate: float | None = None
    usual_rate: float | None = None


class AlertResult(NamedTuple):
    alerts: list[Alert]
    cases: int
    earlier_cases: int


def find_alerts(db: Database, window: TimeWindow, expected: float | None = None) -> AlertResult:
    """Find what in a window should page someone. Call it inside `analysis_snapshot`.

    `expected` is the share of `host_not_allowed` to assume if there is no history.
    """
    earliest = history_start(db, window.since, _HISTORY_S, _HISTORY_RECORDS)
    refusals = RefusalCounts(db, window, earliest)
    traffic = Traffic(refusals.per_case(), window.since)
    alerts = []
    for signal, wording in _ON_A_RISE.items():
        assumed = expected if signal == "host_not_allowed" else None
        if spike := find_spike(traffic.history[signal], traffic.window[signal], assumed):
            began = traffic.began[spike.start]
            ended = max(traffic.ended[spike.start : spike.stop])
            alert = _alert(refusals, signal, TimeWindow(began, ended))
            alerts.append(_with_rates(alert, spike, wording))
    for signal, wording in _ON_ANY.items():
        alert = _alert(refusals, signal, window)
        if alert.total:
            urls = "URL" if alert.total == 1 else "URLs"
            alerts.append(alert._replace(message=f"{alert.total:,} {urls} {wording}"))
    return AlertResult(alerts, len(traffic.began), len(traffic.history["host_not_allowed"]))


def shown_case(case_id: str) -> str:
    """Shorten a case id. If it is a URL, drop its query and keep a terminal from linking to it."""
    text = re.sub(r"\?.+", "?…", case_id, flags=re.DOTALL).replace("://", "[:]//")
    if len(text) > _MAX_CASE_LENGTH:
        return text[: _MAX_CASE_LENGTH - 1] + "…"
    return text


def _alert(refusals: RefusalCounts, signal: str, during: TimeWindow) -> Alert:
    hosts = refusals.commonest("host", signal, during, _EXAMPLES)
    cases = refusals.commonest("case_id", signal, during, _EXAMPLES)
    return Alert(
        signal,
        message="",
        total=refusals.count(signal, during),
        hosts=list(dict.fromkeys(str(shown_host(host)) for host in hosts)),
        cases=[shown_case(case) for case in cases],
        ids=refusals.commonest("id", signal, during, _EXAMPLES),
    )


def _with_rates(alert: Alert, spike: Spike, wording: str) -> Alert:
    share = spike.share
    usual = spike.usual
    against = f"against {usual.rate:.1%} usually" if usual else "with no history to compare"
    return alert._replace(
        message=f"{share.hits:,} of {share.of:,} cases ({share.rate:.1%}) {wording}, {against}",
        rate=round(share.rate, 4),
        usual_rate=round(usual.rate, 4) if usual else None,
    )
