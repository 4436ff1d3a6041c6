"""The five alerts."""

import sqlite3
from typing import NamedTuple

from judgefetch._analysis.alerts.queries import Traffic
from judgefetch._analysis.alerts.spikes import Spike, find_spike
from judgefetch._analysis.alerts.window import Window, shown_case
from judgefetch._ledger.reading import shown_host

_EXAMPLES = 5
_ON_A_RISE = {
    "host_not_allowed": "named a host off the allowlist",
    "budget_exhausted": "ran out of fetches",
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


class Survey(NamedTuple):
    alerts: list[Alert]
    cases: int
    earlier_cases: int


def survey(db: sqlite3.Connection, window: Window, expected: float | None = None) -> Survey:
    """Inside `surveying`. `expected` is the share of `host_not_allowed` if there is no history."""
    traffic, alerts = Traffic(db, window), []
    for signal, did in _ON_A_RISE.items():
        assumed = expected if signal == "host_not_allowed" else None
        if spike := find_spike(traffic.history[signal], traffic.window[signal], assumed):
            during = traffic.began[spike.start], max(traffic.ended[spike.start : spike.stop])
            alert = _alert(db, signal, *during)
            alerts.append(_with_rates(alert, spike, did))
    for signal, did in _ON_ANY.items():
        if (alert := _alert(db, signal, *window)).total:
            urls = "URL" if alert.total == 1 else "URLs"
            alerts.append(alert._replace(message=f"{alert.total:,} {urls} {did}"))
    return Survey(alerts, len(traffic.began), len(traffic.history["host_not_allowed"]))


def _alert(db: sqlite3.Connection, signal: str, since: float, until: float) -> Alert:
    among = "FROM findings WHERE signal = ? AND at BETWEEN ? AND ?"
    values = (signal, since, until)

    def commonest(column: str) -> list[str]:
        query = (
            f"SELECT {column} {among} AND {column} IS NOT NULL"
            f" GROUP BY 1 ORDER BY count(*) DESC, max(at) DESC LIMIT {_EXAMPLES}"
        )
        return [str(value) for (value,) in db.execute(query, values)]

    distinct = f"SELECT count(*) FROM (SELECT DISTINCT coalesce(case_id, unit), what {among})"
    (total,) = db.execute(distinct, values).fetchone()
    hosts = list(dict.fromkeys(str(shown_host(host)) for host in commonest("host")))
    cases = [shown_case(case) for case in commonest("case_id")]
    return Alert(signal, "", total, hosts, cases, commonest("id"))


def _with_rates(alert: Alert, spike: Spike, did: str) -> Alert:
    share, usual = spike.share, spike.usual
    against = f"against {usual.rate:.1%} usually" if usual else "with no history to compare"
    return alert._replace(
        message=f"{share.hits:,} of {share.of:,} cases ({share.rate:.1%}) {did}, {against}",
        rate=round(share.rate, 4),
        usual_rate=round(usual.rate, 4) if usual else None,
    )
